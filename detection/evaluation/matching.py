"""Pair true events with detections that fit them, one to one and as many as possible.

SciPy does the matching, but needs a list of the pairs that fit, and 50,000 events piled on one
another have billions. So it gets a sample, and then only pairs that could enlarge its matching,
until none is left. An ordinary file is listed whole in the first round, and a few events
are simply assigned.
"""

import numpy as np

_SMALL = 10_000
_LOOKED_AT = 384
_KEPT = 12
_BATCH = 2**19


def match_most(low: np.ndarray, high: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each true event, the index of its detection, or -1.

    True event `i` fits detection `j` if `low[d, i] <= ranks[d, j] < high[d, i]` for both `d`.
    """
    partners = np.full(low.shape[1], -1)
    rows, columns = np.arange(low.shape[1]), np.arange(ranks.shape[1])
    if len(rows) * len(columns) <= _SMALL:
        # Imported here, and below, because loading SciPy takes longer than scoring most files.
        from scipy.optimize import linear_sum_assignment

        fits = _fit(low[..., None], high[..., None], ranks[:, None])
        rows, columns = linear_sum_assignment(fits, maximize=True)
        partners[rows] = np.where(fits[rows, columns], columns, -1)
        return partners
    # Taken in order, equal events all pair at once.
    both = rows[: len(columns)]
    if _fit(low[:, both], high[:, both], ranks[:, both]).all():
        partners[both] = both
        return partners
    pairs = np.empty((2, 0), np.int32)
    while (new := _some_pairs(low[:, rows], high[:, rows], ranks[:, columns])).size:
        pairs = np.hstack([pairs, [rows[new[0]], columns[new[1]]]])
        rows, columns = _enlarge(partners, pairs, ranks.shape[1])
    return partners


def _fit(low: np.ndarray, high: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return np.asarray(((low <= ranks) & (ranks < high)).all(axis=0))


def _enlarge(partners: np.ndarray, pairs: np.ndarray, columns: int) -> tuple[np.ndarray, ...]:
    """Make `partners` a largest matching of the pairs, as a flow along what it leaves free.

    Returns the rows and columns between which a further pair could enlarge it.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    rows = len(partners)
    source, sink = rows + columns, rows + columns + 1
    edges = pairs + np.array([[0], [rows]])
    edges = np.where(partners[pairs[0]] == pairs[1], edges[::-1], edges)
    free_rows, free_columns = np.flatnonzero(partners < 0), np.setdiff1d(range(columns), partners)
    supply = [np.full(len(free_rows), source), free_rows]
    demand = [rows + free_columns, np.full(len(free_columns), sink)]
    tails, heads = np.hstack([edges, supply, demand]).astype(np.int32)
    graph = csr_array((np.ones(len(tails), np.int32), (tails, heads)), shape=(sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow
    moved, taken = (flow[:rows, rows:source] > 0).nonzero()
    partners[moved] = taken
    reached = np.zeros(sink + 1, bool)
    reached[breadth_first_order(graph > flow, source, return_predecessors=False)] = True
    return np.flatnonzero(reached[:rows]), np.flatnonzero(~reached[rows:source])


def _some_pairs(low: np.ndarray, high: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Pairs that fit, shaped (2, pairs); none only if there are none."""
    random = np.random.default_rng(0)
    orders = ranks.argsort(axis=1)
    first, last = (
        np.array([ranks[d, orders[d]].searchsorted(edge[d]) for d in (0, 1)])
        for edge in (low, high)
    )
    widths = last - first
    others = np.take_along_axis(ranks[::-1], orders, axis=1)

    def sample(d: int, rows: np.ndarray, count: int) -> np.ndarray:
        width = widths[d, rows, None]
        at = first[d, rows, None] + (np.arange(count) * width + random.integers(width)) // count
        other = others[d][at]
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
