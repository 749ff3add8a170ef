"""Scores that count events.

With a collar, as in sed_eval with its optimal matching: events are taken as written, without
joining, and each matches at most one on the other side.

By overlap (Petridis et al., section 5.2): touching events of one label are joined first. An event
then counts if its intersection over union with one on the other side is more than the threshold.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from detection.core.errors import DetectionError
from detection.core.events import Span, intersect_spans, last_begun, subtract_spans
from detection.evaluation.comparison import TOUCHING, Comparison, Counts, Lane, Tally

ONSET_COLLAR = 0.2
LENGTH_SHARE = 0.5
# Matching lists every true event with every detection whose onset lies within its collar.
MOST_PAIRS = 3_000_000
DEFAULT_OVERLAP = 0.5
HIT, MISS, FALSE_ALARM = "hit", "miss", "false_alarm"
# Up to this long, beside time on which both sides agree, they differ only on where an edge lies.
LONGEST_BOUNDARY = 1.0
# Exactly the threshold is not more than it, whichever way the division rounds.
_NOISE = 1e-9


class ComparedLane(NamedTuple):
    """One side of one label. `wrong` is its errors' time, and `right` all the rest."""

    label: str
    is_truth: bool
    right: list[Span]
    wrong: list[Span]


class WrongTime(NamedTuple):
    span: Span
    label: str
    kind: str
    is_boundary: bool


def score_collar(comparison: Comparison, *, cuts: Sequence[int] = ()) -> Tally:
    """Onsets must lie within the collar, and offsets within that or half the true length."""
    blocks = {}
    missed: list[Span] = []
    false: list[Span] = []
    for label in comparison.labels:
        truth, found = (side.spans.get(label, []) for side in (comparison.truth, comparison.found))
        pairs = _pairs(truth, found)
        taken = set(pairs.values())
        recalled = [(span, index in pairs) for index, span in enumerate(truth)]
        correct = [(span, index in taken) for index, span in enumerate(found)]
        blocks[label] = _count((recalled, correct), cuts)
        missed += [span for span, matched in recalled if not matched]
        false += [span for span, matched in correct if not matched]
    # What is left and still fits in time has the wrong label.
    return Tally.of_blocks(blocks, len(_pairs(missed, false)))


def _pairs(truth: list[Span], found: list[Span]) -> dict[int, int]:
    """The detection of each paired true event, by index, for as many as possible."""
    if not (truth and found):
        return {}
    order = sorted(range(len(found)), key=lambda index: found[index].start)
    starts, ends = [found[index].start for index in order], [found[index].end for index in order]
    reach = ONSET_COLLAR + TOUCHING
    windows = [
        range(bisect_left(starts, span.start - reach), bisect_right(starts, span.start + reach))
        for span in truth
    ]
    if (count := sum(map(len, windows))) > MOST_PAIRS:
        raise DetectionError(
            f"Too many events are piled on one another: {count:,} pairs of a true and a detected"
            f" one start within {ONSET_COLLAR:g} s, and at most {MOST_PAIRS:,} can be matched."
            " Remove repeated events, and check that the times are seconds and name their"
            " recordings."
        )
    fitting = []
    for span, window in zip(truth, windows, strict=True):
        slack = max(ONSET_COLLAR, LENGTH_SHARE * span.duration)
        near = [i for i in window if abs(starts[i] - span.start) <= ONSET_COLLAR]
        fitting.append([i for i in near if abs(ends[i] - span.end) <= slack])
    return {row: order[column] for row, column in _match(fitting, len(found))}


