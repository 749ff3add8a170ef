"""Making one ground truth of several saves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from detection.core.coverage import Coverage
from detection.core.events import SPEECH, Event, Span, intersect_spans, total_seconds


class Layer(NamedTuple):
    coverage: Coverage
    events: list[Event]


def flatten(layers: Sequence[Layer]) -> list[Event]:
    """For each label and moment, the last layer that covers it decides."""
    if len(layers) == 1:
        return layers[0].events
    events: list[Event] = []
    seams: set[tuple[str, float]] = set()
    decided = deciding([layer.coverage for layer in layers])
    everything = sum_up(decided)
    for layer, own in zip(layers, decided, strict=True):
        left = Coverage.of({event.label for event in layer.events}) - (everything - own)
        events += left.clip(layer.events)
        seams |= {(label, span.end) for label, lane in own.lanes.items() for span in lane}
    return _rejoined(sorted(events), seams)


def sum_up(coverages: Iterable[Coverage]) -> Coverage:
    return reduce(or_, coverages, Coverage())


def deciding(coverages: Sequence[Coverage]) -> list[Coverage]:
    """What is left of each under those after it."""
    later, left = Coverage(), []
    for coverage in reversed(coverages):
        left.append(coverage - later)
        later |= coverage
    return left[::-1]


def _rejoined(events: list[Event], seams: set[tuple[str, float]]) -> list[Event]:
    """A sound that goes on where one stretch meets the next is one event."""
    joined: list[Event] = []
    ending: dict[tuple[float, str, str, str], int] = {}
    for event in events:
        kind = event.label, event.speaker, event.gender
        index = ending.pop((event.span.start, *kind), len(joined))
        if index < len(joined):
            joined[index] = replace(event, span=Span(joined[index].span.start, event.span.end))
        else:
            joined.append(event)
        if (event.label, event.span.end) in seams:
            ending[event.span.end, *kind] = index
    return joined


def same_voices(these: Iterable[Event], those: Iterable[Event]) -> dict[str, str]:
    """For each speaker of `these`, the one of `those` who holds most of their time, if any does."""
    others, matches = _turns(those), {}
    for name, turns in _turns(these).items():
        shared = Counter({x: total_seconds(intersect_spans(turns, others[x])) for x in others})
        for other, seconds in shared.most_common(1):
            if seconds * 2 > total_seconds(turns):
                matches[name] = other
    return matches


def renamed(events: Iterable[Event], names: Mapping[str, str]) -> list[Event]:
    return [replace(event, speaker=names.get(event.speaker, event.speaker)) for event in events]


def _turns(events: Iterable[Event]) -> dict[str, list[Span]]:
    turns = defaultdict(list)
    for event in events:
        if event.label == SPEECH and event.speaker:
            turns[event.speaker].append(event.span)
    return dict(turns)
