"""Event precision and recall by overlap (Petridis et al., section 5.2).

Touching events of one label are joined first. An event then counts if one on the other side
overlaps it by more than the threshold, as intersection over union.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detection.core.events import Span
from detection.evaluation.comparison import Comparison
from detection.evaluation.counts import Tally, count_events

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
