"""The outline of a waveform: small enough to store, and quick to cut to any zoom."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.events import SAMPLE_RATE, Span

FORMAT_VERSION = 1
HOP = 0.01
_HOP_SAMPLES = round(HOP * SAMPLE_RATE)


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
        write_archive(file, "waveform", FORMAT_VERSION, {}, {"levels": levels})

    @classmethod
    def load(cls, file: File) -> "Peaks":
        _, arrays = read_archive(file, "waveform", FORMAT_VERSION)
        return cls(arrays["levels"].data)
