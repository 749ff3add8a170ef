"""The short-term features and mid-term statistics of Petridis et al., sections 3.2 and 3.3."""

from collections.abc import Iterable, Iterator
from typing import Any

import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import entr

from detection.core.events import SAMPLE_RATE
from detection.features.loudness import levelled_chunks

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

FRAMES_PER_SECOND = SAMPLE_RATE // STEP
WINDOW = 2 * FRAMES_PER_SECOND
DIMENSIONS = 3 * len(NAMES)
# Each feature x counts as log(1 + x / knee). On a linear scale the loud vowels and hissing
# consonants of a voice drown the pauses, which is where a background shows. The energy entropy,
# which stays near its upper limit, has a knee too high to bend it much.
KNEES = np.array([1e-8, 0.005, 10.0, 0.005, 0.002, 0.005, 0.02], np.float32)


def short_term_features(samples: np.ndarray) -> np.ndarray:
    """Shaped (floor((samples - FRAME) / STEP) + 1, 7), in the order of `NAMES`.

    Frequencies are fractions of the sample rate, and entropies are in bits.
    """
    frames = librosa.util.frame(samples, frame_length=FRAME, hop_length=STEP)
    # A recorder's constant offset would hide zero crossings and win the spectral peak.
    frames = frames - frames.mean(axis=0)
    power = np.square(frames)
    spectra = np.abs(np.fft.rfft(frames * np.hamming(FRAME).astype(np.float32)[:, None], axis=0))
    spectral: dict[str, Any] = {"S": spectra, "sr": 1, "n_fft": FRAME}
    features = [
        power.mean(axis=0),
        # librosa's rate is compiled into a disk cache, which crashes once two workers filled it.
        np.diff(frames < -1e-10, axis=0).sum(axis=0) / FRAME,
        _entropy_of_parts(power),
        librosa.feature.spectral_centroid(**spectral)[0],
        spectra.argmax(axis=0) / FRAME,
        librosa.feature.spectral_rolloff(**spectral, roll_percent=ROLLOFF_SHARE)[0],
        # Equal bands leave out the Nyquist bin.
        _entropy_of_parts(np.square(spectra[:-1])),
    ]
    return np.column_stack(features).astype(np.float32)


def _entropy_of_parts(power: np.ndarray) -> np.ndarray:
    """Low where each column's power lies in few of its `PARTS`."""
    parts = power.reshape(PARTS, -1, power.shape[1]).sum(axis=1)
    return entr(librosa.util.normalize(parts, norm=1, axis=0)).sum(axis=0) / np.log(2)


def window_statistics(features: np.ndarray, step: int) -> np.ndarray:
    """The means, then the deviations, then deviation over mean, of a window every `step` frames."""
    windows = sliding_window_view(features, WINDOW, axis=0)[::step]
    mean, deviation = windows.mean(axis=2), windows.std(axis=2)
    ratio = np.divide(deviation, mean, out=np.zeros_like(mean), where=mean > 0)
    return np.hstack([mean, deviation, ratio])


def mid_term_stream(
    blocks: Iterable[np.ndarray], step: int = FRAMES_PER_SECOND
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunk by chunk, the statistics and the short-term features of the levelled audio.

    Each window is centred on the `step` frames that it stands for.
    """
    overhang = (WINDOW - step) // 2
    margin = overhang * STEP + (FRAME - STEP) // 2
    for samples, length in levelled_chunks(blocks, margin=margin, unit=step * STEP):
        features = short_term_features(samples)
        statistics = window_statistics(np.log1p(features / KNEES), step)
        yield statistics, features[overhang:][: -(-length // STEP)]
