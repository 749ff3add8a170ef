from typing import Any

from django.contrib import messages
from django.db.models import Count, F, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from aedweb.common.forms import Conflict, go_to, refusal
from aedweb.library.order import newest_first, page_of_recordings
from aedweb.library.shows.forms import AddForm, MoveForm, ShowForm
from aedweb.library.shows.languages import LANGUAGES
from aedweb.recordings.models import Recording, Show

PAGE_SIZE = 30
MOST_CHARTED = 200


@require_http_methods(["GET", "HEAD", "POST"])
def show_list(request: HttpRequest) -> HttpResponse:
    form = ShowForm(request.POST if request.method == "POST" else None, Show())
    if form.is_bound:
        return _save(request, form)
    shows = Show.objects.annotate(episodes=Count("recordings"), seconds=Sum("recordings__duration"))
    rows = [(show, LANGUAGES.get(show.language)) for show in shows.order_by("name")]
    return render(request, "shows/list.html", {"shows": rows, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def show(request: HttpRequest, pk: int) -> HttpResponse:
    show = get_object_or_404(Show, pk=pk)
    form = ShowForm(request.POST if request.method == "POST" else None, show)
    if form.is_bound:
        return _save(request, form)
    episodes = newest_first(show.recordings.all())
    ids = list(episodes.values_list("pk", flat=True))
    context = {
        "show": show,
        "language": LANGUAGES.get(show.language),
        "form": form,
        "page": page_of_recordings(ids, request.GET.get("page"), PAGE_SIZE, "summary"),
        "seconds": episodes.aggregate(seconds=Sum("duration", default=0.0))["seconds"],
        "chart": _chart(episodes),
        "most_charted": MOST_CHARTED,
        "other_shows": Show.objects.exclude(pk=pk),
        "adding": AddForm(),
    }
    return render(request, "shows/show.html", context)


def _save(request: HttpRequest, form: ShowForm) -> HttpResponse:
    if not form.is_valid():
        return refusal(request, form)
    try:
        return go_to(request, reverse("shows:show", args=[form.save().pk]))
    except Conflict as conflict:
        return conflict.response(request)


@require_POST
def move(request: HttpRequest, pk: int) -> HttpResponse:
    """Move episodes into or out of the show, and return to its page."""
    get_object_or_404(Show, pk=pk)
    form = (AddForm if "adding" in request.POST else MoveForm)(request.POST)
    if not form.is_valid():
        return refusal(request, form)
    moved = form.cleaned_data["recordings"].update(show=form.cleaned_data["target"])
    messages.success(request, f"Moved {moved} episode{pluralize(moved)}.")
    return go_to(request, reverse("shows:show", args=[pk]))


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Show, pk=pk).delete()
    messages.success(request, "The show is deleted. Its episodes stay in the library.")
    return redirect("shows:list")


def _chart(episodes: QuerySet[Recording]) -> list[dict[str, Any]]:
    """The latest that are analysed, oldest first."""
    analysed = episodes.exclude(summary=None)[:MOST_CHARTED]
    rows = analysed.values("pk", "title", "date", "duration", totals=F("summary__totals"))
    return [row | {"url": reverse("episodes:episode", args=[row["pk"]])} for row in rows][::-1]
