"""Both sides of one recording, cut down to what the truth covers, and the counts of matches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from detection.core.coverage import Coverage
from detection.core.events import LABELS, Event, Span, merge_spans

# Ends that were computed as start + duration miss the next start by rounding noise.
TOUCHING = 1e-6
RATIOS = ("precision", "recall", "f1", "f05")
Json = dict[str, Any]
# A label, with its true and its detected spans, each sorted and disjoint.
Lane = tuple[str, list[Span], list[Span]]


class Side:
    """One side's events. By label, `spans` holds them as written and `merged` joined."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.events, spans = list(events), defaultdict(list)
        for event in self.events:
            spans[event.label].append(event.span)
        self.spans = dict(spans)
        self.merged = {label: merge_spans(lane, gap=TOUCHING) for label, lane in spans.items()}


class Comparison:
    """`coverage` says what the truth is complete for; `None` means everything.

    An event that crosses the edge of its label's covered time is cut there. `marked` keeps the
    whole truth, since a sound that is not scored still shows that its time is not silence.
    Coverage without an end stops at the last event, or at a later `end`.
    """

    def __init__(
        self,
        truth: Iterable[Event],
        found: Iterable[Event],
        coverage: Coverage | None = None,
        end: float = 0.0,
    ) -> None:
        self.marked, found = list(truth), list(found)
        if coverage is None:
            coverage = Coverage.of({*LABELS, *(event.label for event in (*self.marked, *found))})
        self.truth, self.found = Side(coverage.clip(self.marked)), Side(coverage.clip(found))
        self.labels = list(self.truth.spans | self.found.spans)
        if any(span.end == inf for span in coverage.spans):
            lanes = (*self.truth.merged.values(), *self.found.merged.values())
            coverage = coverage.cut(max([end, *(lane[-1].end for lane in lanes)]))
        self.coverage, self.spans = coverage, coverage.spans

    def lanes(self) -> list[Lane]:
        truth, found = self.truth.merged, self.found.merged
        return [(label, truth.get(label, []), found.get(label, [])) for label in self.labels]


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def harmonic(precision: Any, recall: Any, beta: float) -> Any:
    """(1 + β²)PR / (β²P + R), of numbers or of arrays."""
    return (1 + beta**2) * precision * recall / (beta**2 * precision + recall)


def add_up(rows: Iterable[tuple[Any, ...]]) -> Iterable[Any]:
    """Column sums, to be unpacked into the rows' own type."""
    return map(sum, zip(*rows, strict=True))


class Counts(NamedTuple):
    """Of the `truth` items, `recalled` were found; of the `found` items, `correct` were true.

    The two differ only where one item may match several on the other side.
    """

    truth: int = 0
    found: int = 0
    recalled: int = 0
    correct: int = 0

    @property
    def precision(self) -> float | None:
        return ratio(self.correct, self.found)

    @property
    def recall(self) -> float | None:
        return ratio(self.recalled, self.truth)

    @property
    def f1(self) -> float | None:
        return self.f_measure(1.0)

    @property
    def f05(self) -> float | None:
        return self.f_measure(0.5)

    @property
    def errors(self) -> int:
        return self.truth - self.recalled + self.found - self.correct

    def f_measure(self, beta: float) -> float | None:
        """0 without a hit, and undefined only if both sides are empty."""
        if not (self.recalled and self.correct):
            return 0.0 if self.truth or self.found else None
        return harmonic(self.precision, self.recall, beta)

    def to_json(self, substitutions: int = 0) -> Json:
        ratios = {name: getattr(self, name) for name in RATIOS}
        error_rate = ratio(self.errors - substitutions, self.truth)
        return {**ratios, "error_rate": error_rate, **self._asdict()}


@dataclass(frozen=True)
class Tally:
    """Counts by label. A substitution is a miss and a false alarm that make one error.

    One recording's tally also has its counts in `blocks` of time, which intervals resample.
    """

    labels: Mapping[str, Counts]
    substitutions: int = 0
    blocks: Mapping[str, Sequence[Counts]] = field(default_factory=dict, compare=False)

    @classmethod
    def of_blocks(cls, blocks: Mapping[str, Sequence[Counts]], substitutions: int = 0) -> "Tally":
        totals = {label: Counts(*add_up(rows)) for label, rows in blocks.items()}
        return cls(totals, substitutions, blocks)

    def __getitem__(self, label: str) -> Counts:
        return self.labels.get(label, Counts())

    @classmethod
    def pool(cls, tallies: Iterable["Tally"]) -> "Tally":
        rows, substitutions = defaultdict(list), 0
        for tally in tallies:
            substitutions += tally.substitutions
            for label, counts in tally.labels.items():
                rows[label].append(counts)
        return cls({label: Counts(*add_up(rows[label])) for label in rows}, substitutions)

    @property
    def overall(self) -> Counts:
        return Counts(*add_up(self.labels.values()))

    def to_json(self, labels: Iterable[str]) -> Json:
        """Pooled figures, their average over labels, and those of each of `labels`."""
        figures = {label: self[label].to_json() for label in labels}
        overall = self.overall.to_json(self.substitutions) | {"substitutions": self.substitutions}
        return {"overall": overall, "average": _average(figures), "labels": figures}


def _average(figures: Mapping[str, Mapping[str, Any]]) -> Json:
    """The mean of each ratio over the labels that define it, and how many those are."""
    names, rows = (*RATIOS, "error_rate"), figures.values()
    defined = {name: [row[name] for row in rows if row[name] is not None] for name in names}
    means = {name: fmean(values) if values else None for name, values in defined.items()}
    return {**means, "label_counts": {name: len(values) for name, values in defined.items()}}
