"""The pages that upload a recording's ground truth, preview it and delete it."""

import io
from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models.functions import Length
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from aedweb.common.errors import showing_refusal
from aedweb.common.forms import ids_in, valid
from aedweb.common.throttle import throttle_if_large
from aedweb.recordings.models import Recording
from aedweb.truth import store
from aedweb.truth.annotations import ParsedAnnotations
from aedweb.truth.forms import DeleteForm, PreviewForm, UnitForm
from aedweb.truth.models import AnnotationFile, GroundTruth, Source, TruthPart, past_end_warnings
from detection.annotations import MAX_BYTES
from detection.core.errors import AnnotationError
from detection.exports.episode import safe_filename


def upload(request: HttpRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording, pk=pk)
    problems = ["No file was chosen."] if request.method == "POST" else []
    if file := request.FILES.get("file"):
        try:
            with throttle_if_large(request, file.size):
                draft = store.keep_draft(recording, file.name or "", file.read(MAX_BYTES + 1))
            return redirect("truth:preview", pk, draft.pk)
        except AnnotationError as error:
            problems = str(error).splitlines()
    context: dict[str, Any] = {
        "recording": recording,
        "truth": (truth := store.truth_of(recording)),
        "problems": problems,
        "refused": file,
        "max_bytes": MAX_BYTES,
    }
    if truth:
        counts = Counter(event.label for event in truth.coverage.clip(truth.events))
        context["covered"] = [(label, counts[label]) for label in truth.labels]
        context["parts"] = truth.parts_in_force
    return render(request, "truth/upload.html", context, status=400 if problems else 200)


def preview(request: HttpRequest, pk: int, file_pk: int) -> HttpResponse:
    files = AnnotationFile.objects.filter(pk=file_pk, recording=pk)
    file = get_object_or_404(files.defer("content"))
    with throttle_if_large(request, files.values_list(Length("content"), flat=True).first()):
        return _preview(request, file)


def _preview(request: HttpRequest, file: AnnotationFile) -> HttpResponse:
    recording, truth = file.recording, store.truth_of(file.recording)
    units = UnitForm(request.POST) if "unit" in request.POST else UnitForm.of(file)
    context: dict[str, Any] = {"recording": recording, "file": file, "truth": truth, "units": units}
    if units.is_valid():
        with showing_refusal(units):
            # As a new draft, so that Back and a saved part both keep what they showed.
            draft = store.keep_draft(recording, file.name, bytes(file.content), units.stated)
            return redirect("truth:preview", recording.pk, draft.pk)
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
    answers = valid(DeleteForm(request.POST), naming=True).cleaned_data
    try:
        store.delete_truth(truth.recording, answers["version"], answers["part"])
    except store.StaleTruth as error:
        messages.warning(request, f"{error} Nothing was deleted.")
    else:
        what = "That part was removed." if answers["part"] else "The ground truth was deleted."
        messages.success(request, what)
    return redirect("truth:upload", pk)
