"""The pages of shows, and a show's settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, F, QuerySet, Sum
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from aedweb.analyses.actions import move_to_show
from aedweb.analyses.rebuild import mark_stale
from aedweb.clips.models import SHAPE_CHOICES, ShowStyle, Video, stored_artwork, style_of
from aedweb.clips.views import gallery
from aedweb.common.forms import LineField, SharedForm, go_to, plain_text, valid
from aedweb.common.throttle import Check, throttle
from aedweb.feeds.actions import unsubscribe
from aedweb.feeds.models import Feed
from aedweb.library.picker import RecordingsField
from aedweb.recordings import models
from aedweb.recordings.models import Recording, Show, find_show, newest_first, page_of_recordings
from aedweb.recordings.transcripts import LANGUAGES
from detection.core.transcript import BEST, QUICK, USUAL
from detection.video.clip import MAX_ARTWORK_BYTES

NAMES_LENGTH = 500
MOST_TOP_CLIPS = 10
PAGE_SIZE = 30
MOST_CHARTED = 200


class NameForm(forms.Form):
    name = LineField(max_length=models.SHOW_NAME_LENGTH)
    show: Show | None = None

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if find_show(name) not in (None, self.show):
            raise forms.ValidationError("There is a show of that name already.")
        return name


class LookForm(forms.Form):
    background = accent = forms.RegexField(
        r"^#[0-9a-fA-F]{6}\Z",
        widget=forms.ColorInput,
        error_messages={"invalid": "A colour looks like #1a2b3c."},
    )
    shape = forms.ChoiceField(choices=SHAPE_CHOICES, label="Usual shape")
    artwork = forms.FileField(
        required=False,
        help_text="JPEG, PNG, WebP or GIF, best square, up to 10 MB.",
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif"}),
    )
    remove_artwork = forms.BooleanField(required=False, label="Remove the artwork")

    def new_artwork(self) -> dict[str, Any]:
        """The fields of `ShowStyle` that it changes, if any."""
        file = self.cleaned_data["artwork"]
        if not file and not self.cleaned_data["remove_artwork"]:
            return {}
        artwork = stored_artwork(file.read(MAX_ARTWORK_BYTES + 1)) if file else b""
        return {"artwork": artwork, "artwork_was_uploaded": True}


class SettingsForm(NameForm, LookForm, SharedForm):
    language = forms.ChoiceField(
        choices=[("", "Detect it in each episode"), *LANGUAGES.items()],
        required=False,
        help_text="Choose one only if nothing else is spoken. It overrules the sound and the feed.",
    )
    quality = forms.ChoiceField(
        choices=[(QUICK, "Quick"), (USUAL, "Usual"), (BEST, "Best, and slowest")],
        help_text="A new language or quality changes existing words only with “Transcribe again”.",
    )
    transcribes = forms.ChoiceField(
        label="Talk to transcribe",
        choices=[(Show.ALL, "All talk"), (Show.HOT_SPOTS, "Only the hot spots")],
        help_text="Search, passages and chapters need all talk.",
    )
    names = forms.CharField(
        required=False,
        max_length=NAMES_LENGTH,
        help_text="People and places that the transcripts should spell your way, between commas.",
    )
    top_clips = forms.TypedChoiceField(
        coerce=int,
        choices=[(n, f"The best {n}" if n else "None") for n in range(MOST_TOP_CLIPS + 1)],
        label="Videos of each new episode",
        help_text="Of its hot spots and passages, rendered once the episode is transcribed.",
    )

    def __init__(self, show: Show, data: QueryDict | None = None) -> None:
        self.show, self.style = show, style_of(show)
        self.of_style = model_to_dict(self.style, ["background", "accent", "shape", "top_clips"])
        super().__init__(model_to_dict(show, [*self.base_fields]) | self.of_style, data)

    def save(self, artwork: dict[str, Any]) -> None:
        changes = self.changes()
        look = {name: changes.pop(name) for name in self.of_style if name in changes}
        if look.get("top_clips") and not self.style.top_clips:
            look["top_clips_since"] = timezone.now()
        ShowStyle.objects.update_or_create(look | artwork, show=self.show)
        Show.objects.filter(pk=self.style.show_id).update(**changes)
        if "names" in changes:
            mark_stale(self.style.show.recordings.all())


class MoveForm(forms.Form):
    """Without a `target`, the episodes leave their show."""

    recordings = RecordingsField(error_messages={"required": "Tick at least one episode."})
    target = forms.ModelChoiceField(Show.objects.all(), required=False)


class AddForm(MoveForm):
    recordings = RecordingsField("without-show")


def show_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with transaction.atomic():
            new = Show.objects.create(**valid(NameForm(request.POST)).cleaned_data)
        return go_to(request, reverse("shows:show", args=[new.pk]))
    shows = Show.objects.annotate(episodes=Count("recordings"), seconds=Sum("recordings__duration"))
    rows = [(show, LANGUAGES.get(show.language)) for show in shows.order_by("name")]
    context = {"shows": rows, "form": NameForm(), "feeds": Feed.objects.filter(show=None)}
    return render(request, "shows/list.html", context)


def show(request: HttpRequest, pk: int) -> HttpResponse:
    show = get_object_or_404(Show, pk=pk)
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
        "feeds": Feed.objects.filter(show=show),
        "page": page_of_recordings(ids, request.GET.get("page"), PAGE_SIZE, "summary"),
        "seconds": episodes.aggregate(seconds=Sum("duration", default=0.0))["seconds"],
        "chart": _chart(episodes),
        "most_charted": MOST_CHARTED,
        "other_shows": Show.objects.exclude(pk=pk),
        "adding": AddForm(),
    }
    return render(request, "shows/show.html", context)


def settings(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method != "POST":
        show = get_object_or_404(Show, pk=pk)
        return render(request, "shows/settings.html", {"show": show, "form": SettingsForm(show)})
    # Decoding it is too slow for the lock.
    artwork = valid(LookForm(request.POST, request.FILES), naming=True).new_artwork()
    with transaction.atomic():
        show = get_object_or_404(Show.objects.select_for_update(), pk=pk)
        valid(SettingsForm(show, request.POST), naming=True).save(artwork)
    messages.success(request, "The settings are saved.")
    return go_to(request, request.path)


def sample(request: HttpRequest, pk: int) -> HttpResponseBase:
    """A card in the saved look, or in the one that is posted, which is not saved."""
    from detection.video import preview

    style = style_of(show := get_object_or_404(Show, pk=pk))

    def draw(_: Check) -> HttpResponse:
        if request.method == "POST":
            tried = valid(LookForm(request.POST, request.FILES))
            artwork = {"artwork": style.artwork} | tried.new_artwork()
            vars(style).update(tried.cleaned_data | artwork)
        name = plain_text(request.POST.get("name", show.name))
        return HttpResponse(preview.sample(name, style.look(style.shape)), "image/jpeg")

    return throttle(request, 0, draw)


def videos(request: HttpRequest, pk: int) -> HttpResponse:
    show = get_object_or_404(Show, pk=pk)
    context = gallery(request, Video.objects.filter(recording__show=show))
    return render(request, "shows/videos.html", context | {"show": show})


def move(request: HttpRequest, pk: int) -> HttpResponse:
    """Move episodes into or out of the show, and return to its page."""
    get_object_or_404(Show, pk=pk)
    form = valid((AddForm if "adding" in request.POST else MoveForm)(request.POST))
    with transaction.atomic():
        moved = move_to_show(form.cleaned_data["recordings"], form.cleaned_data["target"])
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
    rows = analysed.values("pk", "title", "duration", date=F("aired"), totals=F("summary__totals"))
    return [row | {"url": reverse("episodes:episode", args=[row["pk"]])} for row in rows][::-1]
