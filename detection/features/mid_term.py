"""The 21 mid-term statistics of Petridis et al., section 3.2."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detection.core.events import SAMPLE_RATE
from detection.features.level import levelled_chunks
from detection.features.short_term import FRAME, NAMES, STEP, short_term_features

FRAMES_PER_SECOND = SAMPLE_RATE // STEP
WINDOW = 2 * FRAMES_PER_SECOND
DIMENSIONS = 3 * len(NAMES)
# Each feature x counts as log(1 + x / knee). On a linear scale the loud vowels and hissing
# consonants of a voice drown the pauses, which is where a background shows. The energy entropy,
# which stays near its upper limit, has a knee too high to bend it much.
KNEES = np.array([1e-8, 0.005, 10.0, 0.005, 0.002, 0.005, 0.02], np.float32)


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
