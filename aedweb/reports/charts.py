"""Coordinates for the report's SVG figures, which need no script and so print and travel."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from aedweb.reports.models import ScoredRecording
from detection.core.events import Span, merge_spans
from detection.metrics.evaluation import in_label_order
from detection.metrics.overlap import HIT
from detection.scoring.wording import KIND_NAMES, figure

Json = dict[str, Any]
PLOT_SIZE = 160
STRIP_WIDTH = 1000
MOST_ERRORS_LISTED = 200


def curve_charts(results: Json) -> Iterator[Json]:
    """For each label, a line for every detector that has one."""
    for label in results["labels"]:
        lines = [
            _line(number, detector, curve)
            for number, detector in enumerate(results["detectors"], start=1)
            for curve in detector["curves"]
            if curve["label"] == label
        ]
        if lines:
            yield {"label": label, "lines": lines}


def _line(number: int, detector: Json, curve: Json) -> Json:
    now = detector["figures"]["segment"]["labels"][curve["label"]]
    points = [_placed(point) for point in curve["points"] if point["precision"] is not None]
    return {
        "number": number,
        "detector": detector["name"],
        "points": points,
        "now": _placed(now),
        "best": curve["best"] and _placed(curve["best"]),
    }


def _placed(point: Json) -> Json:
    precision, recall, f1 = (figure(point[name]) for name in ("precision", "recall", "f1"))
    return {
        "x": f"{point['recall'] * PLOT_SIZE:.1f}",
        "y": f"{(1 - (point['precision'] or 0)) * PLOT_SIZE:.1f}",
        "threshold": point.get("threshold"),
        "f1": f1,
        "text": f"precision {precision}, recall {recall}, F1 {f1}",
    }


def still_timelines(results: Json, part: ScoredRecording) -> Iterator[Json]:
    """For each detector, a recording's lanes and its longest errors."""
    end = max(part.summary["duration"] or 0, part.summary["truth"]["spans"][-1][1], 1)
    for detector, rows in zip(results["detectors"], part.outcomes, strict=True):
        errors = [row for row in rows if row[4] != HIT]
        longest = sorted(errors, key=lambda row: row[0] - row[1])[:MOST_ERRORS_LISTED]
        yield {
            "title": part.summary["title"],
            "detector": detector["name"],
            "ticks": [end * step / 4 for step in range(5)],
            "lanes": list(_lanes(rows, end)),
            "error_count": len(errors),
            "errors": [(*row[:3], KIND_NAMES[row[4]], row[5]) for row in sorted(longest)],
        }


def _lanes(rows: list[list], duration: float) -> Iterator[Json]:
    spans: dict[tuple[str, bool], dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    scale = STRIP_WIDTH / duration
    for start, end, label, is_truth, kind, _ in rows:
        spans[label, is_truth][kind].append(
            Span(start * scale, max(end * scale, start * scale + 2))
        )
    for label in in_label_order(label for label, _ in spans):
        for is_truth in (True, False):
            shapes = [(kind, _path(bars)) for kind, bars in spans[label, is_truth].items()]
            yield {"label": label, "is_truth": is_truth, "shapes": shapes}


def _path(bars: list[Span]) -> str:
    return "".join(f"M{x.start:.1f} 2H{x.end:.1f}V16H{x.start:.1f}z" for x in merge_spans(bars))
