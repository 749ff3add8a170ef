"""Precision and recall over one-second segments at every threshold, as in sed_scores_eval.

A segment's score is the highest within it. Average precision is the sum, over the thresholds, of
the precision times the recall that is gained there.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from detection.core.events import Span, merge_spans
from detection.evaluation.counts import Counts
from detection.evaluation.curves import Curve, Steps, edges_of
from detection.evaluation.segment import seconds_touched


class RankedSegments(NamedTuple):
    true: Steps
    false: Steps

    @classmethod
    def pool(cls, parts: Iterable["RankedSegments"]) -> "RankedSegments":
        return cls(*map(Steps.pool, zip(*parts, strict=True)))

    @property
    def average_precision(self) -> float | None:
        if not (total := self.true.sizes.sum()):
            return None
        hits, false = (steps.at(self.true.levels) for steps in self)
        return float(hits / (hits + false) @ self.true.sizes / total)

    def counts(self, thresholds: Sequence[float]) -> list[Counts]:
        hits, false = (steps.at(np.array(thresholds)).astype(int).tolist() for steps in self)
        total = int(self.true.sizes.sum())
        return [Counts(total, a + b, a, a) for a, b in zip(hits, false, strict=True)]


def rank_segments(curve: Curve, truth: Sequence[Span]) -> RankedSegments:
    """Works on runs of segments, between the seconds at which either side changes."""
    true = edges_of(merge_spans(Span(*seconds_touched(span)) for span in truth))
    around = np.concatenate([np.floor(curve.edges), np.ceil(curve.edges)])
    seconds = np.union1d(around, true.clip(around.min(), around.max()))
    first = (curve.edges.searchsorted(seconds[:-1], "right") - 1).clip(0)
    last = (curve.edges.searchsorted(seconds[1:]) - 1).clip(max=len(curve.values) - 1)
    scores = np.maximum(np.maximum.reduceat(curve.values, first), curve.values[last])
    is_true = true.searchsorted(seconds[:-1], "right") % 2 == 1
    lengths = np.diff(seconds)
    return RankedSegments(*(Steps.net(scores[x], lengths[x]) for x in (is_true, ~is_true)))
