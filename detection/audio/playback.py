"""The copy that browsers play: mono AAC in MP4, whose index makes seeking exact."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from detection.audio.chunks import Chunk, Resampler
from detection.audio.encoder import Encoding, open_encoder
from detection.audio.loudness import within_full_scale

# Encoding costs more than decoding, and in proportion to the rate. 32 kHz keeps FM radio's band.
_RATES = (16_000, 24_000, 32_000)
_BITS_A_SAMPLE = 2.25


def with_playback_copy(chunks: Iterable[Chunk], path: Path, source_rate: int) -> Iterator[Chunk]:
    """Pass mono chunks through, writing them to `path` on the way."""
    rate = next((rate for rate in _RATES if rate >= source_rate), _RATES[-1])
    options = {"aac_coder": "fast", "aac_pns": "0", "b": str(int(rate * _BITS_A_SAMPLE))}
    encoding = Encoding("mp4", "aac", rate, 1, options, {"movflags": "faststart"})
    resampler = Resampler(rate)
    with open_encoder(path, encoding) as encoder:
        for chunk in chunks:
            yield chunk
            encoder.write(within_full_scale(resampler.convert(chunk.samples, chunk.rate), rate))
        encoder.write(resampler.flush())
