"""What is compared: both sides of one recording, cut down to what the truth covers."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from detection.core.events import Event, Span, merge_spans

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
    """`labels` and `spans` say what the truth is complete for; `None` means everything.

    An event that crosses the edge of a covered span is cut there. `marked` keeps the whole
    truth, since a sound that is not scored still shows that its time is not silence.
    """

    def __init__(
        self,
        truth: Iterable[Event],
        found: Iterable[Event],
        *,
        labels: Collection[str] | None = None,
        spans: Iterable[Span] | None = None,
    ) -> None:
        covered = None if spans is None else merge_spans(spans)
        self._covered_labels = labels
        self.marked = list(truth)
        self.truth = Side(self._keep(self.marked, covered))
        self.found = Side(self._keep(found, covered))
        self.labels = list(self.truth.spans | self.found.spans)
        self.spans = [Span(0.0, self._last_end())] if covered is None else covered

    def covers(self, label: str) -> bool:
        return self._covered_labels is None or label in self._covered_labels

    def lanes(self) -> Iterator[tuple[str, list[Span], list[Span]]]:
        """Each label that occurs, with its merged true and detected spans."""
        for label in self.labels:
            yield label, self.truth.merged.get(label, []), self.found.merged.get(label, [])

    def _keep(self, events: Iterable[Event], covered: list[Span] | None) -> Iterable[Event]:
        kept = (event for event in events if self.covers(event.label))
        return kept if covered is None else clip_events(kept, covered)

    def _last_end(self) -> float:
        lanes = (*self.truth.merged.values(), *self.found.merged.values())
        return max((lane[-1].end for lane in lanes), default=0.0)


def clip_events(events: Iterable[Event], spans: list[Span]) -> Iterator[Event]:
    """The parts of the events that lie within sorted, disjoint spans."""
    ends = [span.end for span in spans]
    for event in events:
        start, end = event.span.start, event.span.end
        for index in range(bisect_right(ends, start), len(spans)):
            span = spans[index]
            if span.start <= start and end <= span.end:
                yield event
            elif span.start < end:
                yield replace(event, span=Span(max(start, span.start), min(end, span.end)))
            else:
                break
