"""The grain of a noise, which tells claps from drops, bubbles, pistons and plain hiss."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from detection.features.pooling import band_sums, equal_band_means

# Envelopes have a step every 2 ms, in bands that start at these bins of 250 Hz.
FFT_SIZE = 64
BANDS = np.array([1, 4, 8, 16])
RISE_STEPS = (1, 2, 4, 8)
IMPULSE_FEATURES = 2 * len(BANDS) + len(RISE_STEPS) * (3 * len(BANDS) - 1)
MEL_REGIONS = 5
# In steps of 10 ms and in mel bands. A clap is broad and brief, a bubble narrow and rising.
SHIFTS = ((0, 1), (0, 2), (0, 4), (0, 8), (1, 0), (2, 0), (3, 0), (1, 1), (1, -1), (2, 2), (2, -2))
TEXTURE_FEATURES = IMPULSE_FEATURES + MEL_REGIONS * (len(SHIFTS) + 2)
_TAPER = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)
_BAND_SUMS = band_sums(BANDS, FFT_SIZE // 2 + 1)


def texture(samples: np.ndarray, mel: np.ndarray, frames: int) -> np.ndarray:
    """(frames, TEXTURE_FEATURES), from levelled samples and their log-mel spectrum."""
    return np.hstack([impulses(samples, frames), specks(mel, frames)])


def impulses(samples: np.ndarray, frames: int) -> np.ndarray:
    """How peaky each band is; then its rises' size, their skew, and their likeness to the next."""
    hop = FFT_SIZE // 2
    # The difference keeps rumble from leaking into every band of so short a window.
    padded = np.pad(np.diff(samples, prepend=samples[0]), hop // 2)
    spectrum = rfft(sliding_window_view(padded, FFT_SIZE)[::hop] * _TAPER)
    power = (_BAND_SUMS.T @ np.square(np.abs(spectrum)).T + 1e-8).reshape(len(BANDS), frames, -1)
    level = np.log(power)
    mean = level.mean(axis=2)
    parts = [np.log(peak - mean + 0.02) for peak in (np.log(power.mean(axis=2)), level.max(axis=2))]
    for steps in RISE_STEPS:
        rise = level[..., steps:] - level[..., :-steps]
        rise -= rise.mean(axis=2, keepdims=True)
        spread = np.sqrt(_mean_product(rise, rise)) + 0.05
        skew = _mean_product(rise * rise, rise) / spread**3
        likeness = _mean_product(rise[1:], rise[:-1]) / (spread[1:] * spread[:-1])
        parts += [np.log(spread), np.tanh(skew), likeness]
    return np.vstack(parts).T


def specks(mel: np.ndarray, frames: int) -> np.ndarray:
    """In each region, the strength of quick changes, their skew, and their likeness at `SHIFTS`."""
    steps, bands = mel.shape
    around = sliding_window_view(np.pad(mel, ((4, 4), (0, 0)), "reflect"), steps, axis=0)
    change = np.tanh((mel - around.mean(axis=0).T) * 8)
    reach = int(np.max(SHIFTS))
    padded = np.pad(change, ((0, reach), (reach, reach)), "reflect")
    means = equal_band_means(MEL_REGIONS, bands) * (frames / steps)

    def shared_with(other: np.ndarray) -> np.ndarray:
        pair = (x.reshape(frames, -1, bands) for x in (change, other))
        return np.einsum("fsb,fsb->fb", *pair) @ means

    strength = shared_with(change)
    others = [change * change, *(padded[t:, reach + b :][:steps, :bands] for t, b in SHIFTS)]
    return np.hstack([strength, *(shared_with(other) / (strength + 0.01) for other in others)])


def _mean_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b) / a.shape[-1]
