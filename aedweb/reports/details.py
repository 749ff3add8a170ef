"""What the lower half of a report shows: confusions, single recordings and rules."""

from collections.abc import Iterator
from typing import Any

from aedweb.reports.snapshot import Snapshot
from detection.core.rules import Rules
from detection.evaluation.evaluation import in_label_order
from detection.scoring.wording import figure, interval

Json = dict[str, Any]


def confusion_matrices(snapshot: Snapshot) -> Iterator[Json]:
    """The last row and column, with the label `None`, are for nothing on that side."""
    for name, detector in zip(snapshot.names, snapshot.detectors, strict=True):
        if seconds := {(x["truth"], x["found"]): x["seconds"] for x in detector["confusion"]}:
            labels = [*in_label_order(label for pair in seconds for label in pair if label), None]
            rows = [(true, list(_confusions(seconds, true, labels))) for true in labels]
            yield {"detector": name, "labels": labels, "rows": rows}


def _confusions(seconds: dict, true: str | None, labels: list[str | None]) -> Iterator[Json]:
    total = sum(seconds.get((true, found), 0) for found in labels)
    for found in labels:
        time = seconds.get((true, found), 0)
        yield {
            "text": f"{time:,.1f}" if time >= 0.05 else "< 0.1" if time else "",
            "kind": "right" if true == found else "wrong",
            "share": time / total if time and true else None,
        }


def by_recording(snapshot: Snapshot, summaries: list[Json]) -> Iterator[tuple[Json, list]]:
    """Each recording, with each detector's name and segment F1: pooled, then by label."""
    for summary in summaries:
        rows = []
        for name, own in zip(snapshot.names, summary["detectors"], strict=True):
            tally = own and own["figures"]["segment"]
            found = [tally["overall"], *map(tally["labels"].get, snapshot.labels)] if tally else []
            rows.append((name, list(map(_f1, found))))
        yield summary, rows


def _f1(row: Json | None) -> tuple[str, str]:
    if not row or row["f1"] is None:
        return "–", ""
    return figure(row["f1"]), interval(row.get("f1_interval"))


def rule_sets(snapshot: Snapshot, summaries: list[Json]) -> Iterator[Json]:
    """Each detector's distinct rules, with the recordings that they held for."""
    for index, detector in enumerate(snapshot.detectors):
        distinct: dict[str, Json] = {}
        for summary in summaries:
            if stored := (summary["detectors"][index] or {}).get("rules"):
                rules = Rules.from_json(stored)
                about = {"name": snapshot.names[index], "engine": detector["engine"]}
                empty = about | {"rules": rules, "rows": rules.labels.items(), "titles": []}
                distinct.setdefault(repr(rules), empty)["titles"].append(summary["title"])
        yield from distinct.values()
