"""The files that a report can be downloaded as."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from aedweb.reports.listening import still_timelines
from aedweb.reports.models import Report
from aedweb.reports.presenting import report_context
from aedweb.reports.spreadsheets import errors_csv, figures_csv, wrong_time_csv
from aedweb.reports.typesetting import to_latex, to_markdown

Json = dict[str, Any]
STYLESHEETS = ("tokens", "base", "controls", "components", "reports")
# In the order in which they import each other.
MODULES = ("plot", "reports/figures", "reports/charts")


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


def _html(report: Report) -> str:
    """Plotly and our modules go inside, so that the file works with no server or network."""
    context = report_context(report)
    names = context["snapshot"].names
    modules = "\n".join(_static(f"js/{name}.js") for name in MODULES)
    context |= {
        "standalone": True,
        "styles": "\n".join(_static(f"css/{name}.css") for name in STYLESHEETS),
        "plotly": _static("plotly/plotly.min.js"),
        "modules": re.sub(r"(?m)^import .*;$", "", modules),
        "timelines": [x for part in report.parts.iterator(5) for x in still_timelines(names, part)],
    }
    return render_to_string("reports/standalone.html", context)


def _static(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


class Download(NamedTuple):
    ending: str
    content_type: str
    write: Callable[[Report], str]


DOWNLOADS = {
    "html": Download(".html", "text/html; charset=utf-8", _html),
    "csv": Download(".csv", "text/csv; charset=utf-8", figures_csv),
    "errors": Download(" errors.csv", "text/csv; charset=utf-8", errors_csv),
    "wrong-time": Download(" wrong time.csv", "text/csv; charset=utf-8", wrong_time_csv),
    "json": Download(".json", "application/json", _json),
    "latex": Download(".tex", "application/x-tex; charset=utf-8", to_latex),
    "markdown": Download(".md", "text/markdown; charset=utf-8", to_markdown),
}
