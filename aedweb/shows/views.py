"""The pages of shows."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, F, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from aedweb.analyses.actions import move_to_show
from aedweb.analyses.rebuild import mark_stale
from aedweb.common.forms import LineField, SharedForm, go_to, valid
from aedweb.feeds.actions import unsubscribe
from aedweb.feeds.models import Feed
from aedweb.library.picker import RecordingsField
from aedweb.recordings.languages import LANGUAGES
from aedweb.recordings.models import (
    SHOW_NAME_LENGTH,
    Recording,
    Show,
    newest_first,
    page_of_recordings,
)
from detection.core.transcript import BEST, QUICK, USUAL

PAGE_SIZE = 30
MOST_CHARTED = 200
NAMES_LENGTH = 500


class ShowForm(SharedForm):
    name = LineField(max_length=SHOW_NAME_LENGTH)
    language = forms.ChoiceField(
        choices=[("", "Detect it in each episode"), *LANGUAGES.items()],
        required=False,
        help_text="Choose one only if nothing else is spoken. It overrules the sound and the feed.",
    )
    quality = forms.ChoiceField(
        choices=[(QUICK, "Quick"), (USUAL, "Usual"), (BEST, "Best, and slowest")],
        required=False,
        help_text="A new language or quality changes existing words only with “Transcribe again”.",
    )
    transcribes = forms.ChoiceField(
        label="Transcribe",
        choices=[(Show.ALL, "All talk"), (Show.HOT_SPOTS, "Only the hot spots")],
        required=False,
        help_text="Search, passages and chapters need all talk.",
    )
    names = forms.CharField(
        required=False,
        max_length=NAMES_LENGTH,
        help_text="People and places that the transcripts should spell your way, between commas.",
    )

    def __init__(self, data: QueryDict | None, show: Show) -> None:
        self.show, self.stored = show, {field: getattr(show, field) for field in self.base_fields}
        seen = {f"old_{field}": value for field, value in self.stored.items()}
        super().__init__(data, initial=self.stored | seen)
        self.fields |= {x: forms.CharField(required=False, widget=forms.HiddenInput) for x in seen}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        others = Show.objects.exclude(pk=self.show.pk).values_list("name", flat=True)
        if name.casefold() in map(str.casefold, others):
            raise forms.ValidationError("There is a show of that name already.")
        return name

    @transaction.atomic
    def save(self) -> str:
        """Returns the address of the show's page."""
        changes = valid(self).changes_to(self.stored)
        for field, value in changes.items():
            setattr(self.show, field, value or getattr(Show(), field))
        self.show.save(update_fields=changes if self.show.pk else None)
        if "names" in changes and self.show.recordings.exists():
            mark_stale(self.show.recordings.all())
        return reverse("shows:show", args=[self.show.pk])


class MoveForm(forms.Form):
    """Without a `target`, the episodes leave their show."""

    recordings = RecordingsField(error_messages={"required": "Tick at least one episode."})
    target = forms.ModelChoiceField(Show.objects.all(), required=False)


class AddForm(MoveForm):
    recordings = RecordingsField("without-show")


def show_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return go_to(request, ShowForm(request.POST, Show()).save())
    shows = Show.objects.annotate(episodes=Count("recordings"), seconds=Sum("recordings__duration"))
    rows = [(show, LANGUAGES.get(show.language)) for show in shows.order_by("name")]
    context = {
        "shows": rows,
        "form": ShowForm(None, Show()),
        "feeds": Feed.objects.filter(show=None),
    }
    return render(request, "shows/list.html", context)


def show(request: HttpRequest, pk: int) -> HttpResponse:
    show = get_object_or_404(Show, pk=pk)
    if request.method == "POST":
        return go_to(request, ShowForm(request.POST, show).save())
    # The page asks again and again whether episodes have come in, or been analysed.
    counts = show.recordings.aggregate(all=Count("pk"), ids=Sum("pk"), analysed=Count("summary"))
    version = "{all}-{ids}-{analysed}".format(**counts)
    if request.headers.get("X-Seen") == version:
        return HttpResponse(status=204, headers={"Cache-Control": "no-store"})
    episodes = newest_first(show.recordings.all())
    ids = list(episodes.values_list("pk", flat=True))
    context = {
        "show": show,
        "version": version,
        "language": LANGUAGES.get(show.language),
        "form": ShowForm(None, show),
        "feeds": Feed.objects.filter(show=show),
        "page": page_of_recordings(ids, request.GET.get("page"), PAGE_SIZE, "summary"),
        "seconds": episodes.aggregate(seconds=Sum("duration", default=0.0))["seconds"],
        "chart": _chart(episodes),
        "most_charted": MOST_CHARTED,
        "other_shows": Show.objects.exclude(pk=pk),
        "adding": AddForm(),
    }
    return render(request, "shows/show.html", context)


def move(request: HttpRequest, pk: int) -> HttpResponse:
    """Move episodes into or out of the show, and return to its page."""
    get_object_or_404(Show, pk=pk)
    form = valid((AddForm if "adding" in request.POST else MoveForm)(request.POST))
    ids = list(form.cleaned_data["recordings"].values_list("pk", flat=True))
    episodes, target = Recording.objects.filter(pk__in=ids), form.cleaned_data["target"]
    with transaction.atomic():
        moved = move_to_show(episodes, target)
    messages.success(request, f"Moved {moved} episode{pluralize(moved)}.")
    return go_to(request, reverse("shows:show", args=[pk]))


@transaction.atomic
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    show, ended = get_object_or_404(Show, pk=pk), ""
    if feed := Feed.objects.filter(show=show).first():
        unsubscribe(feed)
        ended = ", and its feed is unsubscribed"
    move_to_show(show.recordings.all(), None)
    show.delete()
    messages.success(request, f"The show is deleted{ended}. Its episodes stay in the library.")
    return redirect("shows:list")


def _chart(episodes: QuerySet[Recording]) -> list[dict[str, Any]]:
    """The latest that are analysed, oldest first."""
    analysed = episodes.exclude(summary=None)[:MOST_CHARTED]
    rows = analysed.values("pk", "title", "date", "duration", totals=F("summary__totals"))
    return [row | {"url": reverse("episodes:episode", args=[row["pk"]])} for row in rows][::-1]
