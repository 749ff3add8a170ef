"""The time in which a label is missed or falsely detected: what a person wants to listen to."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detection.core.events import Span, intersect_spans, subtract_spans
from detection.evaluation.overlap import FALSE_ALARM, MISS

# Up to this long, beside time on which both sides agree, they differ only on where an edge lies.
LONGEST_BOUNDARY = 1.0


class WrongTime(NamedTuple):
    span: Span
    label: str
    kind: str
    is_boundary: bool


def wrong_time(label: str, truth: Sequence[Span], found: Sequence[Span]) -> Iterator[WrongTime]:
    """Each side's spans must be sorted and disjoint."""
    agreed = {time for span in intersect_spans(truth, found) for time in (span.start, span.end)}
    for kind, these, those in ((MISS, truth, found), (FALSE_ALARM, found, truth)):
        points = [span for span in these if not span.duration and not _holds(those, span.start)]
        for span in (*subtract_spans(these, those), *points):
            beside = span.start in agreed or span.end in agreed
            yield WrongTime(
                span, label, kind, beside and round(span.duration, 6) <= LONGEST_BOUNDARY
            )


def _holds(spans: Sequence[Span], time: float) -> bool:
    index = bisect_right(spans, time, key=lambda span: span.start)
    return index > 0 and time <= spans[index - 1].end
