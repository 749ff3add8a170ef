from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from aedweb.common.forms import ids_in
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from aedweb.reports import actions, error_spans
from aedweb.reports.downloads import DOWNLOADS
from aedweb.reports.forms import OverlapForm, ReportForm
from aedweb.reports.models import Proposal, Report, ReportError, ScoredRecording, SystemOutput
from aedweb.reports.presenting import list_row, report_context
from aedweb.reports.sources import Choice, missing_analyses, still_there
from aedweb.reports.views.common import poll, progress_of, report_with
from aedweb.truth.models import GroundTruth
from detection.evaluation.wording import some
from detection.exports.episode import safe_filename

PAGE_SIZE = 25


@require_safe
def list_reports(request: HttpRequest) -> HttpResponse:
    reports = Report.objects.select_related("job").defer("names")
    page = Paginator(reports, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "reports/list.html", {"page": page, "rows": map(list_row, page)})


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _blank_form(request)
    form = ReportForm(request.POST)
    if form.is_valid():
        data = form.cleaned_data
        recordings = list(data["recording"].order_by("title", "pk")[: actions.MAX_RECORDINGS + 1])
        try:
            report = actions.create_report(
                recordings, data["systems"], overlap=data["overlap"], title=data["title"]
            )
        except ReportError as error:
            form.add_error(None, str(error))
        else:
            return redirect("reports:report", report.pk)
    return render(request, "reports/new.html", {"form": form, "has_truth": True}, status=400)


def _blank_form(request: HttpRequest) -> HttpResponse:
    ids, systems = (ids_in(request.GET.getlist(name)) for name in ("recording", "system"))
    recording = Recording.objects.filter(pk__in=ids).first()
    if recording and len(ids) == 1 and not hasattr(recording, "ground_truth"):
        messages.info(request, "A report needs ground truth to compare with.")
        return redirect("truth:upload", recording.pk)
    if systems and not ids:
        outputs = SystemOutput.objects.filter(
            system__in=systems, recording__ground_truth__isnull=False
        )
        ids = list(outputs.values_list("recording", flat=True)[: actions.MAX_RECORDINGS])
    detector = actions.detector_on_show(recording) if recording else Detector.objects.builtin()
    form = ReportForm(initial={"recording": ids, "detector": [detector.pk], "system": systems})
    context = {"form": form, "has_truth": GroundTruth.objects.exists()}
    return render(request, "reports/new.html", context)


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    """What the form's present choice lacks."""
    form = ReportForm(request.POST)
    form.is_valid()
    chosen = form.cleaned_data.get("recording", Recording.objects.none())
    recordings = list(chosen.only("title")[: actions.MAX_RECORDINGS + 1])
    systems = form.cleaned_data["systems"]
    detectors = [each for each in systems if isinstance(each, Detector)]
    missing = missing_analyses(Choice(recordings, detectors, []))
    lacking = [
        (each, len(recordings) - each.outputs.filter(recording__in=recordings).count())
        for each in systems
        if not isinstance(each, Detector) and each.sha256
    ]
    context = {
        "too_many": actions.MAX_RECORDINGS if len(recordings) > actions.MAX_RECORDINGS else 0,
        "missing": len(missing),
        "outdated": {detector for _, detector in missing if detector.retired},
        "lacking": [(system, count) for system, count in lacking if count],
    }
    return render(request, "reports/parts/preview.html", context)


@require_safe
def show(request: HttpRequest, pk: int) -> HttpResponse:
    report = report_with(pk)
    choice, gone = still_there(report)
    applied = Proposal.objects.filter(Q(report=pk) | Q(result=pk), job__thresholds__isnull=False)
    context = {
        "gone": some(gone),
        "can_repeat": bool(choice.recordings and choice.systems),
        "applied": applied.only("result").order_by("pk").last(),
    }
    if not report.results:
        context |= progress_of(report.job) | {"report": report}
        return render(request, "reports/waiting.html", context)
    context |= report_context(report) | {
        "overlap_form": OverlapForm(initial={"overlap": report.overlap}),
        "linked": set(report.parts.values_list("recording", flat=True)),
        "can_tune": bool(choice.recordings and choice.detectors),
    }
    return render(request, "reports/report.html", context)


@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    return poll(
        request, Job.objects.filter(pk__in=Report.objects.filter(pk=pk).values("job")).first()
    )


@require_safe
def outcomes(request: HttpRequest, pk: int, part_pk: int) -> JsonResponse:
    part = get_object_or_404(ScoredRecording, report=pk, pk=part_pk)
    urls = {
        name: part.recording_id and reverse(f"recordings:{name}", args=[part.recording_id])
        for name in ("playback", "peaks")
    }
    systems = [None if rows is None else error_spans.to_json(rows) for rows in part.outcomes]
    about = {"duration": error_spans.duration_of(part), "spans": part.summary["truth"]["spans"]}
    return JsonResponse({**urls, **about, "systems": systems})


@require_safe
def download(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    report = report_with(pk)
    if kind not in DOWNLOADS or not report.results:
        raise Http404
    ending, content_type, write = DOWNLOADS[kind]
    disposition = content_disposition_header(True, safe_filename(report.title) + ending)
    return HttpResponse(write(report), content_type, headers={"Content-Disposition": disposition})


@require_POST
def repeat(request: HttpRequest, pk: int) -> HttpResponse:
    report, form = report_with(pk), OverlapForm(request.POST)
    try:
        if not form.is_valid():
            raise ReportError("The overlap must be a number from 0 to 0.99.")
        report = actions.repeat_report(report, overlap=form.cleaned_data["overlap"])
    except ReportError as error:
        messages.error(request, str(error))
    return redirect("reports:report", report.pk)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    actions.delete_report(report := report_with(pk))
    messages.success(request, f"“{report}” was deleted.")
    return redirect("reports:list")
