"""The Totals page."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from aedweb.recordings.models import Show
from aedweb.totals.figures import COLUMNS, MINUTES, Row, Totals, as_download
from detection.core.errors import DetectionError

# Twenty years of months, but only as many names as a chart can show.
PAGE_SIZES = {"month": 240}
PAGE_SIZE = 25


def totals(request: HttpRequest) -> HttpResponse:
    context = {"groupings": COLUMNS, "shows": Show.objects.values_list("pk", "name")}
    try:
        chosen = Totals(request.GET)
    except DetectionError as error:
        return render(request, "totals/totals.html", context | {"error": error}, status=400)
    pages = Paginator(chosen.groups(), PAGE_SIZES.get(chosen.grouping, PAGE_SIZE))
    page = pages.get_page(request.GET.get("page"))
    rows = [(row := chosen.row(group)) | _heading(row, group) for group in page]
    columns = [column for column in chosen.columns if column in {"recordings", *MINUTES}]
    overall = chosen.overall()
    context |= {
        "by": chosen.grouping,
        "page": page,
        "rows": rows,
        "headings": [MINUTES[x][0] if x in MINUTES else x.capitalize() for x in columns],
        "lines": [(row, [_figure(row[x]) for x in columns]) for row in rows],
        "overall": [_figure(overall[x]) for x in columns],
        "left_out": chosen.left_out(),
    }
    return render(request, "totals/totals.html", context)


def download(request: HttpRequest, format: str) -> HttpResponseBase:
    if format not in ("csv", "xlsx"):
        raise Http404
    return as_download(Totals(request.GET), format)


def _figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def _heading(row: Row, group: Row) -> Row:
    """A row's name, and the page of its recording or person."""
    if "title" in row:
        return {"name": row["title"], "url": reverse("episodes:episode", args=[group["id"]])}
    if "person" in row:
        return {"name": row["person"], "url": reverse("people:person", args=[group["person"]])}
    return {"name": row["month"].capitalize() if "month" in row else row["show"] or "No show"}
