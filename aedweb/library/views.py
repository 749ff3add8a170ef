"""The Library page."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.analyses import actions
from aedweb.common.errors import error_response, wants_json
from aedweb.common.forms import Conflict, LineField, SharedForm, ids_in, refusal
from aedweb.detectors.models import Detector
from aedweb.library import picker, selection
from aedweb.library.listing import listing, matching
from aedweb.recordings.files import TOO_LARGE
from aedweb.recordings.models import SHOW_NAME_LENGTH, TITLE_LENGTH, Recording, Show, show_named
from detection.core.errors import AudioError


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
    """`all` is how many recordings the `filters` matched when the user selected them all."""

    all = forms.IntegerField(required=False)
    filters = forms.CharField(required=False)


class DetailsForm(SharedForm):
    title = LineField(max_length=TITLE_LENGTH, error_messages={"required": "Give it a title."})
    show = LineField(required=False, max_length=SHOW_NAME_LENGTH)
    old_title = LineField(required=False)
    old_show = LineField(required=False)
    date = forms.DateField(required=False, input_formats=["%Y-%m-%d"])
    old_date = forms.DateField(required=False, input_formats=["%Y-%m-%d"])


@require_safe
def library(request: HttpRequest) -> HttpResponse:
    context = listing(request) | {
        "shows": Show.objects.all(),
        "detectors": Detector.objects.available(),
        "max_bytes": settings.MAX_UPLOAD_BYTES,
        "too_large": TOO_LARGE,
    }
    return render(request, "library/library.html", context)


@require_safe
def rows(request: HttpRequest) -> HttpResponse:
    """The parts of the library that change, for htmx to poll."""
    return render(request, "library/live.html", listing(request) | {"shows": Show.objects.all()})


@require_safe
def pick(request: HttpRequest) -> HttpResponse:
    """What a picker of recordings has searched for."""
    name, among = request.GET.get("name", ""), request.GET.get("among", "")
    if among not in picker.AMONG:
        raise BadRequest
    found = picker.matches(name, among, request.GET.get(f"{name}-q", ""), request.GET.get("page"))
    return render(request, "parts/picker_found.html", found)


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    form, files = UploadForm(request.POST), request.FILES.getlist("file")
    if not form.is_valid():
        return refusal(request, form)
    if len(files) != 1:
        return error_response(request, 400, "Send exactly one file.")
    show, detector = form.cleaned_data["show"], form.cleaned_data["detector"]
    try:
        recording, created = actions.submit(files[0], show=show, detector=detector)
    except AudioError as error:
        return error_response(request, 400, str(error))
    url = reverse("episodes:episode", args=[recording.pk])
    return _done(request, id=recording.pk, title=recording.title, url=url, created=created)


@require_POST
@transaction.atomic
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording.objects.locked(), pk=pk)
    form = DetailsForm(request.POST)
    if not form.is_valid():
        return refusal(request, form)
    show = recording.show.name if recording.show else ""
    stored = {"title": recording.title, "show": show, "date": recording.date}
    try:
        changes = form.changes_to(stored)
    except Conflict as conflict:
        return conflict.response(request)
    for field, value in changes.items():
        setattr(recording, field, show_named(value) if field == "show" else value)
    recording.save(update_fields=changes)
    return _done(request)


@require_POST
def reanalyse(request: HttpRequest, pk: int) -> HttpResponse:
    form = DetectorForm(request.POST)
    if not form.is_valid():
        return refusal(request, form)
    return act(request, pk, lambda row: actions.reanalyse(row, form.cleaned_data["detector"]))


@require_POST
@transaction.atomic
def act(request: HttpRequest, pk: int, action: Callable[[Recording], object]) -> HttpResponse:
    action(get_object_or_404(Recording.objects.locked(), pk=pk))
    return _done(request)


@require_POST
def act_on_selection(request: HttpRequest, action: str) -> HttpResponse:
    if action not in {"move", *selection.ACTIONS}:
        raise Http404
    form = SelectionForm(request.POST)
    if not form.is_valid():
        return refusal(request, form)
    chosen, ids = form.cleaned_data, ids_in(request.POST.getlist("recordings"))
    if chosen["all"]:
        ids = matching(QueryDict(chosen["filters"]))
        if len(ids) != chosen["all"]:
            return error_response(request, 409, "The list has just changed. Select them again.")
    if not ids:
        return error_response(request, 400, "Tick at least one recording.")
    if action == "move":
        return _done(request, message=selection.move(ids, chosen["show"]))
    return _done(request, message=selection.act_on(ids, action, chosen["detector"]))


def _done(request: HttpRequest, **answer: Any) -> HttpResponse:
    return JsonResponse(answer) if wants_json(request) else redirect("library:library")
