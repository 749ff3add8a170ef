"""A slow gain control, so that features do not depend on how loud a recording was made."""

from collections.abc import Iterable, Iterator

import numpy as np

from detection.core.events import SAMPLE_RATE
from detection.core.streams import windows, windows_in_context

TARGET_DB = -20.0
# Any more would turn the hiss of an empty track into a sound.
MAX_GAIN_DB = 30.0
# Slow enough that pauses and fades stay quiet.
RELEASE_DB_PER_SECOND = 0.1
CHUNK = 30 * SAMPLE_RATE


def levelled(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The audio, a second at a time, with its loudest recent second brought to `TARGET_DB`."""
    gain_db = None
    for chunk in windows(blocks, CHUNK):
        seconds = list(windows([chunk], SAMPLE_RATE))
        allowed = [_gain_to_target(second) for second in seconds]
        if gain_db is None:
            # A quiet opening is judged by what follows it.
            gain_db = min(allowed)
        for second, limit in zip(seconds, allowed, strict=True):
            previous, gain_db = gain_db, min(gain_db + RELEASE_DB_PER_SECOND, limit)
            ramp = np.linspace(10 ** (previous / 20), 10 ** (gain_db / 20), len(second))
            yield (second * ramp).astype(np.float32)


def levelled_chunks(
    blocks: Iterable[np.ndarray], *, margin: int, unit: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Chunks of levelled audio with `margin` samples on each side, and the length without them.

    The recording is mirrored at both ends, and the last chunk filled up to a multiple of `unit`.
    """
    for samples, own in windows_in_context(levelled(blocks), CHUNK, margin):
        length = own.stop - own.start
        padded = np.pad(samples, (margin, margin + unit), "symmetric")
        yield padded[own.start : own.stop + -length % unit + 2 * margin], length


def _gain_to_target(samples: np.ndarray) -> float:
    level_db = 10 * np.log10(samples.var(dtype=np.float64) + 1e-20)
    return min(MAX_GAIN_DB, float(TARGET_DB - level_db))
