"""Clips and highlight reels, cut from the original in its own channels."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from detection.audio.chunks import Chunk, Resampler, frame_of, samples_of
from detection.audio.encoder import Encoding, open_encoder
from detection.audio.spans import SpanReader
from detection.core.archive import File
from detection.core.errors import AudioError
from detection.core.events import Span

CLIP_FORMATS = {"mp3": "audio/mpeg", "wav": "audio/wav"}
FADE = 0.03
_MP3_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)


def write_clip(
    path: Path, spans: Sequence[Span], out: File, format: str, *, title: str = ""
) -> None:
    """Write the spans one after the other, each fading in and out. `out` must be seekable."""
    write_reel([(path, span) for span in spans], out, format, title=title)


def write_reel(
    cuts: Sequence[tuple[Path, Span]], out: File, format: str, *, title: str = ""
) -> None:
    """The same across files, in the most channels and the highest rate of any."""
    firsts = [_first_chunk(path, span) for path, span in dict(cuts).items()]
    if not any(firsts):
        raise AudioError("There is no audio at that time.")
    rate = max(chunk.rate for chunk in firsts if chunk)
    channels = max(len(chunk.samples) for chunk in firsts if chunk)
    encoding = _encoding(format, rate, channels)
    with open_encoder(out, encoding, title=title) as encoder:
        for path, group in groupby(cuts, key=lambda cut: cut[0]):
            with SpanReader(path) as reader:
                for _, span in group:
                    for samples in _faded(_conformed(reader.read(span), encoding), encoding):
                        encoder.write(samples)


def _first_chunk(path: Path, span: Span) -> Chunk | None:
    with SpanReader(path) as reader:
        return next(reader.read(span), None)


def _encoding(format: str, rate: int, channels: int) -> Encoding:
    if format == "wav":
        return Encoding("wav", "pcm_s16le", rate, channels, container_options={"rf64": "auto"})
    rate = next((option for option in _MP3_RATES if option >= rate), _MP3_RATES[-1])
    channels = min(channels, 2)
    kilobits = 64 if rate < 16_000 else 128 if rate < 32_000 or channels == 1 else 192
    return Encoding("mp3", "libmp3lame", rate, channels, {"b": f"{kilobits}k"})


def _conformed(chunks: Iterable[Chunk], encoding: Encoding) -> Iterator[np.ndarray]:
    resampler = Resampler(encoding.rate, encoding.channels)
    for chunk in chunks:
        yield resampler.convert(_in_channels(chunk, encoding.channels), chunk.rate)
    yield resampler.flush()


def _in_channels(chunk: Chunk, channels: int) -> np.ndarray:
    own = len(chunk.samples)
    if own == channels:
        return chunk.samples
    if own == 1 or max(own, channels) > 8:
        return chunk.samples.mean(axis=0, keepdims=True).repeat(channels, axis=0)
    remix = av.AudioResampler(layout=f"{channels}c")
    samples = samples_of(remix.resample(frame_of(chunk.samples, chunk.rate))[0])
    # FFmpeg adds surround channels up without leaving headroom.
    return samples * min(1.0, (channels / own) ** 0.5)


def _faded(blocks: Iterable[np.ndarray], encoding: Encoding) -> Iterator[np.ndarray]:
    """The end is held back, because a span may run past the end of the sound."""
    ramp = np.linspace(0, 1, round(FADE * encoding.rate), dtype=np.float32)
    held = np.zeros((encoding.channels, 0), np.float32)
    risen = 0
    for block in blocks:
        held = np.hstack([held, block])
        rising = ramp[risen : risen + block.shape[1]]
        first = held.shape[1] - block.shape[1]
        held[:, first : first + len(rising)] *= rising
        risen += len(rising)
        yield held[:, : -len(ramp)]
        held = held[:, -len(ramp) :]
    yield held * ramp[: held.shape[1]][::-1]
