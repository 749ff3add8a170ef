"""A near-best matching of boxes and points that are crowded together; see `matching`.

In a crowd, the last pairs are won by long chains of swaps, which are slow to find in Python.
SciPy finds them quickly in a thinned graph, and `matching` completes the result.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

_LOOKED_AT = 384
_KEPT = 12
_BATCH = 512


def match_crowd(boxes: np.ndarray, x_at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paired points' y and their boxes' rows. `x_at[y]` is the x of the point at y."""
    random = np.random.default_rng(0)
    batches = [
        _thinned(boxes[first : first + _BATCH], x_at, random) + np.array([[first], [len(boxes)]])
        for first in range(0, len(boxes), _BATCH)
    ]
    source = len(boxes) + len(x_at)
    supply = np.stack([np.full(len(boxes), source), np.arange(len(boxes))])
    demand = np.stack([np.arange(len(boxes), source), np.full(len(x_at), source + 1)])
    tails, heads = np.hstack([*batches, supply, demand])
    graph = csr_array((np.ones(len(tails), np.int32), (tails, heads)), shape=(source + 2,) * 2)
    rows, ys = (
        maximum_flow(graph, source, source + 1).flow[: len(boxes), len(boxes) : source].nonzero()
    )
    return ys, rows


def _thinned(boxes: np.ndarray, x_at: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Rows and y of a few points in each box, and of those nearest its corners.

    The corners carry a chain of swaps furthest.
    """
    top, bottom, left, right = boxes.T[:, :, None]
    height = top - bottom
    count = min(_LOOKED_AT, int(height.max()))
    ys = bottom + (np.arange(count) * height + random.integers(height)) // count
    xs = x_at[ys]
    inside = (left <= xs) & (xs < right)
    kept = random.random(count) * inside.sum(axis=1, keepdims=True) < _KEPT
    for reach in (np.where(inside, xs, -1), np.where(inside, -xs, -len(x_at))):
        kept |= reach == np.maximum.accumulate(reach, axis=1)
        kept |= reach == np.maximum.accumulate(reach[:, ::-1], axis=1)[:, ::-1]
    kept &= inside
    return np.stack([kept.nonzero()[0], ys[kept]])
