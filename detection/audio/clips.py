"""Clips and highlight reels, cut from the original in its own channels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from detection.audio.chunks import Chunk, conformed
from detection.audio.encoder import Encoding, open_encoder
from detection.audio.loudness import fit_levelling
from detection.audio.spans import SpanReader
from detection.core.archive import File
from detection.core.errors import AudioError
from detection.core.events import Span

FADE = 0.03
NO_AUDIO = "There is no audio at that time."
# At lower rates sound reaches the band's edge, where its true peaks cannot be kept down.
_MP3_RATES = (22_050, 24_000, 32_000, 44_100, 48_000)
# LAME turns its input down by about this much.
_LAME_SCALE = 0.955
# A part this short is decoded once and held; a longer one is decoded for each pass.
_MOST_HELD_BYTES = 64 * 2**20

Check = Callable[[], object]


def write_clip(
    path: Path,
    spans: Sequence[Span],
    out: File,
    format: str,
    *,
    title: str = "",
    show: str = "",
    check: Check = lambda: None,
) -> None:
    """Write the spans one after the other as "mp3" or "wav", each fading in and out.

    In an MP3 each is levelled. `out` must be seekable. `check` is called every few seconds of
    sound, and stops the work by raising.
    """
    write_reel([(path, span) for span in spans], out, format, title=title, show=show, check=check)


def write_reel(
    cuts: Sequence[tuple[Path, Span]],
    out: File,
    format: str,
    *,
    title: str = "",
    show: str = "",
    check: Check = lambda: None,
) -> None:
    """The same across files, in the most channels and the highest rate of any."""
    firsts = [chunk for cut in dict(reversed(cuts)).items() if (chunk := _first_chunk(*cut))]
    if not firsts:
        raise AudioError(NO_AUDIO)
    encoding = _encoding(format, firsts)
    with open_encoder(out, encoding, tags=tags_for(title, show)) as encoder:
        for path, group in groupby(cuts, key=lambda cut: cut[0]):
            with SpanReader(path) as reader:
                for _, span in group:
                    part = ClipSound(reader, span, encoding, check)
                    for samples in _unclipped(part) if format == "wav" else _levelled(part):
                        encoder.write(samples)


def tags_for(title: str, show: str) -> dict[str, str]:
    """Players show a podcast's name as the album or as the artist."""
    tags = {"title": title, "album": show, "artist": show}
    return {name: value for name, value in tags.items() if value}


class ClipSound:
    """A span's faded samples in an encoding's rate and channels. Iterate as often as needed."""

    def __init__(self, reader: SpanReader, span: Span, encoding: Encoding, check: Check) -> None:
        self.rate, self.channels = encoding.rate, encoding.channels
        self._reader, self._span, self._check = reader, span, check
        is_short = 4 * span.duration * self.rate * self.channels < _MOST_HELD_BYTES
        self._held = list(self._read()) if is_short else None

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._read() if self._held is None else self._held:
            self._check()
            yield block

    def _read(self) -> Iterator[np.ndarray]:
        blocks = conformed(self._reader.read(self._span), self.rate, self.channels)
        return _faded(blocks, self.rate, self.channels)


def _levelled(part: ClipSound) -> Iterator[np.ndarray]:
    levelling = fit_levelling(part, part.rate, part.channels)
    return (block / _LAME_SCALE for block in levelling.apply(part))


def _unclipped(part: ClipSound) -> Iterator[np.ndarray]:
    """Float samples, and tracks added up, may exceed what 16 bits hold."""
    peak = max(float(np.abs(block).max(initial=1)) for block in part)
    return (block / peak for block in part)


def _first_chunk(path: Path, span: Span) -> Chunk | None:
    with SpanReader(path) as reader:
        return next(reader.read(span), None)


def _encoding(format: str, firsts: Sequence[Chunk]) -> Encoding:
    rate = max(chunk.rate for chunk in firsts)
    widest = max(firsts, key=lambda chunk: len(chunk.samples))
    channels = len(widest.samples)
    if format == "wav":
        layout = widest.layout if channels > 2 else ""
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
