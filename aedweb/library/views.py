from collections.abc import Callable
from typing import Any

from django import forms as django_forms
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.analyses import actions
from aedweb.common.errors import error_response, wants_json
from aedweb.detectors.models import Detector
from aedweb.library import forms
from aedweb.library.listing import listing
from aedweb.recordings.intake import TOO_LARGE
from aedweb.recordings.models import Recording, Show, show_named
from detection.core.errors import AudioError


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
def rows(request: HttpRequest) -> JsonResponse:
    """The parts of the library that change, for its script to poll."""
    context = listing(request)
    html = render_to_string("library/live.html", context, request)
    return JsonResponse({"html": html, "active": any(row.active for row in context["rows"])})


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    form, files = forms.UploadForm(request.POST), request.FILES.getlist("file")
    if not form.is_valid():
        return _refuse(request, form)
    if len(files) != 1:
        return error_response(request, 400, "Send exactly one file.")
    show, detector = show_named(form.cleaned_data["show"]), form.cleaned_data["detector"]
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
    form = forms.DetailsForm(request.POST)
    if not form.is_valid():
        return _refuse(request, form)
    stored = {"title": recording.title, "show": recording.show.name if recording.show else ""}
    try:
        changes = form.changes_to(stored)
    except django_forms.ValidationError as error:
        return error_response(request, 409, error.messages[0])
    if "title" in changes:
        recording.title = changes["title"]
    if "show" in changes:
        recording.show = show_named(changes["show"])
    recording.save(update_fields=changes)
    return _done(request)


@require_POST
def reanalyse(request: HttpRequest, pk: int) -> HttpResponse:
    form = forms.DetectorForm(request.POST)
    if not form.is_valid():
        return _refuse(request, form)
    return act(request, pk, lambda row: actions.reanalyse(row, form.cleaned_data["detector"]))


@require_POST
@transaction.atomic
def act(request: HttpRequest, pk: int, action: Callable[[Recording], object]) -> HttpResponse:
    action(get_object_or_404(Recording.objects.locked(), pk=pk))
    return _done(request)


def _done(request: HttpRequest, **answer: Any) -> HttpResponse:
    return JsonResponse(answer) if wants_json(request) else redirect("library:library")


def _refuse(request: HttpRequest, form: django_forms.Form) -> HttpResponse:
    return error_response(request, 400, str(next(iter(form.errors.values()))[0]))
