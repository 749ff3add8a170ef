"""Scores over one-second segments, as in sed_eval: a label holds in each second it touches."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil, floor

from detection.core.events import Span
from detection.evaluation.comparison import Comparison
from detection.evaluation.counts import Counts, Tally


def seconds_touched(span: Span) -> tuple[int, int]:
    """The first and past-the-last segment. A point on a whole second lies in the one it starts."""
    first = floor(span.start)
    return first, max(ceil(span.end), first + 1)


def score_segments(comparison: Comparison, *, cuts: Sequence[int] = ()) -> Tally:
    """Works on runs of segments, so the cost follows the events and not the hours they span."""
    blocks = {}
    # By how much the number of missed and of false labels changes at each second.
    missed: dict[int, int] = defaultdict(int)
    false: dict[int, int] = defaultdict(int)
    for label in comparison.labels:
        truth, found = (side.spans.get(label, []) for side in (comparison.truth, comparison.found))
        rows = [[0, 0, 0] for _ in range(len(cuts) + 1)]
        for start, end, is_true, is_found in _runs(truth, found, cuts):
            row = rows[bisect_right(cuts, start)]
            row[0] += is_true * (end - start)
            row[1] += is_found * (end - start)
            if is_true and is_found:
                row[2] += end - start
            else:
                errors = missed if is_true else false
                errors[start] += 1
                errors[end] -= 1
        blocks[label] = [Counts(true, detected, hits, hits) for true, detected, hits in rows]
    return Tally.of_blocks(blocks, _substitutions(missed, false))


def _runs(
    truth: list[Span], found: list[Span], cuts: Sequence[int]
) -> Iterator[tuple[int, int, bool, bool]]:
    """Runs of segments in which either side holds, and which do. No run crosses a cut."""
    edges = [(cut, 0, 0) for cut in cuts]
    for side, spans in enumerate((truth, found)):
        for first, end in map(seconds_touched, spans):
            edges += (first, side, 1), (end, side, -1)
    depths, previous = [0, 0], 0
    for second, side, step in sorted(edges):
        if second > previous and (depths[0] or depths[1]):
            yield previous, second, depths[0] > 0, depths[1] > 0
        depths[side] += step
        previous = second


def _substitutions(missed: dict[int, int], false: dict[int, int]) -> int:
    """In each segment, as many as the fewer of its misses and its false alarms."""
    total = misses = false_alarms = previous = 0
    for second in sorted(missed.keys() | false.keys()):
        total += min(misses, false_alarms) * (second - previous)
        misses += missed.get(second, 0)
        false_alarms += false.get(second, 0)
        previous = second
    return total
