"""Scores that count events: with a collar, and by overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from detection.core.events import Span, intersect_spans, subtract_spans
from detection.evaluation.comparison import TOUCHING, Comparison, Tally, count_events

# Pair true events with detections that fit them, one to one and as many as possible.
#
# SciPy does the matching, but needs a list of the pairs that fit, and 50,000 events piled on one
# another have billions. So it gets a sample, and then only pairs that could enlarge its matching,
# until none is left. An ordinary file is listed whole in the first round, and a few events
# are simply assigned.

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


# Event scores with a collar, as in sed_eval with its optimal matching.
#
# Events are taken as written, without joining, and each matches at most one on the other side.

ONSET_COLLAR = 0.2
LENGTH_SHARE = 0.5
_FEW = 4


def score_collar(
    comparison: Comparison,
    *,
    collar: float = ONSET_COLLAR,
    offsets: bool = True,
    cuts: Sequence[int] = (),
) -> Tally:
    """Onsets must lie within `collar`, and `offsets` within that or half the true length."""
    blocks = {}
    missed: list[Span] = []
    false: list[Span] = []
    for label in comparison.labels:
        truth, found = (side.spans.get(label, []) for side in (comparison.truth, comparison.found))
        pairs = _pairs(truth, found, collar, offsets)
        taken = set(pairs.values())
        recalled = [(span, index in pairs) for index, span in enumerate(truth)]
        correct = [(span, index in taken) for index, span in enumerate(found)]
        blocks[label] = count_events(recalled, correct, cuts)
        missed += [span for span, matched in recalled if not matched]
        false += [span for span, matched in correct if not matched]
    # What is left and still fits in time has the wrong label.
    return Tally.of_blocks(blocks, len(_pairs(missed, false, collar, offsets)))


def _pairs(truth: list[Span], found: list[Span], collar: float, offsets: bool) -> dict[int, int]:
    """The detection of each paired true event, by index."""
    if not (truth and found):
        return {}
    order = sorted(range(len(found)), key=lambda index: found[index].start)
    starts, ends = [found[index].start for index in order], sorted(span.end for span in found)
    end_ranks = [bisect_left(ends, found[index].end) for index in order]
    windows = {}
    for index, span in enumerate(truth):
        left, right = _within(starts, span.start, collar)
        if left < right:
            slack = max(collar, LENGTH_SHARE * span.duration) if offsets else inf
            windows[index] = (left, right, *_within(ends, span.end, slack))
    if (pairs := _uncontested(windows, end_ranks)) is None:
        edges = np.array(list(windows.values()), np.int32).T
        ranks = np.array([range(len(found)), end_ranks], np.int32)
        partners = match_most(edges[::2], edges[1::2], ranks).tolist()
        pairs = {key: rank for key, rank in zip(windows, partners, strict=True) if rank >= 0}
    return {index: order[rank] for index, rank in pairs.items()}


def _uncontested(
    windows: dict[int, tuple[int, int, int, int]], end_ranks: list[int]
) -> dict[int, int] | None:
    """Usually each true event can simply take a detection, which is far quicker than a graph."""
    owners: dict[int, int] = {}
    for index, (left, right, low, high) in windows.items():
        if right - left > _FEW:
            return None
        if fitting := [rank for rank in range(left, right) if low <= end_ranks[rank] < high]:
            if (free := next((rank for rank in fitting if rank not in owners), None)) is None:
                return None
            owners[free] = index
    return {index: rank for rank, index in owners.items()}


def _within(times: list[float], centre: float, slack: float) -> tuple[int, int]:
    """The slice of sorted times near the centre; subtracting as sed_eval does rounds as it does."""
    first = bisect_left(times, centre - slack - TOUCHING)
    last = bisect_right(times, centre + slack + TOUCHING, first)
    if first < last and (times[first] - centre < -slack or times[last - 1] - centre > slack):
        first = bisect_left(times, -slack, first, last, key=lambda time: time - centre)
        last = bisect_right(times, slack, first, last, key=lambda time: time - centre)
    return first, last


# Event precision and recall by overlap (Petridis et al., section 5.2).
#
# Touching events of one label are joined first. An event then counts if one on the other side
# overlaps it by more than the threshold, as intersection over union.

DEFAULT_OVERLAP = 0.5
HIT, MISS, FALSE_ALARM = "hit", "miss", "false_alarm"
# Exactly the threshold is not more than it, whichever way the division rounds.
_NOISE = 1e-9


class Outcome(NamedTuple):
    """What became of one event; `overlap` is its best with the other side."""

    span: Span
    label: str
    is_truth: bool
    kind: str
    overlap: float


def score_overlap(
    comparison: Comparison, threshold: float = DEFAULT_OVERLAP, *, cuts: Sequence[int] = ()
) -> Tally:
    blocks = {}
    for label, truth, found in comparison.lanes():
        recalled, correct = (
            [(span, overlap > threshold + _NOISE) for span, overlap in zip(*side, strict=True)]
            for side in zip((truth, found), _best_overlaps(truth, found), strict=True)
        )
        blocks[label] = count_events(recalled, correct, cuts)
    return Tally.of_blocks(blocks)


def outcomes(comparison: Comparison, threshold: float = DEFAULT_OVERLAP) -> Iterator[Outcome]:
    """The events behind `score_overlap`, each as a hit, a miss or a false alarm."""
    for label, truth, found in comparison.lanes():
        sides = zip((truth, found), _best_overlaps(truth, found), (MISS, FALSE_ALARM), strict=True)
        for spans, overlaps, error in sides:
            for span, overlap in zip(spans, overlaps, strict=True):
                kind = HIT if overlap > threshold + _NOISE else error
                yield Outcome(span, label, error == MISS, kind, overlap)


def _best_overlaps(truth: list[Span], found: list[Span]) -> tuple[list[float], list[float]]:
    """Both sides are sorted and disjoint, so one walk meets every pair that overlaps."""
    true_best, found_best = [0.0] * len(truth), [0.0] * len(found)
    i = j = 0
    while i < len(truth) and j < len(found):
        a, b = truth[i], found[j]
        union = max(a.end, b.end) - min(a.start, b.start)
        overlap = a.overlap(b) / union if union else 1.0
        true_best[i], found_best[j] = max(true_best[i], overlap), max(found_best[j], overlap)
        if a.end < b.end:
            i += 1
        else:
            j += 1
    return true_best, found_best


# The time in which a label is missed or falsely detected: what a person wants to listen to.

# Up to this long, beside time on which both sides agree, they differ only on where an edge lies.
LONGEST_BOUNDARY = 1.0


class WrongTime(NamedTuple):
    span: Span
    label: str
    kind: str
    is_boundary: bool


def wrong_time(label: str, truth: Sequence[Span], found: Sequence[Span]) -> Iterator[WrongTime]:
    """Each side's spans must be sorted and disjoint."""
    agreed = {time for span in intersect_spans(truth, found) for time in (span.start, span.end)}
    for kind, these, those in ((MISS, truth, found), (FALSE_ALARM, found, truth)):
        points = [span for span in these if not span.duration and not _holds(those, span.start)]
        for span in (*subtract_spans(these, those), *points):
            beside = span.start in agreed or span.end in agreed
            yield WrongTime(
                span, label, kind, beside and round(span.duration, 6) <= LONGEST_BOUNDARY
            )


def _holds(spans: Sequence[Span], time: float) -> bool:
    index = bisect_right(spans, time, key=lambda span: span.start)
    return index > 0 and time <= spans[index - 1].end
