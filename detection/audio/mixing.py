"""Sound in other channels, and several tracks as one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import av
import numpy as np

from detection.audio.chunks import Chunk, Resampler

_LEFT = {"BL", "DL", "FL", "FLC", "SL", "TBL", "TFL", "WL"}
_RIGHT = {"BR", "DR", "FR", "FRC", "SR", "TBR", "TFR", "WR"}


def conformed(chunks: Iterable[Chunk], rate: int, channels: int) -> Iterator[np.ndarray]:
    """The samples in one rate and one number of channels."""
    resampler = Resampler(rate, channels)
    for chunk in chunks:
        yield resampler.convert(_in_channels(chunk, channels), chunk.rate)
    yield resampler.flush()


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
    sources = [conformed(chain([first], rest), rate, channels) for first, rest in begun]
    for samples in _summed(sources):
        chunk = Chunk(start, rate, samples, widest.layout)
        start = chunk.end
        yield chunk


def _summed(sources: Sequence[Iterator[np.ndarray]]) -> Iterator[np.ndarray]:
    """Blocks of different lengths, added up for as long as any source lasts."""
    held = dict.fromkeys(sources, np.zeros((1, 0), np.float32))
    while True:
        for source in list(held):
            while source in held and not held[source].size:
                if (block := next(source, None)) is None:
                    del held[source]
                else:
                    held[source] = block
        if not held:
            return
        length = min(block.shape[1] for block in held.values())
        yield np.sum([block[:, :length] for block in held.values()], axis=0)
        held = {source: block[:, length:] for source, block in held.items()}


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
