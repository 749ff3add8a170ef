"""The pages of reports, of their threshold searches and of uploaded systems."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from aedweb.common.errors import showing_refusal
from aedweb.common.forms import go_to, ids_in, valid
from aedweb.detectors.models import Detector
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane, Worker
from aedweb.recordings.models import Recording
from aedweb.reports import actions, systems, threshold_search
from aedweb.reports.downloads import DOWNLOADS, download_response
from aedweb.reports.forms import OverlapForm, ReportForm, SystemForm, SystemLabelsForm
from aedweb.reports.models import Proposal, Report, ReportError, ScoredRecording, UploadedSystem
from aedweb.reports.page import outcomes_json, report_context
from aedweb.reports.sources import Sources
from aedweb.truth.models import GroundTruth
from detection.evaluation.wording import some

PAGE_SIZE = 25


def list_reports(request: HttpRequest) -> HttpResponse:
    reports = Report.objects.select_related("job").defer("names")
    page = Paginator(reports, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "reports/list.html", {"page": page})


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
    left = Sources.of(report := get_object_or_404(Report, pk=pk))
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
    proposal = get_object_or_404(Proposal, pk=pk)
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
    page = Paginator(systems.counted(), PAGE_SIZE).get_page(request.GET.get("page"))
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
