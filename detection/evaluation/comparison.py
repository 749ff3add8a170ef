"""What is compared: both sides of one recording, cut down to what the truth covers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from math import inf

from detection.core.coverage import Coverage
from detection.core.events import LABELS, Event, Span, merge_spans

# Ends that were computed as start + duration miss the next start by rounding noise.
TOUCHING = 1e-6


class Side:
    """One side's events. By label, `spans` holds them as written and `merged` joined."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.events = list(events)
        spans = defaultdict(list)
        for event in self.events:
            spans[event.label].append(event.span)
        self.spans = dict(spans)
        self.merged = {label: merge_spans(lane, gap=TOUCHING) for label, lane in spans.items()}


class Comparison:
    """`coverage` says what the truth is complete for; `None` means everything.

    `labels` and `spans` narrow it. An event that crosses the edge of its label's covered time is
    cut there. `marked` keeps the whole truth, since a sound that is not scored still shows that
    its time is not silence. Coverage without an end stops at the last event, or at a later `end`.
    """

    def __init__(
        self,
        truth: Iterable[Event],
        found: Iterable[Event],
        coverage: Coverage | None = None,
        *,
        labels: Collection[str] | None = None,
        spans: Iterable[Span] | None = None,
        end: float = 0.0,
    ) -> None:
        self.marked, found = list(truth), list(found)
        if coverage is None:
            coverage = Coverage.of({*LABELS, *(event.label for event in (*self.marked, *found))})
        if labels is not None:
            coverage = coverage.only(labels)
        if spans is not None:
            coverage = coverage.within(list(spans))
        self.truth, self.found = Side(coverage.clip(self.marked)), Side(coverage.clip(found))
        self.labels = list(self.truth.spans | self.found.spans)
        is_open = any(span.end == inf for span in coverage.spans)
        self.coverage = coverage.cut(max(end, self._last_end())) if is_open else coverage
        self.spans = self.coverage.spans

    def lanes(self) -> Iterator[tuple[str, list[Span], list[Span]]]:
        """Each label that occurs, with its merged true and detected spans."""
        for label in self.labels:
            yield label, self.truth.merged.get(label, []), self.found.merged.get(label, [])

    def _last_end(self) -> float:
        lanes = (*self.truth.merged.values(), *self.found.merged.values())
        return max((lane[-1].end for lane in lanes), default=0.0)
