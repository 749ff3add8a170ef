"""The episode page: what it reads, what it posts, and its downloads."""

from functools import wraps
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from aedweb.analyses import actions
from aedweb.analyses.rebuild import changing, locked
from aedweb.analyses.status import status_of
from aedweb.analyses.transcription import request_hot_spot_words, request_transcript
from aedweb.analyses.writing import request_writing
from aedweb.common.errors import Refusal
from aedweb.common.forms import View, ids_in, valid
from aedweb.detectors.models import Detector
from aedweb.episodes import downloads
from aedweb.episodes.changes import CHANGES
from aedweb.episodes.changes.base import SpanForm, require
from aedweb.episodes.changes.clips import PASSAGE_SECONDS, ClipForm, spot_with
from aedweb.episodes.changes.timeline import MOST_SPEAKERS
from aedweb.episodes.episode import Episode
from aedweb.episodes.state import page_state, scaled, thinned
from aedweb.recordings.files import load_peaks
from aedweb.recordings.models import Recording, Show
from aedweb.truth.forms import OwnLabelsField
from aedweb.truth.store import StaleTruth, save_corrections, truth_of
from detection.core.events import Parts, Span, intersect_spans, merge_spans
from detection.exports.formats import EXPORTS

DEFAULT_POINTS = 2000
STALE = "Someone else has just changed this episode, so your change was not saved."
NO_STARS = "No hot spot of this episode is starred."


