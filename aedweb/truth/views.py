import io
from collections import Counter
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models.functions import Length
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.common.throttle import in_turn_if_large
from aedweb.recordings.models import Recording
from aedweb.truth import store
from aedweb.truth.forms import DeleteForm, PreviewForm, UnitForm
from aedweb.truth.models import AnnotationFile, GroundTruth, TruthPart, past_end_warnings
from aedweb.truth.preview import STRIP_WIDTH, listed_parts, listed_rows, written_labels
from aedweb.truth.reading import ParsedAnnotations
from detection.annotations import MAX_BYTES
from detection.core.errors import AnnotationError
from detection.exports.episode import safe_filename


def upload(request: HttpRequest, pk: int) -> HttpResponseBase:
    recording = get_object_or_404(Recording, pk=pk)
    if request.method != "POST":
        return _upload_page(request, recording)
    file = request.FILES.get("file")
    if file is None:
        return _upload_page(request, recording, "No file was chosen.")
    return in_turn_if_large(request, file.size, lambda: _take(request, recording, file))


def _take(request: HttpRequest, recording: Recording, file: UploadedFile) -> HttpResponse:
    try:
        draft = store.keep_draft(recording, file.name or "", file.read(MAX_BYTES + 1))
    except AnnotationError as error:
        return _upload_page(request, recording, str(error), file.name or "")
    return redirect("truth:preview", recording.pk, draft.pk)


def _upload_page(
    request: HttpRequest, recording: Recording, error: str = "", refused: str = ""
) -> HttpResponse:
    context: dict[str, Any] = {
        "recording": recording,
        "truth": (truth := store.truth_of(recording)),
        "problems": error.splitlines(),
        "refused": refused,
        "max_bytes": MAX_BYTES,
    }
    if truth:
        counts = Counter(event.label for event in truth.coverage.clip(truth.events))
        context["covered"] = [(label, counts[label]) for label in truth.labels]
        context["parts"] = listed_parts(truth)
    return render(request, "truth/upload.html", context, status=400 if error else 200)


def preview(request: HttpRequest, pk: int, file_pk: int) -> HttpResponseBase:
    files = AnnotationFile.objects.filter(pk=file_pk, recording=pk)
    file = get_object_or_404(files.defer("content"))
    size = files.values_list(Length("content"), flat=True).first()
    return in_turn_if_large(request, size, lambda: _preview(request, file))


def _preview(request: HttpRequest, file: AnnotationFile) -> HttpResponse:
    recording, truth = file.recording, store.truth_of(file.recording)
    context: dict[str, Any] = {
        "recording": recording,
        "file": file,
        "truth": truth,
        "units": UnitForm.of(file),
    }
    if "unit" in request.POST:
        units = context["units"] = UnitForm(request.POST)
        if draft := _read_again(file, units):
            return redirect("truth:preview", recording.pk, draft.pk)
    try:
        whole = context["whole"] = file.annotations()
    except AnnotationError as error:
        return render(request, "truth/preview.html", context | {"question": str(error)})
    saved = TruthPart.objects.defer("event_rows").filter(file=file).first()
    reading = ParsedAnnotations.of(
        recording, whole, request.GET.get("named", saved.named if saved else "")
    )
    if reading is None:
        return render(request, "truth/preview.html", context)
    is_saving = request.method == "POST" and "unit" not in request.POST
    form = PreviewForm(request.POST if is_saving else None, reading, saved)
    if form.is_valid() and _save(file, form):
        return redirect(f"{reverse('reports:new')}?recording={recording.pk}")
    others = (
        truth.parts.exclude(file=file, source=truth.Source.UPLOADED).exists() if truth else False
    )
    context |= _shown(form) | {"has_other_parts": others}
    return render(request, "truth/preview.html", context, status=400 if form.errors else 200)


def _read_again(file: AnnotationFile, units: UnitForm) -> AnnotationFile | None:
    """As a new draft, so that Back and a saved part both keep what they showed."""
    if not units.is_valid():
        return None
    try:
        return store.keep_draft(file.recording, file.name, bytes(file.content), units.stated)
    except AnnotationError as error:
        units.add_error(None, str(error))
        return None


def _save(file: AnnotationFile, form: PreviewForm) -> bool:
    try:
        store.save_upload(
            file,
            form.reading,
            form.chosen,
            labels=form.covered_labels,
            spans=form.covered_spans,
            version=form.cleaned_data["version"],
            replace=form.cleaned_data["replace"],
        )
    except store.StaleTruth as error:
        form.add_error(None, f"{error} Save again to go over it.")
    except AnnotationError as error:
        form.add_error(None, str(error))
    return not form.errors


def _shown(form: PreviewForm) -> dict[str, Any]:
    reading = form.reading
    spans = (row.span for row in reading.annotations.rows)
    return {
        "form": form,
        "reading": reading,
        "warnings": [*past_end_warnings(spans, reading.recording.duration), *reading.warnings],
        "written": written_labels(form),
        "rows": listed_rows(reading),
        "strip_width": STRIP_WIDTH,
    }


@require_safe
def original(request: HttpRequest, pk: int) -> FileResponse:
    """The file that `file` names, or else the latest."""
    files = AnnotationFile.objects.filter(part__truth__recording=pk).defer("parsed")
    if (chosen := request.GET.get("file", "")).isdecimal():
        files = files.filter(pk=int(chosen[:18]))
    if not (file := files.order_by("pk").last()):
        raise Http404("This ground truth has no such file.")
    return FileResponse(
        io.BytesIO(file.content),
        as_attachment=True,
        filename=safe_filename(file.name),
        content_type="application/octet-stream",
    )


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    truth = get_object_or_404(GroundTruth, recording=pk)
    form = DeleteForm(request.POST)
    answers: dict[str, Any] = form.cleaned_data if form.is_valid() else {"version": 0, "part": None}
    try:
        store.delete_truth(truth.recording, answers["version"], answers["part"])
    except store.StaleTruth as error:
        messages.warning(request, f"{error} Nothing was deleted.")
    else:
        what = "That part was removed." if answers["part"] else "The ground truth was deleted."
        messages.success(request, what)
    return redirect("truth:upload", pk)
