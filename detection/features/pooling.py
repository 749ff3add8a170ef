"""Sums over bands as a matrix product, which is quicker than `np.add.reduceat`."""

from collections.abc import Sequence
from functools import cache

import numpy as np


def band_sums(starts: Sequence[int] | np.ndarray, bins: int) -> np.ndarray:
    """(bins, bands), of ones where a bin is in the band. The last band runs to the end."""
    band = np.searchsorted(starts, np.arange(bins), "right") - 1
    return (band[:, None] == np.arange(len(starts))).astype(np.float32)


@cache
def equal_band_means(bands: int, bins: int) -> np.ndarray:
    """The same for bands of one width, giving each one's mean."""
    width = bins // bands
    return band_sums(range(0, bins, width), bins) / width
