"""The Totals page."""

from calendar import monthrange
from datetime import date
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from aedweb.recordings.models import Show
from aedweb.totals.figures import COLUMNS, MINUTES, UNDATED, Totals, as_download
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
    rows = [chosen.row(group) | _heading(request, chosen, group) for group in page]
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


def _heading(request: HttpRequest, chosen: Totals, group: dict[str, Any]) -> dict[str, Any]:
    """A row's name, and where it leads: a month or a show opens as its recordings."""
    if chosen.grouping == "recording":
        return {"name": group["title"], "url": reverse("episodes:episode", args=[group["id"]])}
    if chosen.grouping == "person":
        url = reverse("people:person", args=[group["person"]])
        return {"name": chosen.row(group)["person"], "url": url}
    if chosen.grouping == "show":
        name, narrower = group["show__name"] or "No show", {"show": group["show_id"]}
    else:
        name, narrower = group["month"] or UNDATED.capitalize(), _days_of(group["month"], chosen)
    if not all(narrower.values()):
        return {"name": name, "url": ""}
    query = {**request.GET.dict(), **narrower, "by": "recording", "page": 1}
    return {"name": name, "url": reverse("totals:totals", query=query)}


def _days_of(month: str | None, chosen: Totals) -> dict[str, Any]:
    if not month:
        return {"since": None}
    first = date.fromisoformat(f"{month}-01")
    last = first.replace(day=monthrange(first.year, first.month)[1])
    since, until = chosen.cleaned_data["since"] or first, chosen.cleaned_data["until"] or last
    return {"since": max(first, since), "until": min(last, until)}
