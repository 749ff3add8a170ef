"""The pages and forms of reports, of their threshold searches and of uploaded systems."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from aedweb.analyses.models import Analysis
from aedweb.common.errors import showing_refusal
from aedweb.common.forms import LineField, go_to, ids_in, paged, valid
from aedweb.detectors.models import Detector
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane, Worker
from aedweb.library.picker import RecordingsField
from aedweb.recordings.models import TITLE_LENGTH, Recording
from aedweb.reports import actions, models, systems, threshold_search
from aedweb.reports.downloads import DOWNLOADS, download_response
from aedweb.reports.models import Proposal, Report, ReportError, ScoredRecording, UploadedSystem
from aedweb.reports.page import outcomes_json, report_context
from aedweb.reports.sources import Sources, System
from aedweb.truth.annotations import MAX_OFFERED_LABELS, spellings_in_use
from aedweb.truth.forms import MeaningField, shared_meanings
from aedweb.truth.models import GroundTruth
from detection.annotations.times import UNIT_HELP
from detection.annotations.vocabulary import Meaning
from detection.evaluation.event_based import DEFAULT_OVERLAP
from detection.evaluation.wording import some

PAGE_SIZE = 25


class OverlapForm(forms.Form):
    overlap = forms.FloatField(
        min_value=0,
        max_value=0.99,
        initial=DEFAULT_OVERLAP,
        help_text="Intersection over union, for Petridis's protocol only.",
    )


class ReportForm(OverlapForm):
    """The page also sends each system's name, so that one deleted meanwhile can be named."""

    recording = RecordingsField("with-truth")
    detector = forms.Field(widget=forms.MultipleHiddenInput, required=False)
    system = forms.Field(widget=forms.MultipleHiddenInput, required=False)
    title = forms.CharField(max_length=TITLE_LENGTH, required=False)
    missing = forms.ChoiceField(
        label="Recordings for which an uploaded system has no output",
        choices={"": "Stop, and name them", "miss": "Count as missed", "skip": "Leave out"},
        required=False,
    )

    def clean(self) -> None:
        chosen, gone = {}, []
        for field, rows in _offered().items():
            known = rows.in_bulk(ids := ids_in(self.cleaned_data[field] or ()))
            chosen[field] = [known[pk] for pk in ids if pk in known]
            keys = (f"{field} {pk}" for pk in ids if pk not in known)
            gone += [self.data.get(key, key)[:TITLE_LENGTH] for key in keys]
        if gone:
            self.add_error("detector", f"Deleted meanwhile, and so unticked: {some(gone)}.")
        elif not any(chosen.values()):
            self.add_error("detector", "Choose at least one detector.")
        self.cleaned_data |= chosen

    def offers_uploads(self) -> bool:
        return _offered()["system"].exists()

    def systems(self) -> list[tuple[str, System, bool]]:
        """Each one on offer, between its field's name and whether it is ticked."""
        return [
            (field, row, row.pk in ids_in(self[field].value() or ()))
            for field, rows in _offered().items()
            for row in rows
        ]


def _offered() -> dict[str, QuerySet[Any]]:
    scorable = Analysis.objects.finished().filter(recording__ground_truth__isnull=False)
    earlier = Q(Exists(scorable.filter(detector=OuterRef("pk"))), file="")
    return {
        "detector": Detector.objects.filter(Q(retired=False) | earlier).order_by("retired", "pk"),
        "system": UploadedSystem.objects.filter(~Q(sha256="") | Q(job__state__in=ACTIVE)),
    }


class SystemLabelsForm(forms.Form):
    """A meaning for each of an uploaded system's labels, as a truth file's preview asks."""

    def __init__(self, data: Any, system: UploadedSystem) -> None:
        super().__init__(data, label_suffix="")
        meanings, spell = systems.meanings_of(system), spellings_in_use()
        shared = shared_meanings([], spell)
        self.labels = {f"meaning_{i}": x for i, x in enumerate(system.labels[:MAX_OFFERED_LABELS])}
        for name, label in self.labels.items():
            now = replace(meanings[label], labels=tuple(spell.of_labels(meanings[label].labels)))
            self.fields[name] = MeaningField(label, now, shared, spell)

    @property
    def chosen(self) -> dict[str, Meaning]:
        return {self.labels[name]: self.cleaned_data[name] for name in self.changed_data}


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class SystemForm(forms.Form):
    name = LineField(max_length=models.SYSTEM_NAME_LENGTH, help_text="As reports should call it.")
    output = forms.Field(
        widget=_FilesInput,
        help_text="One file, up to 500, or a zip, in any annotation format. Each is paired with the"
        " recording of the same file name or title; a table may name them in a column.",
        error_messages={"required": "Choose the system's output."},
    )
    labels = LineField(
        label="Further labels",
        max_length=1000,
        required=False,
        help_text="Those that it knows but never detected, with commas. Others are not measured.",
    )
    unit = LineField(
        label="Unit of time",
        max_length=40,
        required=False,
        help_text=f"Only if asked for: {UNIT_HELP}.",
    )


