"""The pages that upload a recording's ground truth, preview it and delete it."""

import io
from collections import Counter
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models.functions import Length
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from aedweb.common.forms import ids_in
from aedweb.common.throttle import throttle_if_large
from aedweb.recordings.models import Recording
from aedweb.truth import store
from aedweb.truth.annotations import ParsedAnnotations
from aedweb.truth.forms import DeleteForm, PreviewForm, UnitForm
from aedweb.truth.models import AnnotationFile, GroundTruth, Source, TruthPart, past_end_warnings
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
    return throttle_if_large(request, file.size, lambda: _take(request, recording, file))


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
        context["parts"] = truth.parts_in_force
    return render(request, "truth/upload.html", context, status=400 if error else 200)


def preview(request: HttpRequest, pk: int, file_pk: int) -> HttpResponseBase:
    files = AnnotationFile.objects.filter(pk=file_pk, recording=pk)
    file = get_object_or_404(files.defer("content"))
    size = files.values_list(Length("content"), flat=True).first()
    return throttle_if_large(request, size, lambda: _preview(request, file))


def _preview(request: HttpRequest, file: AnnotationFile) -> HttpResponse:
    recording, truth = file.recording, store.truth_of(file.recording)
    units = UnitForm(request.POST) if "unit" in request.POST else UnitForm.of(file)
    context: dict[str, Any] = {"recording": recording, "file": file, "truth": truth, "units": units}
    if units.is_valid():
        try:
            # As a new draft, so that Back and a saved part both keep what they showed.
            draft = store.keep_draft(recording, file.name, bytes(file.content), units.stated)
            return redirect("truth:preview", recording.pk, draft.pk)
        except AnnotationError as error:
            units.add_error(None, str(error))
    try:
        whole = context["whole"] = file.annotations()
    except AnnotationError as error:
        return render(request, "truth/preview.html", context | {"question": str(error)})
    parts = TruthPart.objects.filter(truth__recording=recording)
    saved = parts.defer("event_rows").filter(file=file).first()
    named = request.GET.get("named", saved.named if saved else "")
    parsed = ParsedAnnotations.of(recording, whole, named)
    if parsed is None:
        return render(request, "truth/preview.html", context)
    is_saving = request.method == "POST" and not units.is_bound
    form = PreviewForm(request.POST if is_saving else None, parsed, saved)
    if form.is_valid():
        try:
            store.save_upload(file, form)
            return redirect(f"{reverse('reports:new')}?recording={recording.pk}")
        except store.StaleTruth as error:
            form.add_error(None, f"{error} Save again to go over it.")
        except AnnotationError as error:
            form.add_error(None, str(error))
    spans = (row.span for row in parsed.annotations.rows)
    context |= {
        "form": form,
        "parsed": parsed,
        "warnings": [*past_end_warnings(spans, recording.duration), *parsed.warnings],
        "rows": parsed.listed_rows(),
        "has_other_parts": parts.exclude(file=file, source=Source.UPLOADED).exists(),
    }
    return render(request, "truth/preview.html", context, status=400 if form.errors else 200)


def original(request: HttpRequest, pk: int) -> FileResponse:
    """The file that `file` names, or else the latest."""
    files = AnnotationFile.objects.filter(part__truth__recording=pk).defer("parsed")
    if chosen := ids_in(request.GET.getlist("file")):
        files = files.filter(pk__in=chosen)
    if not (file := files.order_by("pk").last()):
        raise Http404("This ground truth has no such file.")
    return FileResponse(
        io.BytesIO(file.content),
        as_attachment=True,
        filename=safe_filename(file.name),
        content_type="application/octet-stream",
    )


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
