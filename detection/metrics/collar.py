"""Event scores with a collar, as in sed_eval with its optimal matching.

Events are taken as written, without joining, and each matches at most one on the other side.
"""

from bisect import bisect_left, bisect_right
from math import inf

from detection.core.events import Span
from detection.metrics.comparison import TOUCHING, Comparison
from detection.metrics.counts import Counts, Tally
from detection.metrics.matching import Box, match_greedily, match_most

ONSET_COLLAR = 0.2
LENGTH_SHARE = 0.5


def score_collar(
    comparison: Comparison, *, collar: float = ONSET_COLLAR, offsets: bool = True
) -> Tally:
    """Onsets must lie within `collar`, and `offsets` within that or half the true length."""
    counts = {}
    missed: list[Span] = []
    false: list[Span] = []
    for label in comparison.labels:
        truth = comparison.truth.spans.get(label, [])
        found = comparison.found.spans.get(label, [])
        pairs = match_most(*_ranks(truth, found, collar, offsets)) if truth and found else {}
        counts[label] = Counts(len(truth), len(found), len(pairs), len(pairs))
        recalled = set(pairs.values())
        missed += [span for index, span in enumerate(truth) if index not in recalled]
        false += [span for index, span in enumerate(found) if index not in pairs]
    # What is left and still fits in time has the wrong label.
    swapped = match_greedily(*_ranks(missed, false, collar, offsets)) if missed and false else {}
    return Tally(counts, len(swapped))


def _ranks(
    truth: list[Span], found: list[Span], collar: float, offsets: bool
) -> tuple[dict[int, Box], list[int], list[int]]:
    """The detections in order of offset and of onset, and the part of each that a truth admits."""
    starts, ends = [span.start for span in found], [span.end for span in found]
    by_start = sorted(range(len(found)), key=starts.__getitem__)
    by_end = sorted(range(len(found)), key=ends.__getitem__)
    starts.sort()
    ends.sort()
    boxes = {}
    for index, span in enumerate(truth):
        left, right = _within(starts, span.start, collar)
        if left < right:
            slack = max(collar, LENGTH_SHARE * span.duration) if offsets else inf
            low, high = _within(ends, span.end, slack)
            if low < high:
                boxes[index] = (right, left, low, high)
    return boxes, by_end, by_start


def _within(times: list[float], centre: float, slack: float) -> tuple[int, int]:
    """The slice of sorted times near the centre; subtracting as sed_eval does rounds as it does."""
    first = bisect_left(times, centre - slack - TOUCHING)
    last = bisect_right(times, centre + slack + TOUCHING, first)
    if first < last and (times[first] - centre < -slack or times[last - 1] - centre > slack):
        first = bisect_left(times, -slack, first, last, key=lambda time: time - centre)
        last = bisect_right(times, slack, first, last, key=lambda time: time - centre)
    return first, last