def _match(fitting: list[list[int]], detections: int) -> Iterable[tuple[int, int]]:
    """A largest matching: pairs of a true event and one of the detections that fit it."""
    # Usually each can simply take a free detection, which spares loading SciPy.
    owners: dict[int, int] = {}
    for row, choices in enumerate(fitting):
        if (free := next((i for i in choices if i not in owners), None)) is not None:
            owners[free] = row
    if len(owners) == sum(map(bool, fitting)):
        return zip(owners.values(), owners, strict=True)
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    count = len(fitting)
    rows = np.repeat(range(count), list(map(len, fitting)))
    columns = np.fromiter(chain.from_iterable(fitting), int)
    # As a flow, because `maximum_bipartite_matching` stalls on crowded events.
    source, sink = count + detections, count + detections + 1
    tails = np.concatenate([rows, np.full(count, source), np.arange(count, source)], dtype=np.int32)
    heads = np.concatenate([count + columns, range(count), [sink] * detections], dtype=np.int32)
    graph = csr_array((np.ones_like(tails), (tails, heads)), shape=(sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow[:count, count:source]
    return zip(*(flow > 0).nonzero(), strict=True)


def score_overlap(
    comparison: Comparison, threshold: float = DEFAULT_OVERLAP, *, cuts: Sequence[int] = ()
) -> Tally:
    judged = ((x, _judged(truth, found, threshold)) for x, truth, found in comparison.lanes())
    return Tally.of_blocks({label: _count(sides, cuts) for label, sides in judged})


def outcomes(lanes: Iterable[Lane], threshold: float) -> Iterator[list]:
    """The events behind `score_overlap`: start, end, label, whether true, kind and best overlap."""
    for label, truth, found in lanes:
        for side, error in zip(_judged(truth, found, threshold), (MISS, FALSE_ALARM), strict=True):
            for span, matched, overlap in side:
                start, end, best = (round(x, 3) for x in (span.start, span.end, overlap))
                yield [start, end, label, error == MISS, HIT if matched else error, best]


def _count(sides: Iterable[Sequence[tuple]], cuts: Sequence[int]) -> list[Counts]:
    """Counts for each block of time, from each event and whether it matched. Onsets place them."""
    blocks = [[0, 0, 0, 0] for _ in range(len(cuts) + 1)]
    for side, events in enumerate(sides):
        for span, matched, *_ in events:
            block = blocks[bisect_right(cuts, span.start)]
            block[side] += 1
            block[side + 2] += matched
    return [Counts(*block) for block in blocks]


def _judged(truth: list[Span], found: list[Span], threshold: float) -> Iterator[list[tuple]]:
    """Each side's spans, with whether they match and their best overlap."""
    # Both sides are sorted and disjoint, so one walk meets every pair that overlaps.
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
    for side in ((truth, true_best), (found, found_best)):
        yield [(span, best > threshold + _NOISE, best) for span, best in zip(*side, strict=True)]


def compare_lanes(lanes: Iterable[Lane]) -> tuple[list[ComparedLane], list[WrongTime]]:
    """Both sides of each lane, to draw, and their errors with the longest first."""
    compared, errors = [], []
    for label, truth, found in lanes:
        errors += (own := list(wrong_time(label, truth, found)))
        for events, kind in ((truth, MISS), (found, FALSE_ALARM)):
            wrong = sorted(x.span for x in own if x.kind == kind and not x.is_boundary)
            points = {span for span in events if not span.duration}.difference(wrong)
            right = sorted([*subtract_spans(events, wrong), *points])
            compared.append(ComparedLane(label, kind == MISS, right, wrong))
    return compared, sorted(errors, key=lambda error: (-round(error.span.duration, 3), error.span))


def wrong_time(label: str, truth: Sequence[Span], found: Sequence[Span]) -> Iterator[WrongTime]:
    """The time that is missed or falsely detected. Each side's spans are sorted and disjoint."""
    agreed = {time for span in intersect_spans(truth, found) for time in (span.start, span.end)}
    for kind, these, those in ((MISS, truth, found), (FALSE_ALARM, found, truth)):
        points = [x for x in these if not x.duration and last_begun(those, x.start).end < x.start]
        for span in (*subtract_spans(these, those), *points):
            is_short = round(span.duration, 6) <= LONGEST_BOUNDARY
            yield WrongTime(span, label, kind, is_short and bool({span.start, span.end} & agreed))
