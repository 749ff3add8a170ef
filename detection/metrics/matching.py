"""Pair true events with detections that fit them, one to one and as many as possible.

SciPy does the matching, but needs a list of the pairs that fit, and 50,000 events piled on one
another have billions. So it gets a sample, and then only pairs that could enlarge its matching,
until none is left. An ordinary file is listed whole in the first round.
"""

import numpy as np

_LOOKED_AT = 384
_KEPT = 12
_BATCH = 2**19


def match_most(low: np.ndarray, high: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each true event, the index of its detection, or -1.

    True event `i` fits detection `j` if `low[d, i] <= ranks[d, j] < high[d, i]` for both `d`.
    """
    shape = low.shape[1], ranks.shape[1]
    rows, columns = np.arange(shape[0]), np.arange(shape[1])
    pairs, partners = np.empty((2, 0), np.int32), np.full(shape[0], -1)
    while (new := _some_pairs(low[:, rows], high[:, rows], ranks[:, columns])).size:
        pairs = np.hstack([pairs, [rows[new[0]], columns[new[1]]]])
        partners, rows, columns = _match(pairs, *shape)
    return partners


def _match(pairs: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, ...]:
    """A largest matching, and the rows and columns between which a new pair could enlarge it."""
    # Imported here because loading SciPy takes longer than scoring most files.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    source, sink = rows + columns, rows + columns + 1
    tails = np.concatenate([pairs[0], np.full(rows, source), np.arange(rows, source)])
    heads = np.concatenate([rows + pairs[1], np.arange(rows), np.full(columns, sink)])
    edges = tails.astype(np.int32), heads.astype(np.int32)
    graph = csr_array((np.ones(len(tails), np.int32), edges), shape=(sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow
    partners = np.full(rows, -1)
    paired, partners_of_paired = flow[:rows, rows:source].nonzero()
    partners[paired] = partners_of_paired
    reached = np.zeros(sink + 1, bool)
    reached[breadth_first_order(graph > flow, source, return_predecessors=False)] = True
    return partners, np.flatnonzero(reached[:rows]), np.flatnonzero(~reached[rows:source])


def _some_pairs(low: np.ndarray, high: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Pairs that fit, shaped (2, pairs); none only if there are none."""
    random = np.random.default_rng(0)
    orders = ranks.argsort(axis=1)
    first, last = (
        np.array([ranks[d, orders[d]].searchsorted(edge[d]) for d in (0, 1)])
        for edge in (low, high)
    )
    widths = last - first

    def sample(d: int, rows: np.ndarray, count: int) -> np.ndarray:
        width = widths[d, rows, None]
        at = first[d, rows, None] + (np.arange(count) * width + random.integers(width)) // count
        other = ranks[1 - d, orders[d]][at]
        fits = (low[1 - d, rows, None] <= other) & (other < high[1 - d, rows, None])
        row, place = _thinned(fits & (np.diff(at, prepend=-1) > 0), other, random).nonzero()
        return np.array([rows[row], orders[d, at[row, place]]])

    most = _LOOKED_AT
    while True:
        found = []
        for d in (0, 1):
            # Each event is sought along the order in which it has fewer candidates.
            rows = np.flatnonzero((widths.argmin(axis=0) == d) & (widths[d] > 0))
            count = min(most, widths[d, rows].max(initial=1))
            batches = np.array_split(rows, len(rows) * count // _BATCH + 1)
            found += [sample(d, batch, count) for batch in batches]
        if (pairs := np.hstack(found)).size or most >= widths.min(axis=0).max(initial=0):
            return pairs
        most *= 8


def _thinned(fits: np.ndarray, ranks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A few of each row's candidates, and those at its corners, which carry swaps furthest."""
    corners = np.zeros_like(fits)
    for reach in (np.where(fits, ranks, -1), np.where(fits, ranks.max(initial=0) - ranks, -1)):
        for way in (1, -1):
            records = np.maximum.accumulate(reach[:, ::way], axis=1)
            corners[:, ::way] |= np.diff(records, prepend=-1) > 0
    lots = random.random(fits.shape[1])
    kept = fits & (lots * fits.sum(axis=1, keepdims=True) < _KEPT)
    kept |= corners & (lots * corners.sum(axis=1, keepdims=True) < 3 * _KEPT)
    return kept
