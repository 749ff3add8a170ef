"""Event scores with a collar, as in sed_eval with its optimal matching.

Events are taken as written, without joining, and each matches at most one on the other side.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import inf

import numpy as np

from detection.core.events import Span
from detection.evaluation.comparison import TOUCHING, Comparison
from detection.evaluation.counts import Tally, count_events
from detection.evaluation.matching import match_most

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
