"""The Detectors page."""

from io import BytesIO
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from aedweb.common.errors import error_response, showing_refusal
from aedweb.common.forms import ids_in, paged
from aedweb.detectors.models import BUILTIN_NAMES, NAME_LENGTH, Detector, set_show_default
from aedweb.jobs import queue
from aedweb.jobs.models import Job, State, Worker
from aedweb.library.picker import RecordingsField
from aedweb.recordings.models import Show
from aedweb.training.fitting import start_training
from aedweb.training.models import Training
from aedweb.truth.models import GroundTruth
from detection.adaptation import gain, is_worse
from detection.core.errors import ModelError
from detection.engines import DEFAULT_ENGINE, ENGINES
from detection.exports.episode import safe_filename

PAGE = "training:detectors"
PAGE_SIZE = 10
ABOUT_ENGINES = {
    "neural": "The most accurate, and the only one that tells speakers apart. Learns any label.",
    "svm": "Seven signal features, one decision a second. Needs no download. Learns any label.",
    "bic": "Cuts at change points, then names each piece. Needs no download. Its labels are fixed.",
}


class TrainingForm(forms.Form):
    recordings = RecordingsField("with-truth")
    engine = forms.ChoiceField(choices=list(BUILTIN_NAMES.items()), initial=DEFAULT_ENGINE)
    name = forms.CharField(max_length=NAME_LENGTH, required=False)
    show = forms.ModelChoiceField(Show.objects.all(), required=False, empty_label="No show")


def detectors(request: HttpRequest) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = TrainingForm(posted, initial={"recordings": request.GET.getlist("recording")})
    if form.is_valid():
        with showing_refusal(form):
            start_training(**form.cleaned_data)
            return redirect(PAGE)
    context = _listed(request) | {
        "form": form,
        "any_truth": GroundTruth.objects.exists(),
        "any_show": Show.objects.exists(),
        "engines": [(key, name, ABOUT_ENGINES[key]) for key, name in BUILTIN_NAMES.items()],
    }
    return render(request, "training/detectors.html", context)


def progress(request: HttpRequest) -> HttpResponse:
    return render(request, "training/list.html", _listed(request))


def retry(request: HttpRequest, pk: int) -> HttpResponse:
    queue.retry(get_object_or_404(Training, pk=pk).job)
    return redirect(PAGE)


def dismiss(request: HttpRequest, pk: int) -> HttpResponse:
    # A job that is running finds its row gone, and stops.
    Job.objects.filter(training=pk).delete()
    return redirect(PAGE)


def rename(request: HttpRequest, pk: int) -> HttpResponse:
    detector, name = _own_detector(pk), request.POST.get("name", "").strip()
    if not 0 < len(name) <= NAME_LENGTH or "\0" in name:
        return error_response(request, 400, "A name is plain text of 1 to 200 characters.")
    Detector.objects.filter(pk=pk).update(name=Detector.objects.unused_name(name, detector))
    return redirect(PAGE)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    detector = _own_detector(pk)
    detector.remove()
    messages.success(request, f"Deleted “{detector}”. The analyses that it made stay.")
    return redirect(PAGE)


def set_defaults(request: HttpRequest, pk: int) -> HttpResponse:
    detector = get_object_or_404(Detector.objects.available(), pk=pk)
    if request.method != "POST":
        chosen = set(detector.show_defaults.values_list("show", flat=True))
        context = {"detector": detector, "shows": Show.objects.all(), "chosen": chosen}
        return render(request, "training/defaults.html", context)
    wanted = set(request.POST.getlist("shows"))
    if len(shows := Show.objects.filter(pk__in=ids_in(wanted))) < len(wanted):
        return error_response(request, 400, "One of these shows no longer exists.")
    with transaction.atomic():
        detector.show_defaults.all().delete()
        for show in shows:
            set_show_default(show, detector)
    return redirect(PAGE)


def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    detector = get_object_or_404(Detector.objects.available(), pk=pk)
    try:
        content = BytesIO(detector.export())
    except (ModelError, FileNotFoundError):
        return error_response(request, 404, "This detector's file is missing or damaged.")
    return FileResponse(content, as_attachment=True, filename=f"{safe_filename(detector.name)}.npz")


def import_file(request: HttpRequest) -> HttpResponse:
    if (file := request.FILES.get("file")) is None:
        return error_response(request, 400, "Choose a detector file.")
    try:
        messages.success(request, f"Imported “{Detector.objects.import_file(file)}”.")
    except ModelError as error:
        messages.error(request, f"{file.name} was not imported. {error}")
    return redirect(PAGE)


def _own_detector(pk: int) -> Detector:
    return get_object_or_404(Detector.objects.available().exclude(file=""), pk=pk)


def _listed(request: HttpRequest) -> dict[str, Any]:
    # Read first, or one that finishes just now would be in neither list.
    trainings = list(Training.objects.select_related("job"))
    available = Detector.objects.available().prefetch_related("trial", "show_defaults__show")
    page = paged(request, available.exclude(file="").order_by("-pk"), PAGE_SIZE)
    builtin = sorted(available.filter(file=""), key=lambda x: ENGINES.index(x.engine))
    return {
        "trainings": [(x, _status(x.job)) for x in trainings],
        "under_way": any(x.job.active for x in trainings),
        "no_worker": not Worker.objects.alive().exists(),
        "page": page,
        "own": [_card(detector) for detector in page],
        "builtin": [_card(detector) for detector in builtin],
    }


def _status(job: Job) -> str:
    if job.state == State.RUNNING:
        return f"{job.stage or 'Starting'}… {job.progress:.0%}"
    if job.state == State.FAILED:
        return job.error
    return "Waiting for a worker…" if job.active else "Cancelled."


def _card(detector: Detector) -> dict[str, Any]:
    trial = getattr(detector, "trial", None)
    rows = [change | {"gain": gain(change)} for change in (trial.changes if trial else [])]
    return {
        "detector": detector,
        "trial": trial,
        "about": ABOUT_ENGINES[detector.engine],
        "labels": list(detector.rules.labels) if detector.path.exists() else [],
        "shows": [default.show for default in detector.show_defaults.all()],
        "rows": rows,
        "got_worse": is_worse(rows),
    }
