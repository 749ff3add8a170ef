"""What a report's page and HTML file draw: charts, matrices, rules and timelines of errors."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from aedweb.common.formatting import label_name, strip_path
from aedweb.reports import summary
from aedweb.reports.models import Report, ScoredRecording
from aedweb.reports.summary import Snapshot, listed
from aedweb.reports.tables import tables
from detection.core.detector import Rules
from detection.core.events import Span
from detection.core.labels import in_label_order
from detection.evaluation import event_based
from detection.evaluation.comparison import Json
from detection.evaluation.event_based import ComparedLane, WrongTime
from detection.evaluation.wording import figure, interval

MOST_ERRORS_LISTED = 200
MOST_LABELS_DRAWN = 30
_KIND_NAMES = {event_based.MISS: "Miss", event_based.FALSE_ALARM: "False alarm"}
_KEYS = [f"{ratio}{part}" for ratio in ("recall", "precision", "f1") for part in ("", "_interval")]


def report_context(report: Report) -> dict[str, Any]:
    snapshot = report.snapshot
    parts = list(report.parts.defer("outcomes"))
    summaries = [part.summary for part in parts]
    charts = _chart_data(snapshot)
    findings = (" ".join(summary.findings(detector)) for detector in snapshot.detectors)
    covered, measured = report.results["labels"], set(snapshot.measured)
    return {
        "report": report,
        "results": report.results,
        "snapshot": snapshot,
        "parts": parts,
        "verdict": summary.verdict(snapshot),
        "label_verdicts": summary.label_verdicts(snapshot),
        "findings": list(zip(snapshot.names, findings, strict=True)),
        "method": summary.method(snapshot, len(parts)),
        "absent": listed([label for label in snapshot.measured if label not in snapshot.labels]),
        "unknown": listed([label for label in covered if label not in measured]),
        "not_covered": listed(report.results["not_covered"]),
        "charts": charts,
        "curves": [(i, x["label"]) for i, x in enumerate(charts["labels"]) if any(x["curves"])],
        "tables": tables(snapshot),
        "matrices": list(_confusion_matrices(snapshot)),
        "by_recording": _by_recording(snapshot, summaries),
        "rule_sets": list(_rule_sets(snapshot, summaries)),
    }


def _chart_data(snapshot: Snapshot) -> Json:
    """For static/js/reports/charts.js: each label's figures by segments, and its curves."""
    curves = [{x["label"]: x["points"] for x in each["curves"]} for each in snapshot.detectors]
    return {
        "systems": snapshot.names,
        "labels": [
            {
                "label": label,
                "name": label_name(label),
                "figures": [row and {x: row.get(x) for x in _KEYS} for row in snapshot.rows(label)],
                "curves": [each.get(label) for each in curves],
            }
            for label in snapshot.labels[:MOST_LABELS_DRAWN]
        ],
    }


def _confusion_matrices(snapshot: Snapshot) -> Iterator[Json]:
    """The last row and column, with the label `None`, are for nothing on that side."""
    for name, detector in zip(snapshot.names, snapshot.detectors, strict=True):
        if seconds := {(x["truth"], x["found"]): x["seconds"] for x in detector["confusion"]}:
            labels = [*in_label_order(label for pair in seconds for label in pair if label), None]
            rows = [(true, list(_confusions(seconds, true, labels))) for true in labels]
            yield {"detector": name, "labels": labels, "rows": rows}


def _confusions(seconds: dict, true: str | None, labels: list[str | None]) -> Iterator[Json]:
    times = {found: seconds.get((true, found), 0) for found in labels}
    for found, time in times.items():
        yield {
            "text": f"{time:,.1f}" if time >= 0.05 else "< 0.1" if time else "",
            "kind": "right" if true == found else "wrong",
            "share": time / sum(times.values()) if time and true else None,
        }


def _by_recording(snapshot: Snapshot, summaries: list[Json]) -> Iterator[tuple[Json, list]]:
    """Each recording, with each detector's name and segment F1: pooled, then by label."""
    for recording in summaries:
        rows = []
        for name, own in zip(snapshot.names, recording["detectors"], strict=True):
            tally = own and own["figures"]["segment"]
            found = [tally["overall"], *map(tally["labels"].get, snapshot.labels)] if tally else []
            rows.append((name, list(map(_f1, found))))
        yield recording, rows


def _f1(row: Json | None) -> tuple[str, str]:
    if not row or row["f1"] is None:
        return "–", ""
    return figure(row["f1"]), interval(row.get("f1_interval"))


def _rule_sets(snapshot: Snapshot, summaries: list[Json]) -> Iterator[Json]:
    """Each detector's distinct rules, with the recordings that they held for."""
    for index, detector in enumerate(snapshot.detectors):
        distinct: dict[str, Json] = {}
        for recording in summaries:
            if stored := (recording["detectors"][index] or {}).get("rules"):
                rules = Rules.from_json(stored)
                about = {"name": snapshot.names[index], "engine": detector["engine"]}
                empty = about | {"rules": rules, "rows": rules.labels.items(), "titles": []}
                distinct.setdefault(repr(rules), empty)["titles"].append(recording["title"])
        yield from distinct.values()


def wrong_time_of(outcomes: list[list]) -> tuple[list[ComparedLane], list[WrongTime]]:
    """From the events that a report stored: the lanes, and the errors with the longest first."""
    spans = defaultdict(list)
    for start, end, label, is_truth, *_ in outcomes:
        spans[label, is_truth].append(Span(start, end))
    labels = in_label_order(label for label, _ in spans)
    return event_based.compare_lanes((x, spans[x, True], spans[x, False]) for x in labels)


def outcomes_json(part: ScoredRecording) -> Json:
    """For static/js/reports/listen.js."""

    def pairs(spans: list[Span]) -> list[list[float]]:
        return [[span.start, span.end] for span in spans]

    def system(lanes: list[ComparedLane], errors: list[WrongTime]) -> Json:
        return {
            "lanes": [[x.label, x.is_truth, pairs(x.right), pairs(x.wrong)] for x in lanes],
            "errors": [[x.span.start, x.span.end, x.label, x.kind, x.is_boundary] for x in errors],
        }

    # A system that knows none of the truth's labels has no errors, but only for want of a score.
    systems = [
        system(*wrong_time_of(rows)) if own and own["figures"]["segment"]["labels"] else None
        for own, rows in zip(part.summary["detectors"], part.outcomes, strict=True)
    ]
    return {"duration": _end(part), "spans": part.summary["truth"]["spans"], "systems": systems}


def still_timelines(names: list[str], part: ScoredRecording) -> Iterator[Json]:
    """For the HTML file, which has no audio: each detector's lanes and its longest errors."""
    end = _end(part)
    for name, outcomes in zip(names, part.outcomes, strict=True):
        if outcomes is None:
            continue
        lanes, found = wrong_time_of(outcomes)
        errors = [(x.span, x.label, _KIND_NAMES[x.kind]) for x in found if not x.is_boundary]
        yield {
            "title": part.summary["title"],
            "detector": name,
            "ticks": [end * step / 4 for step in range(5)],
            "lanes": [(x, strip_path(x.right, end), strip_path(x.wrong, end)) for x in lanes],
            "error_count": len(errors),
            "boundary_count": len(found) - len(errors),
            "errors": errors[:MOST_ERRORS_LISTED],
        }


def _end(part: ScoredRecording) -> float:
    ends = [end for _, end in part.summary["truth"]["spans"]]
    return max(part.summary["duration"] or 0, *ends, 1)
