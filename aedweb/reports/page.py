"""What a report's page and its HTML file show besides the sentences and the tables."""

from collections.abc import Iterator
from typing import Any

from aedweb.common.formatting import label_name
from aedweb.reports import summary
from aedweb.reports.models import Report
from aedweb.reports.snapshot import Snapshot, listed
from aedweb.reports.tables import tables
from detection.core.rules import Rules
from detection.evaluation.comparison import Json
from detection.evaluation.metrics import in_label_order
from detection.evaluation.wording import figure, interval

MOST_LABELS_DRAWN = 30
_KEYS = [f"{ratio}{part}" for ratio in ("recall", "precision", "f1") for part in ("", "_interval")]


def report_context(report: Report) -> dict[str, Any]:
    snapshot = report.snapshot
    parts = list(report.parts.defer("outcomes"))
    summaries = [part.summary for part in parts]
    charts = _chart_data(snapshot)
    covered, measured = report.results["labels"], set(snapshot.measured)
    return {
        "report": report,
        "results": report.results,
        "snapshot": snapshot,
        "parts": parts,
        "verdict": summary.verdict(snapshot),
        "label_verdicts": summary.label_verdicts(snapshot),
        "findings": list(summary.findings(snapshot)),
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
