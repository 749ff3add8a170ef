"""Checks on the arrays of a detector file, which may come from anywhere."""

import numpy as np

from detection.core.errors import ModelError
from detection.core.weights import Weights

# Keeps sums of products finite in single precision.
LARGEST_VALUE = 1e6


def checked_array(
    weights: Weights, name: str, shape: tuple[int | range, ...], *, least: float = -LARGEST_VALUE
) -> np.ndarray:
    """The array as float32. A range in `shape` holds the sizes that its axis may have."""
    array = weights.arrays.get(name)
    if array is None:
        raise ModelError(f"This detector file is damaged: it lacks the array “{name}”.")
    allowed = [size if isinstance(size, range) else [size] for size in shape]
    if array.ndim != len(shape) or any(
        size not in sizes for size, sizes in zip(array.shape, allowed, strict=True)
    ):
        raise ModelError(f"This detector file is damaged: “{name}” has the wrong shape.")
    if array.dtype.kind != "f" or not _within(array.astype(np.float64), least):
        raise ModelError(f"This detector file is damaged: “{name}” holds impossible values.")
    return array.astype(np.float32)


def _within(array: np.ndarray, least: float) -> bool:
    return bool(np.all((array >= least) & (array <= LARGEST_VALUE)))
