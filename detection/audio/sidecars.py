"""What is noted while a file is decoded, and stored beside it: its peaks and its seek index."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, Span

WAVEFORM_VERSION = 1
HOP = 0.01
_HOP_SAMPLES = round(HOP * SAMPLE_RATE)
INDEX_VERSION = 1


class Outline(NamedTuple):
    """`heights[i]` (0 to 1) is the largest amplitude in the `step` from `start + i * step`."""

    start: float
    step: float
    heights: np.ndarray


class Peaks:
    """The largest amplitude of every `HOP`, as a byte; a square root keeps quiet sound visible."""

    def __init__(self, levels: Iterable[int] = b"") -> None:
        self._levels = bytearray(levels)
        self._pending = np.zeros(0, np.float32)

    @property
    def duration(self) -> float:
        return len(self._levels) * HOP

    def add(self, block: np.ndarray) -> None:
        """Take the next 16 kHz samples."""
        samples = np.concatenate([self._pending, np.abs(block)])
        whole = len(samples) - len(samples) % _HOP_SAMPLES
        self._pending = samples[whole:]
        largest = samples[:whole].reshape(-1, _HOP_SAMPLES).max(axis=1).clip(max=1)
        self._levels += np.rint(np.sqrt(largest) * 255).astype(np.uint8).tobytes()

    def outline(self, span: Span, points: int) -> Outline:
        """At most `points` + 1 heights, on a grid that stays put while the span pans."""
        start, end = (min(max(0.0, time), self.duration) for time in (span.start, span.end))
        first, last = math.floor(start / HOP), math.ceil(round(end / HOP, 6))
        group = max(1, math.ceil((last - first) / points))
        first -= first % group
        last += -last % group
        levels = np.frombuffer(self._levels[first:last], np.uint8)
        largest = np.maximum.reduceat(levels, np.arange(0, len(levels), group))
        return Outline(first * HOP, group * HOP, (largest / 255) ** 2)

    def save(self, file: File) -> None:
        levels = np.frombuffer(bytes(self._levels), np.uint8)
        write_archive(file, "waveform", WAVEFORM_VERSION, {}, {"levels": levels})

    @classmethod
    def load(cls, file: File) -> "Peaks":
        _, arrays = read_archive(file, "waveform", WAVEFORM_VERSION)
        return cls(arrays["levels"].data)


class Mark(NamedTuple):
    """Once the packet at byte `pos` is decoded, the timeline stands at `time`.

    `clock` is the packet's repaired timestamp, and `pts` its own. `part` is the byte from which
    the file must be opened, which is 0 unless its format changes midway.
    """

    time: float
    clock: float
    part: int
    pos: int
    size: int
    pts: int


MARK = np.dtype([(name, kind) for name, kind in Mark.__annotations__.items()])


@dataclass(frozen=True, eq=False)
class SeekIndex:
    """Where each moment lies. FFmpeg's seeking guesses without an index, and ignores our repairs.

    `tracks` holds the marks of each track that is mixed; `size` is the media file's.
    Its `media_type` is empty unless browsers seek it exactly. Earlier releases noted none.
    """

    size: int
    tracks: Sequence[np.ndarray]
    media_type: str | None = None

    @classmethod
    def beside(cls, path: Path) -> "SeekIndex | None":
        """The index at `index_path`, unless it is missing, damaged or another file's."""
        try:
            header, arrays = read_archive(index_path(path), "seek index", INDEX_VERSION)
            tracks = [arrays[str(track)] for track in range(len(arrays))]
            index = cls(header["size"], tracks, header.get("media_type"))
            return index if index.size == path.stat().st_size else None
        except (ModelError, OSError):
            return None

    def save(self, file: File) -> None:
        arrays = {str(track): marks for track, marks in enumerate(self.tracks)}
        header = {"size": self.size, "media_type": self.media_type}
        write_archive(file, "seek index", INDEX_VERSION, header, arrays)

    def approach(self, track: int, seconds: float) -> tuple[Mark, Mark] | None:
        """The last mark before a time, after one from which the decoder can warm up."""
        marks = self.tracks[track] if track < len(self.tracks) else np.zeros(0, MARK)
        for last in range(np.searchsorted(marks["time"], seconds, "right") - 1, 0, -1):
            if marks["part"][last - 1] == marks["part"][last]:
                return Mark(*marks[last - 1].tolist()), Mark(*marks[last].tolist())
        return None


def index_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.seek")
