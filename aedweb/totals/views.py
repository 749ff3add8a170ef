"""The Totals page."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from aedweb.common.formatting import percent
from aedweb.recordings.models import Show
from aedweb.totals.tables import COLUMNS, MINUTES, SHARES, Totals
from detection.core.errors import DetectionError

# Twenty years of months, but only as many names as a chart can show.
PAGE_SIZES = {"month": 240, "year": 240}
PAGE_SIZE = 25
HEADINGS = {x: x.capitalize() for x in ("recordings", "plays", "minutes")}
HEADINGS |= {column: heading for column, (heading, _) in MINUTES.items()}
HEADINGS |= {share: f"{HEADINGS[column]}’s share" for share, column in SHARES.items()}


def totals(request: HttpRequest) -> HttpResponse:
    context = {"groupings": COLUMNS, "shows": Show.objects.values_list("pk", "name")}
    try:
        chosen = Totals(request.GET)
    except DetectionError as error:
        return render(request, "totals/totals.html", context | {"error": error}, status=400)
    pages = Paginator(chosen.groups(), PAGE_SIZES.get(chosen.grouping, PAGE_SIZE))
    page = pages.get_page(request.GET.get("page"))
    rows = [_listed(request, chosen, group) for group in page]
    by_sound = request.GET.copy()
    by_sound["by"] = "sound"
    context |= {
        "by": chosen.grouping,
        "page": page,
        "rows": rows,
        "headings": [HEADINGS[x] for x in chosen.columns if x in HEADINGS],
        "overall": _cells(chosen, chosen.overall()),
        "left_out": chosen.left_out(),
        "sounds": Totals(by_sound).rows(),
    }
    return render(request, "totals/totals.html", context)


def download(request: HttpRequest, format: str) -> Any:
    return Totals(request.GET).download(format)


def _cells(chosen: Totals, row: dict[str, Any]) -> list[str]:
    figures = ((x, row[x]) for x in chosen.columns if x in HEADINGS)
    return [percent(n, 1) if x in SHARES else f"{round(n, 1):,}" for x, n in figures]


def _listed(request: HttpRequest, chosen: Totals, group: dict[str, Any]) -> dict[str, Any]:
    """A row with its name, and where it leads: a period or a show opens as its recordings."""
    row, by = chosen.row(group), chosen.grouping
    name, query = row[by], dict(request.GET.lists(), by="recording", page=1)
    if by == "recording":
        name, url = row["title"], reverse("episodes:episode", args=[group["id"]])
    elif by == "person":
        url = reverse("people:person", args=[group["person"]])
    elif by == "sound":
        url = reverse("search:sounds", query=query | {"label": name})
    else:
        key = group["show_id" if by == "show" else by]
        url = reverse("totals:totals", query=query | {by: key}) if key else ""
        name = name if key else "No show" if by == "show" else "Undated"
    return group | row | {"name": name, "url": url, "cells": _cells(chosen, row)}
