"""The seven short-term features of Petridis et al., section 3.3.

Each function takes frames or their one-sided magnitude spectra as columns, and gives one value a
frame. Frequencies are fractions of the sample rate.
"""

import librosa
import numpy as np
from scipy.special import entr

FRAME = 640  # 40 ms
STEP = 160  # 10 ms
PARTS = 10  # sub-frames, and spectral bands
ROLLOFF_SHARE = 0.9
NAMES = (
    "energy",
    "zero_crossing_rate",
    "energy_entropy",
    "spectral_centroid",
    "spectral_peak",
    "spectral_rolloff",
    "spectral_entropy",
)


def short_term_features(samples: np.ndarray) -> np.ndarray:
    """Shaped (floor((samples - FRAME) / STEP) + 1, 7), in the order of `NAMES`."""
    frames = librosa.util.frame(samples, frame_length=FRAME, hop_length=STEP)
    # A recorder's constant offset would hide zero crossings and win the spectral peak.
    frames = frames - frames.mean(axis=0)
    spectra = magnitude_spectra(frames)
    in_time = [feature(frames) for feature in (energy, zero_crossing_rate, energy_entropy)]
    spectral = (spectral_centroid, spectral_peak, spectral_rolloff, spectral_entropy)
    return np.column_stack(in_time + [feature(spectra) for feature in spectral]).astype(np.float32)


def magnitude_spectra(frames: np.ndarray) -> np.ndarray:
    window = np.hamming(len(frames)).astype(np.float32)
    return np.abs(np.fft.rfft(frames * window[:, None], axis=0))


def energy(frames: np.ndarray) -> np.ndarray:
    """The mean of the squared samples."""
    return np.square(frames).mean(axis=0)


def zero_crossing_rate(frames: np.ndarray) -> np.ndarray:
    """Changes of sign per sample."""
    # librosa's is compiled into a disk cache, and crashes once two workers have filled it at once.
    return np.diff(frames < -1e-10, axis=0).sum(axis=0) / len(frames)


def energy_entropy(frames: np.ndarray) -> np.ndarray:
    """Bits in the spread of energy over the sub-frames: low where the level jumps."""
    return _entropy_of_parts(np.square(frames))


def spectral_centroid(spectra: np.ndarray) -> np.ndarray:
    """The spectrum's centre of gravity."""
    return librosa.feature.spectral_centroid(S=spectra, sr=1, n_fft=FRAME)[0]


def spectral_peak(spectra: np.ndarray) -> np.ndarray:
    """The position of the largest FFT coefficient."""
    return spectra.argmax(axis=0) / FRAME


def spectral_rolloff(spectra: np.ndarray) -> np.ndarray:
    """The frequency under which `ROLLOFF_SHARE` of the magnitude lies."""
    return librosa.feature.spectral_rolloff(
        S=spectra, sr=1, n_fft=FRAME, roll_percent=ROLLOFF_SHARE
    )[0]


def spectral_entropy(spectra: np.ndarray) -> np.ndarray:
    """Bits in the spread of power over equal bands, which leave out the Nyquist bin."""
    return _entropy_of_parts(np.square(spectra[:-1]))


def _entropy_of_parts(power: np.ndarray) -> np.ndarray:
    parts = power.reshape(PARTS, -1, power.shape[1]).sum(axis=1)
    return entr(librosa.util.normalize(parts, norm=1, axis=0)).sum(axis=0) / np.log(2)
