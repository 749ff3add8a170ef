"""Clips and highlight reels, cut from the original in its own channels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from detection.audio.chunks import Chunk, conformed
from detection.audio.decode import SpanReader
from detection.audio.encoder import Encoding, open_encoder
from detection.audio.loudness import levelled
from detection.core.archive import File
from detection.core.errors import AudioError
from detection.core.events import Span
from detection.core.parts import Parts

FADE = 0.03
# At lower rates sound reaches the band's edge, where its true peaks cannot be kept down.
_MP3_RATES = (22_050, 24_000, 32_000, 44_100, 48_000)
# LAME turns its input down by about this much.
_LAME_SCALE = 0.955
# A part this short is decoded once and held; a longer one is decoded for each pass.
_MOST_HELD_BYTES = 64 * 2**20

Check = Callable[[], object]


def write_clip(
    path: Path,
    clips: Sequence[Parts],
    out: File,
    format: str,
    *,
    title: str = "",
    show: str = "",
    check: Check = lambda: None,
) -> None:
    """Write the clips one after the other as "mp3" or "wav", each fading in and out.

    In an MP3 each is levelled. `out` must be seekable. `check` is called every few seconds of
    sound, and stops the work by raising.
    """
    with SpanReader(path) as reader:
        encoding = _encoding(format, first_chunk(reader, [x for parts in clips for x in parts]))
        with open_encoder(out, encoding, title, show) as encoder:
            for parts in clips:
                sound = ClipSound(reader, parts, encoding, check)
                for samples in _unclipped(sound) if format == "wav" else _levelled(sound):
                    encoder.write(samples)


def first_chunk(reader: SpanReader, spans: Sequence[Span]) -> Chunk:
    """Its rate and channels become the clip's."""
    for span in spans:
        for chunk in reader.read(span):
            return chunk
    raise AudioError("There is no audio at that time.")


class ClipSound:
    """A clip's faded samples in an encoding's rate and channels. Iterate as often as needed."""

    def __init__(self, reader: SpanReader, parts: Parts, encoding: Encoding, check: Check) -> None:
        self.rate, self.channels = encoding.rate, encoding.channels
        self._reader, self._parts, self._check = reader, parts, check
        is_short = 4 * parts.duration * self.rate * self.channels < _MOST_HELD_BYTES
        self._held = list(self._read()) if is_short else None

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._read() if self._held is None else self._held:
            self._check()
            yield block

    def _read(self) -> Iterator[np.ndarray]:
        for part in self._parts:
            blocks = conformed(self._reader.read(part), self.rate, self.channels)
            yield from _faded(blocks, self.rate, self.channels)


def _levelled(sound: ClipSound) -> Iterator[np.ndarray]:
    return (block / _LAME_SCALE for block in levelled(sound, sound.rate, sound.channels))


def _unclipped(sound: ClipSound) -> Iterator[np.ndarray]:
    """Float samples, and tracks added up, may exceed what 16 bits hold."""
    peak = max(float(np.abs(block).max(initial=1)) for block in sound)
    return (block / peak for block in sound)


def _encoding(format: str, first: Chunk) -> Encoding:
    rate, channels = first.rate, len(first.samples)
    if format == "wav":
        layout = first.layout if channels > 2 else ""
        return Encoding("wav", "pcm_s16le", rate, channels, {}, {"rf64": "auto"}, layout)
    rate = next((option for option in _MP3_RATES if option >= rate), _MP3_RATES[-1])
    channels = min(channels, 2)
    kilobits = 128 if rate < 32_000 or channels == 1 else 192
    # Windows does not show ID3v2.4, which FFmpeg writes by default.
    tagging = {"id3v2_version": "3"}
    return Encoding("mp3", "libmp3lame", rate, channels, {"b": f"{kilobits}k"}, tagging)


def _faded(blocks: Iterable[np.ndarray], rate: int, channels: int) -> Iterator[np.ndarray]:
    """The end is held back, because a span may run past the end of the sound."""
    ramp = np.linspace(0, 1, round(FADE * rate), dtype=np.float32)
    held = np.zeros((channels, 0), np.float32)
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
