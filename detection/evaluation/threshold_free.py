"""The scores that need no threshold, for one recording and pooled over many."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from detection.core.events import Span, merge_spans, total_seconds
from detection.evaluation.comparison import Comparison
from detection.evaluation.counts import Counts, add_up
from detection.evaluation.curves import Curve, Steps, edges_of
from detection.evaluation.metrics import in_label_order
from detection.evaluation.psds import SCENARIOS, Detections, Operating, Totals, psds
from detection.evaluation.segment_based import seconds_touched

# Precision and recall over one-second segments at every threshold, as in sed_scores_eval.
#
# A segment's score is the highest within it. Average precision is the sum, over the thresholds, of
# the precision times the recall that is gained there.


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


# Cross-triggers are counted for each pair of labels.
MOST_PSDS_LABELS = 50
THRESHOLDS = (0.02, *(step / 20 for step in range(1, 20)), 0.98)
PROTOCOL = (
    "Over all thresholds on the scores. Average precision counts one-second segments. PSDS 1 asks"
    " that detections and true events overlap by 70%; PSDS 2 asks 10%, and penalises detections"
    " on another label. Both count up to 100 false detections an hour, and subtract the standard"
    " deviation over labels."
)


class Ranked(NamedTuple):
    """One label in one recording."""

    segments: RankedSegments
    totals: Totals
    operating: dict[str, Operating]


def rank(comparison: Comparison, curves: Mapping[str, Curve]) -> dict[str, Ranked]:
    """For each covered label that has a curve."""
    labels = [label for label in comparison.coverage.labels if label in curves]
    lanes = {x: [s for s in comparison.truth.merged.get(x, ()) if s.duration] for x in labels}
    truth = {label: edges_of(lane) for label, lane in lanes.items() if lane}
    ranked = {}
    for label in labels:
        spans = comparison.coverage.spans_of(label)
        curve = curves[label].within(spans)
        operating = {}
        if len(labels) <= MOST_PSDS_LABELS:
            detections = Detections(curve)
            operating = {name: detections.judge(label, truth, x) for name, x in SCENARIOS.items()}
        ranked[label] = Ranked(
            rank_segments(curve, comparison.truth.spans.get(label, [])),
            Totals(len(lanes[label]), total_seconds(lanes[label]), total_seconds(spans)),
            operating,
        )
    return ranked


class Ranking:
    """One system's recordings, pooled. Labels without true events have no figure."""

    def __init__(self, recordings: Iterable[Mapping[str, Ranked]]) -> None:
        self._parts = defaultdict(list)
        for recording in recordings:
            for label, ranked in recording.items():
                self._parts[label].append(ranked)
        pooled = {
            label: RankedSegments.pool(part.segments for part in self._parts[label])
            for label in in_label_order(self._parts)
        }
        self.segments = {label: each for label, each in pooled.items() if len(each.true.levels)}

    def to_json(self, only: Collection[str] | None = None) -> dict[str, Any] | None:
        labels = [label for label in self.segments if only is None or label in only]
        if not labels:
            return None
        precisions = {label: self.segments[label].average_precision or 0.0 for label in labels}
        return {
            "protocol": PROTOCOL,
            **{name: self._psds(name, labels) for name in SCENARIOS},
            "mean_average_precision": fmean(precisions.values()),
            "labels": {label: {"average_precision": value} for label, value in precisions.items()},
        }

    def curves(self) -> list[dict[str, Any]]:
        """Precision and recall at `THRESHOLDS`, and at every twentieth of the recall."""
        return [{"label": x, "points": _points(ranked)} for x, ranked in self.segments.items()]

    def _psds(self, name: str, labels: list[str]) -> float | None:
        if not all(part.operating for label in labels for part in self._parts[label]):
            return None
        totals = {x: Totals(*add_up(part.totals for part in self._parts[x])) for x in labels}
        totals = {label: total for label, total in totals.items() if total.events}
        parts = {x: [part.operating[name] for part in self._parts[x]] for x in totals}
        return psds(parts, totals, SCENARIOS[name]) if totals else None


def _points(ranked: RankedSegments) -> list[dict[str, Any]]:
    levels, sizes = ranked.true
    steps = sizes.cumsum().searchsorted(np.arange(1, 21) * sizes.sum() / 20)
    thresholds = sorted({*THRESHOLDS, *levels[steps.clip(max=len(levels) - 1)].tolist()})
    return [
        {"threshold": threshold, "precision": x.precision, "recall": x.recall, "f1": x.f1}
        for threshold, x in zip(thresholds, ranked.counts(thresholds), strict=True)
    ]
