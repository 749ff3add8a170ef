"""The Totals page."""

from calendar import monthrange
from datetime import date
from io import BytesIO
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from aedweb.common.errors import error_response
from aedweb.recordings.models import Show
from aedweb.totals.figures import COLUMNS, DOWNLOADS, MINUTES, UNDATED, Totals
from detection.core.errors import DetectionError


class TotalsForm(forms.Form):
    """Checks the same choices for the page, the API and the command."""

    by = forms.ChoiceField(choices=[(key, key) for key in COLUMNS], required=False)
    show = forms.ModelChoiceField(
        Show.objects.all(),
        required=False,
        error_messages={"invalid_choice": "This show no longer exists."},
    )
    since = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    until = forms.DateField(required=False, input_formats=["%Y-%m-%d"])

    def totals(self) -> Totals:
        if not self.is_valid():
            field, errors = next(iter(self.errors.items()))
            raise DetectionError(f"{field}: {errors[0]}")
        chosen = Totals(**{field: value for field, value in self.cleaned_data.items() if value})
        if chosen.since and chosen.until and chosen.until < chosen.since:
            raise DetectionError("The last day must not come before the first.")
        return chosen


def totals_for(show: str, **choices: Any) -> Totals:
    """With the show by its name."""
    shows = [x for x in Show.objects.all() if x.name.casefold() == show.casefold()]
    if show and not shows:
        raise DetectionError(f"There is no show named “{show}”.")
    closest = max(shows, key=lambda x: x.name == show, default=None)
    return TotalsForm({"show": closest, **choices}).totals()


# Twenty years of months, but only as many names as a chart can show.
PAGE_SIZES = {"month": 240}
PAGE_SIZE = 25


@require_safe
def totals(request: HttpRequest) -> HttpResponse:
    context = {"groupings": COLUMNS, "shows": Show.objects.values_list("pk", "name")}
    try:
        chosen = TotalsForm(request.GET).totals()
    except DetectionError as error:
        return render(request, "totals/totals.html", context | {"error": error}, status=400)
    pages = Paginator(chosen.groups(), PAGE_SIZES.get(chosen.by, PAGE_SIZE))
    page = pages.get_page(request.GET.get("page"))
    rows = [chosen.row(group) | _heading(request, chosen, group) for group in page]
    columns = [column for column in chosen.columns if column not in {"title", "show", "date"}]
    columns = [column for column in columns if column != chosen.by]
    overall = chosen.overall()
    context |= {
        "by": chosen.by,
        "page": page,
        "rows": rows,
        "headings": [MINUTES[x][0] if x in MINUTES else x.capitalize() for x in columns],
        "lines": [(row, [_figure(row[x]) for x in columns]) for row in rows],
        "overall": [_figure(overall[x]) for x in columns],
        "left_out": chosen.left_out(),
    }
    return render(request, "totals/totals.html", context)


@require_safe
def download(request: HttpRequest, format: str) -> HttpResponseBase:
    if format not in DOWNLOADS:
        raise Http404
    try:
        return file_response(TotalsForm(request.GET).totals(), format)
    except DetectionError as error:
        return error_response(request, 400, str(error))


def file_response(chosen: Totals, format: str) -> FileResponse:
    content = BytesIO(DOWNLOADS[format](chosen))
    return FileResponse(content, as_attachment=True, filename=f"totals-by-{chosen.by}.{format}")


def _figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def _heading(request: HttpRequest, chosen: Totals, group: dict[str, Any]) -> dict[str, Any]:
    """A row's name, and where it leads: a month or a show opens as its recordings."""
    if chosen.by == "recording":
        return {"name": group["title"], "url": reverse("episodes:episode", args=[group["id"]])}
    if chosen.by == "person":
        url = reverse("people:person", args=[group["person"]])
        return {"name": group["person__name"], "url": url}
    if chosen.by == "show":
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
    return {"since": max(first, chosen.since or first), "until": min(last, chosen.until or last)}
