"""The Library page."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.db import transaction
from django.db.models import Max
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from aedweb.analyses import actions
from aedweb.analyses.transcription import give_file, transcript_in
from aedweb.common.errors import wants_json
from aedweb.common.forms import LineField, LinesField, SharedForm, ids_in, valid
from aedweb.detectors.models import Detector
from aedweb.library import picker, selection
from aedweb.library.listing import STATES, listing
from aedweb.recordings.air_time import spelled_out, typed_air_time
from aedweb.recordings.files import TOO_LARGE
from aedweb.recordings.models import SHOW_NAME_LENGTH, TITLE_LENGTH, Recording

# For the recordings in each of these states, the page offers an action on them all.
OFFERS = {"outdated": "renew", "transcribable": "catch_up"}


class DetectorForm(forms.Form):
    """Without a detector, the show's default is used."""

    detector = forms.ModelChoiceField(
        Detector.objects.available(),
        required=False,
        error_messages={"invalid_choice": "This detector no longer exists. Reload the page."},
    )


class UploadForm(DetectorForm):
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)


class SelectionForm(UploadForm):
    """`recordings` has the ids that the page listed, in one field however many they are."""

    recordings = forms.CharField(error_messages={"required": "Tick at least one recording."})

    def clean_recordings(self) -> list[int]:
        return list(dict.fromkeys(ids_in(self.cleaned_data["recordings"].split())))


class DetailsForm(SharedForm):
    title = LineField(max_length=TITLE_LENGTH, error_messages={"required": "Give it a title."})
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)
    aired = LineField(required=False, label="Broadcast date")
    identifier = LineField(required=False)
    description = LinesField(required=False)
    rights = LinesField(required=False)


def library(request: HttpRequest) -> HttpResponse:
    limit = {"max_bytes": settings.MAX_UPLOAD_BYTES, "too_large": TOO_LARGE}
    context = listing(request) | limit | {"detectors": Detector.objects.available()}
    return render(request, "library/library.html", context)


def rows(request: HttpRequest) -> HttpResponse:
    """The parts of the library that change, for htmx to poll."""
    return render(request, "library/live.html", listing(request))


def pick(request: HttpRequest) -> HttpResponse:
    """What a picker of recordings has searched for."""
    name, among = request.GET.get("name", ""), request.GET.get("among", "")
    if among not in picker.AMONG:
        raise BadRequest
    found = picker.matches(name, among, request.GET.get(f"{name}-q", ""), request.GET.get("page"))
    return render(request, "parts/picker_found.html", found)


def offer(request: HttpRequest, state: str) -> HttpResponse:
    """One that a login has put aside returns with the next version of a detector."""
    version = Detector.objects.outdated().aggregate(pk=Max("pk", default=0))["pk"]
    recordings = Recording.objects.filter(STATES[state])
    queued = selection.is_under_way(OFFERS[state])
    if request.method != "POST":
        if queued or request.session.get(f"declined_{state}") == version:
            return HttpResponse()
        rows = dict(recordings.values_list("pk", "duration"))
        context = {"state": state, "count": len(rows), "seconds": sum(filter(None, rows.values()))}
        return render(request, "library/offer.html", context | {"ids": " ".join(map(str, rows))})
    if "later" in request.POST:
        request.session[f"declined_{state}"] = version
    elif not queued:
        ids = list(recordings.values_list("pk", flat=True))
        if "recordings" in request.POST:
            offered = set(valid(SelectionForm(request.POST)).cleaned_data["recordings"])
            ids = [pk for pk in ids if pk in offered]
        if ids:
            messages.success(request, selection.act_later(ids, OFFERS[state]))
    return redirect("library:library")


def upload(request: HttpRequest) -> HttpResponse:
    chosen, files = valid(UploadForm(request.POST)).cleaned_data, request.FILES.getlist("file")
    if len(files) != 1:
        raise ValidationError("Send exactly one file.")
    words = [transcript_in(file) for file in request.FILES.getlist("transcript")]
    recording, created = actions.submit(files[0], **chosen)
    if words:
        give_file(recording, words[0])
    url = reverse("episodes:episode", args=[recording.pk])
    return _done(request, id=recording.pk, title=recording.title, url=url, created=created)


def transcript(request: HttpRequest, pk: int) -> HttpResponse:
    """Says where the words came from, and takes a file in their place."""
    recording = get_object_or_404(Recording, pk=pk)
    if request.method != "POST":
        return render(request, "episodes/origin.html", {"recording": recording})
    if not (files := request.FILES.getlist("transcript")):
        raise ValidationError("Choose an SRT, WebVTT or JSON file.")
    give_file(recording, transcript_in(files[0], recording.duration))
    return _done(request)


@transaction.atomic
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording.objects.locked(), pk=pk)
    stored = {name: getattr(recording, name) for name in DetailsForm.base_fields}
    changes = DetailsForm(stored | {"aired": spelled_out(recording.aired)}, request.POST).changes()
    # Read only once it is changed, since the dialog shows no seconds.
    if "aired" in changes:
        try:
            changes["aired"] = typed_air_time(changes["aired"])
        except ValueError as error:
            raise ValidationError(str(error)) from error
    actions.change_details(recording, changes)
    return _done(request)


def reanalyse(request: HttpRequest, pk: int) -> HttpResponse:
    detector = valid(DetectorForm(request.POST)).cleaned_data["detector"]
    return act(request, pk, lambda row: actions.reanalyse(row, detector))


@transaction.atomic
def act(request: HttpRequest, pk: int, action: Callable[[Recording], object]) -> HttpResponse:
    action(get_object_or_404(Recording.objects.locked(), pk=pk))
    return _done(request)


def act_on_selection(request: HttpRequest, action: str) -> HttpResponse:
    if action not in {"move", *selection.ACTIONS}:
        raise Http404
    chosen = valid(SelectionForm(request.POST)).cleaned_data
    ids = chosen["recordings"]
    if action == "move":
        return _done(request, message=selection.move(ids, chosen["show"]))
    return _done(request, message=selection.act_on(ids, action, chosen["detector"]))


def _done(request: HttpRequest, **answer: Any) -> HttpResponse:
    return JsonResponse(answer) if wants_json(request) else redirect("library:library")
