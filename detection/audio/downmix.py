"""Many channels into one, without letting opposite phases cancel."""

from collections.abc import Iterable, Iterator

import numpy as np

from detection.audio.chunks import Chunk

_PHASE_SECONDS = 0.25
# Wide stereo stays above this correlation; a reversed cable sits near -1.
_OPPOSED = -0.7


def downmixed(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Average the channels, turning over any that opposes the loudest one."""
    heard = np.zeros(0)
    for chunk in chunks:
        channels, length = chunk.samples.shape
        if channels == 1:
            yield chunk
            continue
        count = max(1, round(length / chunk.rate / _PHASE_SECONDS))
        size = length // count
        windows = chunk.samples[:, : count * size].reshape(channels, count, size)
        energy = np.vecdot(windows, windows)
        opposed = _opposed(windows, energy)
        samples = chunk.samples * _signs(opposed, size, length) if opposed.any() else chunk.samples
        # Only busy channels count: dialogue alone in the centre of 5.1 is not divided by six.
        heard = energy.sum(axis=1, dtype=float) + (heard if len(heard) == channels else 1e-12)
        busy = max(2.0, float(heard.sum() / heard.max()))
        yield Chunk(chunk.start, chunk.rate, samples.sum(axis=0, keepdims=True) / busy)


def _opposed(windows: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """For each channel and window, whether it cancels the reference channel."""
    totals = energy.sum(axis=1)
    # The first of the loud ones, so that equal channels do not take turns.
    reference = np.argmax(totals >= totals.max() / 2)
    shared = np.vecdot(windows, windows[reference])
    opposed: np.ndarray = shared < _OPPOSED * np.sqrt(energy * energy[reference])
    return opposed


def _signs(opposed: np.ndarray, size: int, length: int) -> np.ndarray:
    """+1 or -1 for every sample, with short ramps between windows so that nothing clicks."""
    ramp = size / 50
    starts = np.arange(opposed.shape[1]) * size
    knots = np.column_stack([starts + ramp, starts + size - ramp]).ravel()
    signs = np.where(opposed, -1.0, 1.0).repeat(2, axis=1)
    return np.array([np.interp(np.arange(length), knots, row) for row in signs], np.float32)
