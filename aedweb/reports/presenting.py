"""What the report's templates are given."""

from typing import Any

from aedweb.reports import charts, tables
from aedweb.reports.models import Report
from detection.scoring.wording import PROTOCOLS, RATIO_NAMES

_SHORT_NAMES = {"precision": "P", "recall": "R", "f1": "F1", "error_rate": "ER"}


def report_context(report: Report) -> dict[str, Any]:
    results = report.results
    parts = list(report.parts.defer("outcomes"))
    summaries = [part.summary for part in parts]
    return {
        "report": report,
        "results": results,
        "parts": parts,
        "compares": len(results["detectors"]) > 1,
        "protocols": _protocols(results["detectors"][0]["figures"]),
        "headline": list(tables.headline(results)),
        "measures": tables.measures(results),
        "matrices": [tables.confusion_matrix(each) for each in results["detectors"]],
        "by_recording": tables.by_recording(results, summaries),
        "rule_sets": list(tables.rule_sets(results, summaries)),
        "charts": list(charts.curve_charts(results)),
    }


def _protocols(figures: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            **PROTOCOLS[key]._asdict(),
            "text": figures[key]["protocol"],
            "columns": [(_SHORT_NAMES[name], RATIO_NAMES[name]) for name in ratios],
        }
        for key, ratios in tables.HEADLINE_RATIOS.items()
    ]
