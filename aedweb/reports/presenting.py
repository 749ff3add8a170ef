"""What the report's templates are given."""

from typing import Any

from aedweb.reports import answer, details
from aedweb.reports.charts import chart_data
from aedweb.reports.models import Report
from aedweb.reports.snapshot import Snapshot, listed
from aedweb.reports.tables import tables


def report_context(report: Report) -> dict[str, Any]:
    snapshot = Snapshot(report.results)
    parts = list(report.parts.defer("outcomes"))
    summaries = [part.summary for part in parts]
    charts = chart_data(snapshot)
    covered, measured = report.results["labels"], set(snapshot.measured)
    return {
        "report": report,
        "results": report.results,
        "snapshot": snapshot,
        "parts": parts,
        "verdict": answer.verdict(snapshot),
        "label_verdicts": answer.label_verdicts(snapshot),
        "findings": list(answer.findings(snapshot)),
        "method": answer.method(snapshot, len(parts)),
        "absent": listed([label for label in snapshot.measured if label not in snapshot.labels]),
        "unknown": listed([label for label in covered if label not in measured]),
        "not_covered": listed(report.results["not_covered"]),
        "charts": charts,
        "curves": [(i, x["label"]) for i, x in enumerate(charts["labels"]) if any(x["curves"])],
        "tables": tables(snapshot),
        "matrices": list(details.confusion_matrices(snapshot)),
        "by_recording": details.by_recording(snapshot, summaries),
        "rule_sets": list(details.rule_sets(snapshot, summaries)),
    }


def list_row(report: Report) -> dict[str, Any]:
    """Only figures over the same labels and recordings stand side by side."""
    if not report.results:
        return {"report": report}
    snapshot = Snapshot(report.results)
    rows = [each["on_shared_labels"]["segment"] for each in snapshot.detectors]
    return {
        "report": report,
        "labels": listed(snapshot.shared_labels),
        "figures": list(zip(snapshot.names, rows, strict=True)),
    }
