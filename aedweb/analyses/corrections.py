"""Replays people's corrections over whatever a detector found."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from aedweb.analyses.models import Correction
from detection.core.events import SILENCE, SPEECH, Event, Span, subtract_spans

# Another analysis puts a corrected event's edges a little differently, by up to a frame of the
# coarsest engine. What then sticks out is the same event, not a new one.
SLIVER_SECONDS = 1.0


def apply_corrections(detected: Sequence[Event], corrections: Iterable[Correction]) -> list[Event]:
    lanes: dict[str, list[Event]] = defaultdict(list)
    for event in sorted(detected, key=lambda event: event.span.start):
        lanes[event.label].append(event)
    turns = list(lanes[SPEECH])
    for correction in corrections:
        if removed := correction.removed:
            _replace(lanes[removed["label"]], _span_of(removed), [])
        if added := correction.added:
            span = _span_of(added)
            speaker = main_speaker(turns, Span(*added["voice"])) if added["voice"] else ""
            event = Event(span, added["label"], speaker=speaker, gender=added["gender"])
            _replace(lanes[SILENCE], span, [])
            _replace(lanes[event.label], span, [event])
    events = [event for lane in lanes.values() for event in lane]
    return sorted(events, key=lambda event: (event.span.start, event.span.end, event.label))


def main_speaker(turns: Sequence[Event], span: Span) -> str:
    """Who talks most during the span. `turns` are sorted and do not overlap."""
    talked: dict[str, float] = defaultdict(float)
    for turn in turns[_touching(turns, span)]:
        talked[turn.speaker] += turn.span.overlap(span)
    return max(talked, key=talked.__getitem__, default="")


def _span_of(stored: dict[str, Any]) -> Span:
    return Span(stored["start"], stored["end"])


def _touching(lane: Sequence[Event], span: Span) -> slice:
    first = bisect_right(lane, span.start, key=lambda event: event.span.end)
    return slice(first, bisect_left(lane, span.end, key=lambda event: event.span.start))


def _replace(lane: list[Event], span: Span, events: list[Event]) -> None:
    touched = _touching(lane, span)
    rests = [rest for event in lane[touched] for rest in _outside(event, span)]
    lane[touched] = sorted([*rests, *events])


def _outside(event: Event, span: Span) -> list[Event]:
    mostly_inside = event.span.overlap(span) > event.span.duration / 2
    return [
        replace(event, span=rest)
        for rest in subtract_spans([event.span], [span])
        if rest.duration > SLIVER_SECONDS or not mostly_inside
    ]
