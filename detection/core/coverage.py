"""What ground truth is complete for: for each label, the time in which it was annotated."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from detection.core.events import Event, Span, intersect_spans, merge_spans, subtract_spans

# Stands for a whole recording until its length is known; see `Coverage.cut`.
ALL_TIME = Span(0.0, math.inf)


@dataclass(frozen=True)
class Coverage:
    """`lanes` holds sorted, disjoint spans for each label; a label without any is left out."""

    lanes: Mapping[str, Sequence[Span]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        merged = {
            label: merge_spans(span for span in spans if span.duration > 0)
            for label, spans in self.lanes.items()
        }
        object.__setattr__(self, "lanes", {label: lane for label, lane in merged.items() if lane})

    @classmethod
    def of(cls, labels: Iterable[str], spans: Iterable[Span] = (ALL_TIME,)) -> "Coverage":
        """Each of the labels in each of the spans."""
        return cls(dict.fromkeys(labels, tuple(spans)))

    def __bool__(self) -> bool:
        return bool(self.lanes)

    def __or__(self, other: "Coverage") -> "Coverage":
        labels = {**self.lanes, **other.lanes}
        return Coverage({x: [*self.spans_of(x), *other.spans_of(x)] for x in labels})

    def __sub__(self, other: "Coverage") -> "Coverage":
        return Coverage({x: subtract_spans(self.lanes[x], other.spans_of(x)) for x in self.lanes})

    @property
    def labels(self) -> list[str]:
        return list(self.lanes)

    @property
    def spans(self) -> list[Span]:
        """The time in which any label is covered."""
        return merge_spans(span for lane in self.lanes.values() for span in lane)

    @property
    def stretches(self) -> list[tuple[Span, tuple[str, ...]]]:
        """For people to read: each span, with the labels that are covered for exactly that time."""
        labels = defaultdict(list)
        for label, lane in self.lanes.items():
            for span in lane:
                labels[span].append(label)
        return [(span, tuple(labels[span])) for span in sorted(labels)]

    def spans_of(self, label: str) -> list[Span]:
        return list(self.lanes.get(label, ()))

    def only(self, labels: Collection[str]) -> "Coverage":
        return Coverage({label: lane for label, lane in self.lanes.items() if label in labels})

    def within(self, spans: Sequence[Span]) -> "Coverage":
        return Coverage({label: intersect_spans(lane, spans) for label, lane in self.lanes.items()})

    def without(self, spans: Sequence[Span]) -> "Coverage":
        return self - Coverage.of(self.lanes, spans)

    def cut(self, duration: float) -> "Coverage":
        """The part that lies in audio of this length."""
        return self.within([Span(0.0, duration)])

    def clip(self, events: Iterable[Event]) -> Iterator[Event]:
        """The covered parts of the events; one that crosses an edge is cut there."""
        for event in events:
            lane, start, end = self.lanes.get(event.label, ()), event.span.start, event.span.end
            first = bisect_right(lane, start, key=lambda span: span.end)
            for span in lane[first : bisect_right(lane, end, key=lambda span: span.start)]:
                if span.start <= start and end <= span.end:
                    yield event
                elif span.start < end:
                    yield replace(event, span=Span(max(start, span.start), min(end, span.end)))

    def to_json(self) -> dict[str, list[list[float | None]]]:
        """JSON has no infinity, so an open end is null."""
        return {
            label: [[span.start, None if span.end == math.inf else span.end] for span in lane]
            for label, lane in self.lanes.items()
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Coverage":
        lanes = {
            label: [Span(start, math.inf if end is None else end) for start, end in lane]
            for label, lane in stored.items()
        }
        return cls(lanes)
