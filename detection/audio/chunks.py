"""Stretches of sound in their own rate and channels, and how they become something else."""

from dataclasses import dataclass, replace

import av
import numpy as np

# Float recorders go far over full scale; beyond 36 dB it is damage rather than headroom.
_LOUDEST = 64.0


@dataclass(frozen=True, eq=False)
class Chunk:
    """`samples` is float32, shaped (channels, frames); `start` is in seconds.

    `layout` is FFmpeg's name for the channels, such as "5.1", or "6 channels" where none is stated.
    """

    start: float
    rate: int
    samples: np.ndarray
    layout: str = "mono"

    @property
    def end(self) -> float:
        return self.start + self.samples.shape[1] / self.rate

    def between(self, start: float, end: float) -> "Chunk":
        first = max(0, round((start - self.start) * self.rate))
        last = max(first, round((min(end, self.end) - self.start) * self.rate))
        samples = self.samples[:, first:last]
        return replace(self, start=self.start + first / self.rate, samples=samples)


def samples_of(frame: av.AudioFrame) -> np.ndarray:
    """A frame of any sample format as finite float32, shaped (channels, frames)."""
    raw = frame.to_ndarray()
    if not frame.format.is_planar:
        raw = raw.reshape(frame.samples, -1).T
    if raw.dtype.kind == "f":
        if not (raw.min() >= -_LOUDEST and raw.max() <= _LOUDEST):
            raw = np.nan_to_num(raw, posinf=0, neginf=0).clip(-_LOUDEST, _LOUDEST)
        return np.ascontiguousarray(raw, np.float32)
    samples = raw.astype(np.float32, order="C")
    if raw.dtype.kind == "u":
        samples -= 128
    samples *= 2.0 ** (1 - 8 * raw.itemsize)
    return samples


def frame_of(samples: np.ndarray, rate: int, layout: str = "") -> av.AudioFrame:
    """The reverse of `samples_of`."""
    packed = np.ascontiguousarray(samples.T).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(packed, "flt", layout or layout_of(len(samples)))
    frame.sample_rate = rate
    return frame


def layout_of(channels: int) -> str:
    return f"{channels}c" if channels <= 8 else f"{channels} channels"


class Resampler:
    """Brings consecutive stretches, whose rate may change midway, to one rate."""

    def __init__(self, rate: int, channels: int = 1) -> None:
        self._rate = rate
        self._source_rate = rate
        self._nothing = np.zeros((channels, 0), np.float32)
        self._filter: av.AudioResampler | None = None

    def convert(self, samples: np.ndarray, rate: int) -> np.ndarray:
        if rate != self._source_rate:
            tail = self.flush()
            self._source_rate = rate
            return np.hstack([tail, self.convert(samples, rate)])
        if rate == self._rate or samples.size == 0:
            return samples
        self._filter = self._filter or av.AudioResampler(rate=self._rate)
        return self._join(self._filter.resample(frame_of(samples, rate)))

    def flush(self) -> np.ndarray:
        frames = self._filter.resample(None) if self._filter else []
        self._filter = None
        return self._join(frames)

    def _join(self, frames: list[av.AudioFrame]) -> np.ndarray:
        return np.hstack([self._nothing, *map(samples_of, frames)])
