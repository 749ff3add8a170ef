"""A recording's truth and detections as wrong time, from the events that a report stored."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aedweb.reports.models import ScoredRecording
from detection.core.events import Span, merge_spans, subtract_spans
from detection.evaluation.comparison import Json
from detection.evaluation.event_based import FALSE_ALARM, MISS, WrongTime, wrong_time
from detection.evaluation.metrics import in_label_order

STRIP_WIDTH = 1000
MOST_ERRORS_LISTED = 200
_KIND_NAMES = {MISS: "Miss", FALSE_ALARM: "False alarm"}


class ComparedLane(NamedTuple):
    """One side of one label. `wrong` is its errors' time, and `right` all the rest."""

    label: str
    is_truth: bool
    right: list[Span]
    wrong: list[Span]


def compare(outcomes: list[list]) -> tuple[list[ComparedLane], list[WrongTime]]:
    """The lanes, and the errors with the longest first."""
    spans = defaultdict(list)
    for start, end, label, is_truth, *_ in outcomes:
        spans[label, is_truth].append(Span(start, end))
    lanes, errors = [], []
    for label in in_label_order(label for label, _ in spans):
        own = list(wrong_time(label, spans[label, True], spans[label, False]))
        errors += own
        for is_truth, kind in ((True, MISS), (False, FALSE_ALARM)):
            events = spans[label, is_truth]
            wrong = sorted(x.span for x in own if x.kind == kind and not x.is_boundary)
            points = {span for span in events if not span.duration}.difference(wrong)
            right = sorted([*subtract_spans(events, wrong), *points])
            lanes.append(ComparedLane(label, is_truth, right, wrong))
    return lanes, sorted(errors, key=lambda error: (-round(error.span.duration, 3), error.span))


def to_json(part: ScoredRecording) -> Json:
    """For static/js/reports/listen.js."""

    def pairs(spans: list[Span]) -> list[list[float]]:
        return [[span.start, span.end] for span in spans]

    def system(lanes: list[ComparedLane], errors: list[WrongTime]) -> Json:
        return {
            "lanes": [[x.label, x.is_truth, pairs(x.right), pairs(x.wrong)] for x in lanes],
            "errors": [[x.span.start, x.span.end, x.label, x.kind, x.is_boundary] for x in errors],
        }

    systems = [None if rows is None else system(*compare(rows)) for rows in part.outcomes]
    return {"duration": _end(part), "spans": part.summary["truth"]["spans"], "systems": systems}


def still_timelines(names: list[str], part: ScoredRecording) -> Iterator[Json]:
    """For the HTML file, which has no audio: each detector's lanes and its longest errors."""
    end = _end(part)
    for name, outcomes in zip(names, part.outcomes, strict=True):
        if outcomes is None:
            continue
        lanes, found = compare(outcomes)
        errors = [(x.span, x.label, _KIND_NAMES[x.kind]) for x in found if not x.is_boundary]
        yield {
            "title": part.summary["title"],
            "detector": name,
            "ticks": [end * step / 4 for step in range(5)],
            "lanes": [(lane, _path(lane.right, end), _path(lane.wrong, end)) for lane in lanes],
            "error_count": len(errors),
            "boundary_count": len(found) - len(errors),
            "errors": errors[:MOST_ERRORS_LISTED],
        }


def _end(part: ScoredRecording) -> float:
    ends = [end for _, end in part.summary["truth"]["spans"]]
    return max(part.summary["duration"] or 0, *ends, 1)


def _path(spans: list[Span], duration: float) -> str:
    scale = STRIP_WIDTH / duration
    bars = merge_spans(
        Span(x.start * scale, max(x.end * scale, x.start * scale + 2)) for x in spans
    )
    return "".join(f"M{x.start:.1f} 2H{x.end:.1f}V16H{x.start:.1f}z" for x in bars)
