import io
from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from aedweb.recordings.models import Recording
from aedweb.truth import store
from aedweb.truth.forms import PreviewForm, VersionForm
from aedweb.truth.models import AnnotationFile, GroundTruth, past_end_warnings
from aedweb.truth.preview import STRIP_WIDTH, listed_rows, written_labels
from aedweb.truth.reading import Reading
from detection.annotations import MAX_BYTES, parse_annotations
from detection.core.errors import AnnotationError
from detection.exports.names import safe_filename


def upload(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording, pk=pk)
    if request.method != "POST":
        return _upload_page(request, recording)
    file = request.FILES.get("file")
    if file is None:
        return _upload_page(request, recording, "No file was chosen.")
    data = file.read(MAX_BYTES + 1)
    try:
        parse_annotations(data)
    except AnnotationError as error:
        return _upload_page(request, recording, str(error), file.name or "")
    return redirect("truth:preview", pk, store.keep_draft(recording, file.name or "", data).pk)


def _upload_page(
    request: HttpRequest, recording: Recording, error: str = "", refused: str = ""
) -> HttpResponse:
    truth = store.truth_of(recording)
    counts = Counter(event.label for event in truth.events) if truth else Counter()
    context = {
        "recording": recording,
        "truth": truth,
        "covered": [(label, counts[label]) for label in truth.labels] if truth else [],
        "problems": error.splitlines(),
        "refused": refused,
        "max_bytes": MAX_BYTES,
    }
    return render(request, "truth/upload.html", context, status=400 if error else 200)


def preview(request: HttpRequest, pk: int, file_pk: int) -> HttpResponse:
    file = get_object_or_404(AnnotationFile, pk=file_pk, recording=pk)
    recording, truth = file.recording, store.truth_of(file.recording)
    saved = truth if truth and truth.file_id == file.pk else None
    whole = parse_annotations(bytes(file.content))
    reading = Reading.of(recording, whole, request.GET.get("named", saved.named if saved else ""))
    context = {"recording": recording, "file": file, "whole": whole, "truth": truth}
    if reading is None:
        return render(request, "truth/preview.html", context)
    data = request.POST if request.method == "POST" else None
    form = PreviewForm(data, reading, saved)
    if form.is_valid() and _save(file, form):
        return redirect(f"{reverse('reports:new')}?recording={pk}")
    status = 400 if form.errors else 200
    return render(request, "truth/preview.html", context | _shown(form), status=status)


def _save(file: AnnotationFile, form: PreviewForm) -> bool:
    try:
        store.save_upload(
            file,
            form.reading,
            form.chosen,
            labels=form.covered_labels,
            spans=form.covered_spans,
            version=form.cleaned_data["version"],
        )
    except store.StaleTruth as error:
        form.add_error(None, f"{error} Save again to replace it.")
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
    file = get_object_or_404(AnnotationFile, truth__recording=pk)
    return FileResponse(
        io.BytesIO(file.content),
        as_attachment=True,
        filename=safe_filename(file.name),
        content_type="application/octet-stream",
    )


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    truth = get_object_or_404(GroundTruth, recording=pk)
    form = VersionForm(request.POST)
    try:
        store.delete_truth(truth.recording, form.cleaned_data["version"] if form.is_valid() else 0)
    except store.StaleTruth as error:
        messages.warning(request, f"{error} Nothing was deleted.")
    else:
        messages.success(request, "The ground truth was deleted.")
    return redirect("truth:upload", pk)
