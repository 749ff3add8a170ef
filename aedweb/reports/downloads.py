"""A report as JSON, as CSV and as one HTML file."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from aedweb.reports.charts import still_timelines
from aedweb.reports.models import Report, ScoredRecording
from aedweb.reports.presenting import report_context
from detection.exports.spreadsheet import to_csv
from detection.metrics.overlap import HIT
from detection.scoring.wording import MEASURES, NOT_MEASURED, PROTOCOLS, RATIO_NAMES, UNDEFINED

Json = dict[str, Any]
STYLESHEETS = ("tokens", "base", "components", "reports")
_COUNTS = ("truth", "found", "recalled", "correct")
_COLUMNS = (
    *("detector", "recording", "metric", "label"),
    *(*RATIO_NAMES, "accuracy", *_COUNTS, "seconds", "protocol"),
)


def report_json(report: Report) -> Json:
    """The state of a report and, once it is done, all its figures and rules."""
    about = {
        "id": report.pk,
        "title": report.title,
        "created_at": report.created_at.isoformat(),
        "state": report.job.state,
        "error": report.job.error,
        "format_version": report.format_version,
        "overlap": report.overlap,
    }
    if not report.results:
        return about
    summaries = list(report.parts.values_list("summary", flat=True))
    return {**about, **report.results, "recordings": summaries}


def _json(report: Report) -> str:
    return json.dumps(report_json(report), ensure_ascii=False, indent=1)


def _figures_csv(report: Report) -> str:
    """Pooled rows first, with no recording; then each recording's own, if there are several."""
    summaries = (
        report.parts.values_list("summary", flat=True) if len(report.recording_ids) > 1 else []
    )
    rows: list[Json] = []
    for index, detector in enumerate(report.results["detectors"]):
        sources = [("", detector["figures"])]
        sources += [(each["title"], each["detectors"][index]["figures"]) for each in summaries]
        for title, figures in sources:
            owner = {"detector": detector["name"], "recording": title}
            unmeasured = [] if title else detector["not_measured"]
            rows += [owner | row for row in _figure_rows(figures, unmeasured)]
    rows += [{"metric": "warning", "protocol": text} for text in report.results["warnings"]]
    return to_csv([_COLUMNS, *([_csv_value(row, name) for name in _COLUMNS] for row in rows)])


def _figure_rows(figures: Json, unmeasured: list[str]) -> Iterator[Json]:
    for metric in PROTOCOLS:
        tally = figures[metric]
        named = [
            *tally["labels"].items(),
            *((label, dict.fromkeys(RATIO_NAMES, NOT_MEASURED)) for label in unmeasured),
            ("(pooled)", tally["overall"]),
            ("(class average)", tally["average"]),
        ]
        for label, row in named:
            yield {"metric": metric, "label": label, "protocol": tally["protocol"], **row}
    for metric, measure in MEASURES.items():
        row = figures[metric]
        missing = {measure.ratio: NOT_MEASURED} if row[measure.ratio] is None else {}
        yield {"metric": metric, **row, **missing}


def _csv_value(row: Json, column: str) -> object:
    value = row.get(column, "")
    if value is None:
        return UNDEFINED
    return round(value, 6) if isinstance(value, float) else value


def _errors_csv(report: Report) -> str:
    def rows() -> Iterator[tuple]:
        yield "detector", "recording", "onset", "offset", "event_label", "error", "best_overlap"
        for part in _each_part(report):
            for detector, outcomes in zip(report.results["detectors"], part.outcomes, strict=True):
                for start, end, label, _, kind, overlap in outcomes:
                    if kind != HIT:
                        yield detector["name"], str(part), start, end, label, kind, overlap

    return to_csv(rows())


def _html(report: Report) -> str:
    files = (Path(str(finders.find(f"css/{name}.css"))) for name in STYLESHEETS)
    context = report_context(report) | {
        "styles": "\n".join(file.read_text(encoding="utf-8") for file in files),
        "timelines": [
            x for part in _each_part(report) for x in still_timelines(report.results, part)
        ],
    }
    return render_to_string("reports/standalone.html", context)


def _each_part(report: Report) -> Iterator[ScoredRecording]:
    return report.parts.iterator(chunk_size=5)


class Download(NamedTuple):
    ending: str
    content_type: str
    write: Callable[[Report], str]


DOWNLOADS = {
    "html": Download(".html", "text/html; charset=utf-8", _html),
    "csv": Download(".csv", "text/csv; charset=utf-8", _figures_csv),
    "errors": Download(" errors.csv", "text/csv; charset=utf-8", _errors_csv),
    "json": Download(".json", "application/json", _json),
}
