"""Variable-window segmentation by the Bayesian information criterion (Sumi et al., 2.1.2, 4.2).

Frames come in groups, shaped (groups, frames, dimensions); boundaries lie between groups.
"""

import numpy as np

# In groups of ten frames.
MIN_WINDOW = 10
MAX_WINDOW = 300
MARGIN = 3
# Keeps the covariance of a short or constant stretch invertible; features have unit variance.
RIDGE = 0.01


def moments(frames: np.ndarray) -> np.ndarray:
    """The sum of [1, x] [1, x]ᵀ over the frames: their count, sum and scatter in one matrix."""
    extended = np.insert(frames.astype(np.float64), 0, 1.0, axis=-1)
    return extended.swapaxes(-1, -2) @ extended


def split_cost(frames: float, dimensions: int) -> float:
    """Equation 2's second term at a penalty weight of 1."""
    return (dimensions + dimensions * (dimensions + 1) / 2) * float(np.log(frames)) / 2


def first_boundary(groups: np.ndarray, penalties: np.ndarray, *, final: bool) -> int | None:
    """Where the segment that starts at the first group ends; `None` if more audio must tell.

    The window grows until its best split has a positive ΔBIC. Its penalty weight is the commonest
    of its groups' `penalties`. A segment also ends at `MAX_WINDOW`, and with the `final` audio.
    """
    available = min(len(groups), MAX_WINDOW)
    sizes = list(range(MIN_WINDOW, available + 1, MIN_WINDOW))
    if final and available % MIN_WINDOW and available >= 2 * MARGIN:
        sizes.append(available)
    # Row j of both describes the first j groups.
    totals = moments(groups[:1, :0])
    spreads = np.zeros(1)
    for size in sizes:
        added = totals[-1] + np.cumsum(moments(groups[len(totals) - 1 : size]), axis=0)
        totals, spreads = np.concatenate([totals, added]), np.append(spreads, spread(added))
        splits = slice(MARGIN, size - MARGIN + 1)
        gains = (spreads[-1] - spreads[splits] - spread(totals[-1] - totals[splits])) / 2
        cost = split_cost(totals[-1, 0, 0], groups.shape[2])
        if gains.max() > _commonest(penalties[:size]) * cost:
            return MARGIN + int(gains.argmax())
    return available if final or available == MAX_WINDOW else None


def spread(sums: np.ndarray) -> np.ndarray:
    """N log |Σ|. The determinant of the mean of [1, x] [1, x]ᵀ is that of the covariance."""
    count = sums[..., 0, 0]
    ridge = np.diag([0.0] + [RIDGE] * (sums.shape[-1] - 1))
    factor = np.linalg.cholesky(sums / count[..., None, None] + ridge)
    return count * 2 * np.log(np.diagonal(factor, axis1=-2, axis2=-1)).sum(axis=-1)


def _commonest(values: np.ndarray) -> float:
    kinds, counts = np.unique(values, return_counts=True)
    return float(kinds[counts.argmax()])