def episode_view(view: View) -> View:
    """Passes the analysed episode in place of its `pk`."""

    @wraps(view)
    def wrapped(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
        if not (episode := Episode.of(get_object_or_404(Recording, pk=pk))):
            raise Http404("This recording has not been analysed yet.")
        return view(request, episode, **arguments)

    return wrapped


def user_of(request: HttpRequest) -> User:
    """The middleware lets nobody in without an account."""
    return cast(User, request.user)


class StaleEdit(Refusal):
    """The episode has changed since its editor last saw it."""


def _as_seen(request: HttpRequest, recording: Recording) -> Episode:
    """The episode at the posted revision. The caller holds its lock."""
    episode = Episode.of(recording)
    if episode is None or str(episode.summary.revision) != request.POST.get("revision"):
        raise StaleEdit("The timeline has just changed. Look it over, then save again.", 409)
    return episode


class CurvesQuery(SpanForm):
    points = forms.IntegerField(min_value=1, max_value=20_000)


class PeaksQuery(forms.Form):
    start = forms.FloatField(required=False)
    end = forms.FloatField(required=False)
    points = forms.IntegerField(required=False, min_value=1, max_value=20_000)


@never_cache  # Back would show the clips as they were before their edits.
def episode(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording.objects.select_related("show"), pk=pk)
    status = status_of(recording)
    context = {
        "recording": recording,
        "state": page_state(status, user_of(request)),
        "current": status.current,
        "exports": EXPORTS.values(),
        "detectors": Detector.objects.available(),
        "shows": Show.objects.all(),
        "speaker_counts": range(1, MOST_SPEAKERS + 1),
        "passage_lengths": PASSAGE_SECONDS,
        "truth": truth_of(recording),
    }
    return render(request, "episodes/episode.html", context)


def peaks(request: HttpRequest, pk: int) -> JsonResponse:
    waveform = load_peaks(get_object_or_404(Recording, pk=pk))
    start, end, points = valid(PeaksQuery(request.GET), naming=True).cleaned_data.values()
    span = Span(start or 0, waveform.duration if end is None else max(end, start or 0))
    outline = waveform.outline(span, points or DEFAULT_POINTS)
    heights = outline.heights.round(4).tolist()
    return JsonResponse({"start": outline.start, "step": outline.step, "heights": heights})


def state(request: HttpRequest, pk: int) -> JsonResponse:
    status = status_of(get_object_or_404(Recording, pk=pk))
    return JsonResponse(page_state(status, user_of(request), request.GET.get("revision", "")))


@episode_view
def curves(request: HttpRequest, episode: Episode, kind: str) -> JsonResponse:
    query = valid(CurvesQuery(request.GET), naming=True)
    span, points = query.span_within(episode.duration), query.cleaned_data["points"]
    evidence = episode.analysis.load_evidence()
    if kind == "scores":
        return JsonResponse(thinned(evidence.scores, span, points, peaks=True))
    if kind == "features" and evidence.features:
        return JsonResponse(thinned(scaled(evidence.features), span, points, peaks=False))
    raise Http404("This detector has no such curves.")


@episode_view
def words(request: HttpRequest, episode: Episode) -> JsonResponse:
    """Those of each sentence in a span, with their times."""
    span = valid(ClipForm(request.GET), naming=True).span_within(episode.duration)
    rows = episode.recording.sentences.filter(start__lt=span.end, end__gt=span.start)
    return JsonResponse({"sentences": list(rows.values_list("words", flat=True))})


@episode_view
def change(request: HttpRequest, episode: Episode, name: str) -> JsonResponse:
    """Answers with the new state, also when it refuses an edit made on an old one."""
    if name not in CHANGES:
        raise Http404("There is no such edit.")
    values = CHANGES[name].values_in(request.POST, episode)
    user, recording = user_of(request), episode.recording
    try:
        with changing(recording):
            CHANGES[name].apply(_as_seen(request, recording), user, **values)
    except StaleEdit:
        return JsonResponse({"error": STALE, **page_state(status_of(recording), user)}, status=409)
    request_hot_spot_words(recording)
    request_writing(recording, asked=True)
    return JsonResponse(page_state(status_of(recording), user))


@episode_view
def transcribe(request: HttpRequest, episode: Episode) -> JsonResponse:
    request_transcript(episode.recording, again="again" in request.POST)
    return JsonResponse({})


@episode_view
def repair(request: HttpRequest, episode: Episode) -> JsonResponse:
    actions.repair(episode.recording)
    return JsonResponse({})


def show_result(request: HttpRequest, pk: int) -> HttpResponse:
    """Switch to the stored result of another detector."""
    recording = get_object_or_404(Recording, pk=pk)
    chosen = ids_in(request.POST.getlist("analysis"))
    if analysis := recording.analyses.finished().filter(pk__in=chosen).first():
        actions.make_current(analysis)
    else:
        messages.error(request, "That result has just been replaced. Choose again.")
    return redirect("episodes:episode", pk)


@episode_view
def export(request: HttpRequest, episode: Episode, key: str) -> HttpResponseBase:
    if key not in EXPORTS:
        raise Http404("There is no such export.")
    options = {name: name in request.GET for name in ("starred", "passages", "fillers")}
    return downloads.export_response(episode, EXPORTS[key], **options)


@episode_view
def clip(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    form = valid(ClipForm(request.GET), naming=True)
    parts, title = Parts([form.span_within(episode.duration)]), form.cleaned_data["title"]
    if keys := ids_in(request.GET.getlist("spot")):
        parts = spot_with(episode, keys[0]).parts
    return downloads.audio_response(request, episode.recording, [parts], _known(format), title)


@episode_view
def starred_zip(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    clips = sorted((spot.parts, spot.heading) for spot in require(episode.starred, NO_STARS))
    return downloads.zip_response(request, episode, clips, _known(format))


@episode_view
def reel(request: HttpRequest, episode: Episode, format: str) -> HttpResponseBase:
    """In order of time, and without playing twice what two hot spots share."""
    spots, title = require(episode.starred, NO_STARS), f"{episode.recording} highlights"
    kept = [part for spot in spots for part in spot.parts]
    clips = [Parts(intersect_spans([x], kept)) for x in merge_spans(x.parts.span for x in spots)]
    return downloads.audio_response(request, episode.recording, clips, _known(format), title)


def _known(format: str) -> str:
    if format not in downloads.AUDIO_FORMATS:
        raise Http404("Clips come as MP3 or WAV.")
    return format


class TruthForm(SpanForm):
    version = forms.IntegerField(min_value=0)
    own_labels = OwnLabelsField()

    def __init__(self, request: HttpRequest, episode: Episode) -> None:
        super().__init__(request.POST)
        labels = {*episode.analysis.rules.labels, *(event.label for event in episode.events)}
        self.fields["labels"] = forms.MultipleChoiceField(
            choices=[(label, label) for label in labels], required=False
        )

    def clean(self) -> None:
        if not self.errors and not (self.cleaned_data["labels"] or self.cleaned_data["own_labels"]):
            self.add_error("labels", "Tick at least one.")


@episode_view
def save_truth(request: HttpRequest, episode: Episode) -> HttpResponse:
    try:
        with locked(recording := episode.recording):
            episode = _as_seen(request, recording)
            form = valid(TruthForm(request, episode), naming=True)
            labels = [*form.cleaned_data["labels"], *form.cleaned_data["own_labels"]]
            spans, version = [form.span_within(episode.duration)], form.cleaned_data["version"]
            truth = save_corrections(
                recording, episode.events, labels=labels, spans=spans, version=version
            )
    except StaleTruth as error:
        raise Refusal(f"{error} Reload the page to go on.", 409) from error
    return JsonResponse({"version": truth.version})
