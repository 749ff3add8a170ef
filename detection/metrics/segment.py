"""Scores over one-second segments, as in sed_eval: a label holds in each second it touches."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil, floor

from detection.core.events import Span
from detection.metrics.comparison import Comparison
from detection.metrics.counts import Counts, Tally


def score_segments(comparison: Comparison) -> Tally:
    """Works on runs of segments, so the cost follows the events and not the hours they span."""
    counts = {}
    # By how much the number of missed and of false labels changes at each second.
    missed: dict[int, int] = defaultdict(int)
    false: dict[int, int] = defaultdict(int)
    for label, truth, found in comparison.lanes():
        true_seconds = found_seconds = hits = 0
        for start, end, is_true, is_found in _runs(truth, found):
            true_seconds += is_true * (end - start)
            found_seconds += is_found * (end - start)
            if is_true and is_found:
                hits += end - start
            else:
                errors = missed if is_true else false
                errors[start] += 1
                errors[end] -= 1
        counts[label] = Counts(true_seconds, found_seconds, hits, hits)
    return Tally(counts, _substitutions(missed, false))


def _runs(truth: list[Span], found: list[Span]) -> Iterator[tuple[int, int, bool, bool]]:
    """Runs of segments in which either side holds, and which do."""
    edges = [
        edge
        for side, spans in enumerate((truth, found))
        for span in spans
        for edge in ((floor(span.start), side, 1), (ceil(span.end), side, -1))
    ]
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