def list_reports(request: HttpRequest) -> HttpResponse:
    reports = Report.objects.select_related("job").defer("names")
    return render(request, "reports/list.html", {"page": paged(request, reports, PAGE_SIZE)})


def new(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _blank_form(request)
    form = ReportForm(request.POST)
    if form.is_valid():
        data = form.cleaned_data
        recordings = data.pop("recording").order_by("title", "pk")[: actions.MAX_RECORDINGS + 1]
        chosen = [*data.pop("detector"), *data.pop("system")]
        with showing_refusal(form):
            report = actions.create_report(recordings, chosen, **data)
            return redirect("reports:report", report.pk)
    return render(request, "reports/new.html", {"form": form, "has_truth": True}, status=400)


def _blank_form(request: HttpRequest) -> HttpResponse:
    ids, uploads = (ids_in(request.GET.getlist(name)) for name in ("recording", "system"))
    recording = Recording.objects.filter(pk__in=ids).first()
    if recording and len(ids) == 1 and not hasattr(recording, "ground_truth"):
        messages.info(request, "A report needs ground truth to compare with.")
        return redirect("truth:upload", recording.pk)
    if uploads and not ids:
        answered = UploadedSystem.objects.filter(pk__in=uploads).values("outputs__recording")
        truths = GroundTruth.objects.filter(recording__in=answered)[: actions.MAX_RECORDINGS]
        ids = list(truths.values_list("recording", flat=True))
    detector = actions.detector_on_show(recording) if recording else Detector.objects.builtin()
    form = ReportForm(initial={"recording": ids, "detector": [detector.pk], "system": uploads})
    context = {"form": form, "has_truth": GroundTruth.objects.exists()}
    return render(request, "reports/new.html", context)


def preview(request: HttpRequest) -> HttpResponse:
    """What the form's present choice lacks."""
    form = ReportForm(request.POST)
    form.is_valid()
    chosen = form.cleaned_data.get("recording", Recording.objects.none())
    recordings = list(chosen.only("title")[: actions.MAX_RECORDINGS + 1])
    sources = Sources(recordings, form.cleaned_data["detector"], form.cleaned_data["system"])
    missing = sources.missing_analyses()
    lacking = [(upload, sources.without_output(upload)) for upload in sources.uploads]
    context = {
        "too_many": actions.MAX_RECORDINGS if len(recordings) > actions.MAX_RECORDINGS else 0,
        "missing": len(missing),
        "outdated": {detector for _, detector in missing if detector.retired},
        "lacking": [(x, len(rows), some(rows)) for x, rows in lacking if rows and x.sha256],
    }
    return render(request, "reports/parts/preview.html", context)


def show(request: HttpRequest, pk: int) -> HttpResponse:
    left = Sources.of(report := get_object_or_404(Report.objects.select_related("job"), pk=pk))
    context = {"report": report, "left": left, "gone": some(left.gone)}
    if not report.results:
        return render(request, "reports/waiting.html", context | _progress_of(report.job))
    applied = Proposal.objects.filter(Q(report=pk) | Q(result=pk), job__thresholds__isnull=False)
    context |= report_context(report) | {
        "overlap_form": OverlapForm(initial={"overlap": report.overlap}),
        "linked": set(report.parts.values_list("recording", flat=True)),
        "applied": applied.only("result").order_by("pk").last(),
    }
    return render(request, "reports/report.html", context)


def progress(request: HttpRequest, job_pk: int) -> HttpResponse:
    """Of a report or a search; once it is over, word to load the page again."""
    if job := Job.objects.filter(pk=job_pk, lane=Lane.REPORT, state__in=ACTIVE).first():
        return render(request, "reports/parts/progress.html", _progress_of(job))
    return HttpResponseClientRefresh()


def _progress_of(job: Job) -> dict[str, Any]:
    stage, share = job.stage or "Queued", job.progress
    if not Worker.objects.alive().exists():
        stage = "Queued, but no worker is running"
    elif awaited := job.after.filter(state__in=ACTIVE).count():
        total = job.after.count()
        what = "analyses" if job.after.filter(lane=Lane.ANALYSIS).exists() else "other work"
        stage = f"{job.stage or f'Waiting for {what}'}: {total - awaited} of {total} done"
        share = 1 - awaited / total
    return {"job": job, "stage": stage, "share": share}


def outcomes(request: HttpRequest, pk: int, part_pk: int) -> JsonResponse:
    part = get_object_or_404(ScoredRecording, report=pk, pk=part_pk)
    urls = {
        name: part.recording_id and reverse(f"recordings:{name}", args=[part.recording_id])
        for name in ("playback", "peaks")
    }
    return JsonResponse(urls | outcomes_json(part))


def download(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    report = get_object_or_404(Report, pk=pk)
    if kind not in DOWNLOADS or not report.results:
        raise Http404
    return download_response(report, kind)


def repeat(request: HttpRequest, pk: int) -> HttpResponse:
    report, form = get_object_or_404(Report, pk=pk), OverlapForm(request.POST)
    with showing_refusal(request):
        if not form.is_valid():
            raise ReportError("The overlap must be a number from 0 to 0.99.")
        report = actions.repeat_report(report, overlap=form.cleaned_data["overlap"])
    return redirect("reports:report", report.pk)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    actions.delete_report(report := get_object_or_404(Report, pk=pk))
    messages.success(request, f"“{report}” was deleted.")
    return redirect("reports:list")


def propose(request: HttpRequest, pk: int) -> HttpResponse:
    report = get_object_or_404(Report, pk=pk)
    with showing_refusal(request):
        proposal = threshold_search.propose(report, moves_hand_set="hand_set" in request.POST)
        return redirect("reports:proposal", proposal.pk)
    return redirect("reports:report", pk)


def show_proposal(request: HttpRequest, pk: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.select_related("job"), pk=pk)
    episodes = [episode for each in proposal.detectors for episode in each["episodes"]]
    context = _progress_of(proposal.job) | {
        "proposal": proposal,
        "is_current": bool(proposal.basis) and threshold_search.is_current(proposal),
        "redrawn": sum(bool(x["moves"] and x["is_shown"]) for x in episodes),
        "not_shown": any(x["moves"] and not x["is_shown"] for x in episodes),
        "kept": sum(len(x["kept"]) for x in episodes),
        "overwritten": sum(by_hand for x in episodes for *_, by_hand in x["moves"]),
    }
    return render(request, "reports/proposal.html", context)


def cancel_proposal(request: HttpRequest, pk: int) -> HttpResponse:
    queue.cancel((proposal := get_object_or_404(Proposal, pk=pk)).job)
    report = proposal.report_id
    return redirect("reports:report", report) if report else redirect("reports:list")


def apply(request: HttpRequest, pk: int) -> HttpResponse:
    with showing_refusal(request):
        threshold_search.apply(get_object_or_404(Proposal, pk=pk))
    return redirect("reports:proposal", pk)


def undo(request: HttpRequest, pk: int) -> HttpResponse:
    with showing_refusal(request):
        if kept := threshold_search.undo(get_object_or_404(Proposal, pk=pk)):
            moved = "Thresholds that were moved since, by hand or by a later search,"
            messages.warning(request, f"This search was undone. {moved} stay as they are: {kept}.")
        else:
            messages.success(request, "This search was undone: the earlier thresholds are back.")
    return redirect("reports:proposal", pk)


def list_systems(request: HttpRequest) -> HttpResponse:
    page = paged(request, systems.counted(), PAGE_SIZE)
    reading = any(system.state in ACTIVE for system in page)
    context = {"page": page, "reading": reading, "form": SystemForm()}
    return render(request, "reports/systems.html", context)


def upload_system(request: HttpRequest) -> HttpResponse:
    systems.upload_system(**valid(SystemForm(request.POST, request.FILES)).cleaned_data)
    return go_to(request, reverse("reports:systems"))


def system_labels(request: HttpRequest, pk: int) -> HttpResponse:
    system = get_object_or_404(UploadedSystem.objects.exclude(sha256=""), pk=pk)
    form = SystemLabelsForm(request.POST if request.method == "POST" else None, system)
    if form.is_valid():
        with showing_refusal(form):
            systems.set_meanings(system, form.chosen)
            messages.success(request, f"The labels of “{system}” were saved for new reports.")
            return redirect("reports:systems")
    context, status = {"system": system, "form": form}, 400 if form.errors else 200
    return render(request, "reports/system_labels.html", context, status=status)


def delete_system(request: HttpRequest, pk: int) -> HttpResponse:
    systems.delete_system(system := get_object_or_404(UploadedSystem, pk=pk))
    messages.success(request, f"“{system}” was deleted. Its reports stay.")
    return redirect("reports:systems")
