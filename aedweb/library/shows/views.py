from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from aedweb.common.forms import Conflict, go_to, refusal
from aedweb.library.shows import search
from aedweb.library.shows.forms import AddForm, MoveForm, ShowForm
from aedweb.library.shows.languages import LANGUAGES
from aedweb.library.shows.summaries import Summary, summaries
from aedweb.recordings.models import Show

PAGE_SIZE = 30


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
    episodes = summaries(show)
    context = {
        "show": show,
        "language": LANGUAGES.get(show.language),
        "form": form,
        "page": Paginator(episodes[::-1], PAGE_SIZE).get_page(request.GET.get("page")),
        "seconds": sum(episode.duration or 0 for episode in episodes),
        "chart": [_chart_point(episode) for episode in episodes if episode.totals],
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


@require_safe
def hot_spots(request: HttpRequest) -> HttpResponse:
    filters = search.Filters(request.GET)
    context: dict[str, Any] = {"filters": filters, "speakers": search.speakers()}
    if filters.is_valid():
        page = Paginator(search.ranking(filters), PAGE_SIZE).get_page(request.GET.get("page"))
        spots = [(spot, search.marked(spot.text, filters.terms)) for spot in page]
        context |= {"page": page, "spots": spots}
    return render(request, "shows/hot_spots.html", context)


def _chart_point(episode: Summary) -> dict[str, Any]:
    return {
        "title": episode.title,
        "url": reverse("episodes:episode", args=[episode.pk]),
        "duration": episode.duration,
        "totals": episode.totals,
    }
