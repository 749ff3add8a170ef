"""What Whisper's 25 ms frames cannot resolve: low pitches, lasting partials and flutter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from detection.features.pooling import band_sums, equal_band_means

FFT_SIZE = 2048
# Up to 500 Hz: a voice's pitch, an engine's firing rate and the rumble of wind.
LOW_BINS = 64
# A partial is a bin that stands out from this many around it, which are summed in threes.
NEIGHBOURS = 9
PARTIAL_BANDS = np.array([4, 16, 28, 42, 60, 84, 116, 160, 220, 300, 410, 560, 760])
PARTIAL_LAGS = (0, 1, 2, 4)
FLUTTER_BANDS = 4
FLUTTER_STEPS = 64
FLUTTER_RATES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25])
FINE_FEATURES = (
    LOW_BINS + len(PARTIAL_BANDS) * len(PARTIAL_LAGS) + FLUTTER_BANDS * len(FLUTTER_RATES)
)
_TAPER = np.hanning(FFT_SIZE).astype(np.float32)
_FLUTTER_TAPER = np.hanning(FLUTTER_STEPS).astype(np.float32)
_PARTIAL_SUMS = band_sums(PARTIAL_BANDS, FFT_SIZE // 2 + 2 - NEIGHBOURS)
_PARTIAL_MEANS = _PARTIAL_SUMS / _PARTIAL_SUMS.sum(axis=0)
_RATE_SUMS = band_sums(FLUTTER_RATES, FLUTTER_STEPS // 2 + 1)


def fine_spectrum(samples: np.ndarray, mel: np.ndarray, frames: int) -> np.ndarray:
    """(frames, FINE_FEATURES), from levelled samples and their log-mel spectrum."""
    spectrum = rfft(_centred(samples, FFT_SIZE, frames) * _TAPER)
    level = np.log10(np.square(np.abs(spectrum)) + 1e-5)
    return np.hstack([level[:, :LOW_BINS] / 4, _lasting_partials(level), _flutter(mel, frames)])


def _lasting_partials(level: np.ndarray) -> np.ndarray:
    """How alike each band's peaks are some frames apart. Notes stay put while voices glide."""
    bins = level.shape[1] - NEIGHBOURS + 1
    threes = level[:, :-2] + level[:, 1:-1] + level[:, 2:]
    around = sum(threes[:, shift : shift + bins] for shift in range(0, NEIGHBOURS, 3)) / NEIGHBOURS
    peaks = np.maximum(level[:, NEIGHBOURS // 2 :][:, :bins] - around, 0)
    reach, frames = max(PARTIAL_LAGS), len(peaks)
    padded = np.pad(peaks, ((reach, reach), (0, 0)), "reflect")
    pairs = ((padded[reach - lag // 2 :], lag) for lag in PARTIAL_LAGS)
    return np.sqrt(np.hstack([x[:frames] * x[lag:][:frames] @ _PARTIAL_MEANS for x, lag in pairs]))


def _flutter(mel: np.ndarray, frames: int) -> np.ndarray:
    """The modulation spectrum of a few bands, from 1.5 to 50 Hz."""
    envelopes = _centred(mel @ equal_band_means(FLUTTER_BANDS, mel.shape[1]), FLUTTER_STEPS, frames)
    varying = envelopes - envelopes.mean(axis=2, keepdims=True)
    power = np.abs(rfft(varying * _FLUTTER_TAPER)) ** 2
    return np.log10(power.reshape(-1, len(_RATE_SUMS)) @ _RATE_SUMS + 1e-5).reshape(frames, -1) / 4


def _centred(rows: np.ndarray, size: int, frames: int) -> np.ndarray:
    """`size` rows around the middle of each frame, along a new last axis."""
    hop = len(rows) // frames
    edges = [((size - hop) // 2, (size - hop) // 2)] + [(0, 0)] * (rows.ndim - 1)
    return sliding_window_view(np.pad(rows, edges, "reflect"), size, axis=0)[::hop]
