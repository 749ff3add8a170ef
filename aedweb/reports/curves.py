"""Precision against recall, by deciding again from the stored scores at many thresholds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from detection.core.coverage import Coverage
from detection.core.events import Event
from detection.core.evidence import Evidence
from detection.core.rules import Rules
from detection.core.transcript import Transcript
from detection.metrics.comparison import Comparison
from detection.metrics.counts import Counts, Tally
from detection.metrics.segment import score_segments

THRESHOLDS = (0.02, *(step / 20 for step in range(1, 20)), 0.98)


class Sweep:
    """Segment counts at each threshold, pooled over the recordings that are added."""

    def __init__(self) -> None:
        self._tallies: dict[float, list[Tally]] = defaultdict(list)

    def add(
        self,
        evidence: Evidence,
        transcript: Transcript,
        rules: Rules,
        truth: list[Event],
        coverage: Coverage,
    ) -> None:
        from detection.interpret.decisions import detect

        for group in _independent_groups(rules, coverage.labels):
            involved = {*group, *(rules.exclusive if group & {*rules.exclusive} else ())}
            needed = replace(rules, labels={k: v for k, v in rules.labels.items() if k in involved})
            for threshold in THRESHOLDS:
                found = detect(
                    evidence,
                    needed.with_thresholds(dict.fromkeys(group, threshold)),
                    transcript,
                )
                comparison = Comparison(truth, found, coverage.only(group))
                self._tallies[threshold].append(score_segments(comparison))

    def to_json(self, labels: Iterable[str], as_scored: Tally) -> list[dict[str, Any]]:
        """A curve for each label with true events. `best` is set if it beats the rules in use."""
        pooled = {threshold: Tally.pool(self._tallies[threshold]) for threshold in THRESHOLDS}
        curves = []
        for label in labels:
            points = [_point(threshold, tally[label]) for threshold, tally in pooled.items()]
            if points[0]["recall"] is not None:
                best = _best(points)
                is_better = best["f1"] > (as_scored[label].f1 or 0)
                curves.append(
                    {"label": label, "points": points, "best": best if is_better else None}
                )
        return curves


def _independent_groups(rules: Rules, labels: Iterable[str]) -> Iterator[set[str]]:
    """Labels that compete for a frame move one at a time; the others can move together."""
    swept = set(labels) & set(rules.labels)
    if free := swept.difference(rules.exclusive):
        yield free
    yield from ({label} for label in swept - free)


def _point(threshold: float, counts: Counts) -> dict[str, Any]:
    ratios = {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
    return {"threshold": threshold, **ratios}


def _best(points: list[dict[str, Any]]) -> dict[str, Any]:
    """Of equally good thresholds, the middle one is the safest on other audio."""
    highest = max(point["f1"] for point in points)
    tied = [point for point in points if point["f1"] == highest]
    return tied[len(tied) // 2]
