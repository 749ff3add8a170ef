"""Sums over bands as a matrix product, which is quicker than `np.add.reduceat`."""

from collections.abc import Sequence

import numpy as np


def band_sums(starts: Sequence[int] | np.ndarray, bins: int) -> np.ndarray:
    """(bins, bands), of ones where a bin is in the band. The last band runs to the end."""
    band = np.searchsorted(starts, np.arange(bins), "right") - 1
    return (band[:, None] == np.arange(len(starts))).astype(np.float32)
