"""Many channels into one, without letting opposite phases cancel."""

import numpy as np

from detection.audio.chunks import Chunk

_PHASE_SECONDS = 0.25
# Wide stereo stays above this correlation; a reversed cable sits near -1.
_OPPOSED = -0.7


class Downmix:
    """Averages the channels, turning over any that opposes the loudest one."""

    def __init__(self) -> None:
        self._energy = np.zeros(0)

    def __call__(self, chunk: Chunk) -> np.ndarray:
        """The mix, shaped (1, frames)."""
        samples = chunk.samples
        channels, length = samples.shape
        if channels == 1 or length == 0:
            return samples[:1]
        count = max(1, round(length / chunk.rate / _PHASE_SECONDS))
        size = length // count
        windows = samples[:, : count * size].reshape(channels, count, size)
        energy = np.vecdot(windows, windows)
        opposed = _opposed(windows, energy)
        if opposed.any():
            samples = samples * _signs(opposed, size, length)
        mix: np.ndarray = samples.sum(axis=0, keepdims=True)
        mix /= self._busy_channels(energy.sum(axis=1))
        return mix

    def _busy_channels(self, energy: np.ndarray) -> float:
        """Dialogue alone in the centre of 5.1 must not be divided by six."""
        self._energy = energy + (self._energy if len(self._energy) == len(energy) else 1e-12)
        return max(2.0, float(self._energy.sum() / self._energy.max()))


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
