"""Stretches of sound in their own rate and channels, and how they become something else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, zip_longest

import av
import numpy as np

from detection.core.streams import windows

# Float recorders go far over full scale; beyond 36 dB it is damage rather than headroom.
_LOUDEST = 64.0
_MIXED_AT_ONCE = 2**17
_PHASE_SECONDS = 0.25
# Wide stereo stays above this correlation; a reversed cable sits near -1.
_OPPOSED = -0.7
_LEFT = {"BL", "DL", "FL", "FLC", "SL", "TBL", "TFL", "WL"}
_RIGHT = {"BR", "DR", "FR", "FRC", "SR", "TBR", "TFR", "WR"}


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


def downmixed(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Average the channels, turning over any that opposes the loudest one."""
    totals = np.zeros(0)
    for chunk in chunks:
        channels, length = chunk.samples.shape
        if channels == 1:
            yield chunk
            continue
        count = max(1, round(length / chunk.rate / _PHASE_SECONDS))
        size = length // count
        parts = chunk.samples[:, : count * size].reshape(channels, count, size)
        energy = np.vecdot(parts, parts)
        opposed = _opposed(parts, energy)
        samples = chunk.samples * _signs(opposed, size, length) if opposed.any() else chunk.samples
        # Only busy channels count: dialogue alone in the centre of 5.1 is not divided by six.
        totals = energy.sum(axis=1, dtype=float) + (totals if len(totals) == channels else 1e-12)
        busy = max(2.0, float(totals.sum() / totals.max()))
        yield Chunk(chunk.start, chunk.rate, samples.sum(axis=0, keepdims=True) / busy)


def _opposed(parts: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """For each channel and part, whether it cancels the reference channel."""
    totals = energy.sum(axis=1)
    # The first of the loud ones, so that equal channels do not take turns.
    reference = np.argmax(totals >= totals.max() / 2)
    shared = np.vecdot(parts, parts[reference])
    return shared < _OPPOSED * np.sqrt(energy * energy[reference])


def _signs(opposed: np.ndarray, size: int, length: int) -> np.ndarray:
    """+1 or -1 for every sample, with short ramps between parts so that nothing clicks."""
    ramp = size / 50
    starts = np.arange(opposed.shape[1]) * size
    knots = np.column_stack([starts + ramp, starts + size - ramp]).ravel()
    signs = np.where(opposed, -1.0, 1.0).repeat(2, axis=1)
    return np.array([np.interp(np.arange(length), knots, row) for row in signs], np.float32)


def in_phase(blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    """Stereo whose right side is turned over from where it opposes the left until it agrees."""
    sign = 0.0
    for rows in windows(map(np.transpose, blocks), round(_PHASE_SECONDS * rate)):
        left, right = rows.T
        shared, most = left @ right, np.sqrt((left @ left) * (right @ right))
        last, sign = sign, np.sign(shared) if abs(shared) > -_OPPOSED * most else sign or 1
        signs = np.interp(np.arange(len(rows)), [0, rate / 200], [last or sign, sign])
        yield np.array([left, right * signs], np.float32)


def conformed(chunks: Iterable[Chunk], rate: int, channels: int) -> Iterator[np.ndarray]:
    """The samples in one rate and one number of channels. The chunks' own may change midway."""
    nothing = np.zeros((channels, 0), np.float32)
    for own_rate, same in groupby(chunks, lambda chunk: chunk.rate):
        blocks = (_in_channels(chunk, channels) for chunk in same)
        if own_rate == rate:
            yield from blocks
            continue
        resampler = av.AudioResampler(rate=rate)
        for frame in chain((frame_of(x, own_rate) for x in blocks if x.size), [None]):
            yield np.hstack([nothing, *map(samples_of, resampler.resample(frame))])
    yield nothing


def mixed(tracks: Sequence[Iterable[Chunk]]) -> Iterator[Chunk]:
    """The sum of tracks that start together, in the highest rate and most channels of any."""
    if len(tracks) == 1:
        yield from tracks[0]
        return
    begun = [(first, rest) for rest in map(iter, tracks) if (first := next(rest, None))]
    if not begun:
        return
    rate = max(first.rate for first, _ in begun)
    widest = max((first for first, _ in begun), key=lambda first: len(first.samples))
    channels, start = len(widest.samples), widest.start
    sources = (conformed(chain([first], rest), rate, channels) for first, rest in begun)
    blocks = (windows(map(np.transpose, source), _MIXED_AT_ONCE) for source in sources)
    for parts in zip_longest(*blocks, fillvalue=np.zeros((0, channels))):
        total = np.zeros((channels, max(map(len, parts))), np.float32)
        for part in parts:
            total[:, : len(part)] += part.T
        yield (chunk := Chunk(start, rate, total, widest.layout))
        start = chunk.end


def _in_channels(chunk: Chunk, channels: int) -> np.ndarray:
    own = len(chunk.samples)
    if own == channels:
        return chunk.samples
    if own == 1 or channels == 1:
        return chunk.samples.mean(axis=0, keepdims=True).repeat(channels, axis=0)
    samples = chunk.samples if own < channels else _to_stereo(chunk) @ chunk.samples
    return np.pad(samples, ((0, channels - len(samples)), (0, 0)))


def _to_stereo(chunk: Chunk) -> np.ndarray:
    """Weights, shaped (2, channels). What has no side goes to both.

    So does the subwoofer's channel: recorders label six microphones as 5.1.
    """
    names = [channel.name for channel in av.AudioLayout(chunk.layout).channels]
    sides = [(1, 0) if x in _LEFT else (0, 1) if x in _RIGHT else (0.71, 0.71) for x in names]
    return np.array(sides, np.float32).T * (2 / len(names)) ** 0.5
