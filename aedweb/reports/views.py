from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Worker
from aedweb.recordings.models import Recording
from aedweb.reports.downloads import DOWNLOADS
from aedweb.reports.forms import OverlapForm, ReportForm
from aedweb.reports.making import create_report, delete_report, detector_on_show, repeat_report
from aedweb.reports.models import Report, ScoredRecording
from aedweb.reports.presenting import report_context
from aedweb.reports.sources import ReportError
from detection.exports.names import safe_filename
from detection.metrics.evaluation import in_label_order

PAGE_SIZE = 25


@require_safe
def list_reports(request: HttpRequest) -> HttpResponse:
    page = Paginator(Report.objects.select_related("job"), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    return render(request, "reports/list.html", {"page": page})


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _blank_form(request)
    form = ReportForm(request.POST)
    if form.is_valid():
        data = form.cleaned_data
        recordings = list(data["recording"].order_by("title", "pk"))
        try:
            report = create_report(
                recordings, list(data["detector"]), overlap=data["overlap"], title=data["title"]
            )
        except ReportError as error:
            form.add_error(None, str(error))
        else:
            return redirect("reports:report", report.pk)
    return render(request, "reports/new.html", {"form": form, **form.choices()}, status=400)


def _blank_form(request: HttpRequest) -> HttpResponse:
    ids = [pk for pk in request.GET.getlist("recording") if pk.isdecimal() and len(pk) < 18]
    recording = Recording.objects.filter(pk__in=ids).first()
    if recording and len(ids) == 1 and not hasattr(recording, "ground_truth"):
        messages.info(request, "A report needs ground truth to compare with.")
        return redirect("truth:upload", recording.pk)
    detector = detector_on_show(recording) if recording else Detector.objects.builtin()
    form = ReportForm(initial={"recording": ids, "detector": [detector.pk]})
    return render(request, "reports/new.html", {"form": form, **form.choices()})


@require_safe
def show(request: HttpRequest, pk: int) -> HttpResponse:
    report = _get(pk)
    if not report.results:
        return render(request, "reports/waiting.html", {"report": report})
    context = report_context(report) | {
        "overlap_form": OverlapForm(initial={"overlap": report.overlap}),
        "linked": set(report.parts.values_list("recording", flat=True)),
        "can_improve": any(_best_thresholds(report).values()),
    }
    return render(request, "reports/report.html", context)


@require_safe
def progress(request: HttpRequest, pk: int) -> JsonResponse:
    job = _get(pk).job
    waiting = "Queued" if Worker.objects.alive().exists() else "Queued, but no worker is running"
    return JsonResponse(
        {"active": job.active, "stage": job.stage or waiting, "share": job.progress}
    )


@require_safe
def outcomes(request: HttpRequest, pk: int, part_pk: int) -> JsonResponse:
    part = get_object_or_404(ScoredRecording, report=pk, pk=part_pk)
    urls = {
        name: part.recording_id and reverse(f"recordings:{name}", args=[part.recording_id])
        for name in ("playback", "peaks")
    }
    spans = part.summary["truth"]["spans"]
    labels = in_label_order(row[2] for rows in part.outcomes for row in rows)
    duration = max(part.summary["duration"] or 0, spans[-1][1])
    return JsonResponse(
        {**urls, "duration": duration, "spans": spans, "labels": labels, "outcomes": part.outcomes}
    )


@require_safe
def download(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    report = _get(pk)
    if kind not in DOWNLOADS or not report.results:
        raise Http404
    ending, content_type, write = DOWNLOADS[kind]
    disposition = content_disposition_header(True, safe_filename(report.title) + ending)
    return HttpResponse(write(report), content_type, headers={"Content-Disposition": disposition})


@require_POST
def repeat(request: HttpRequest, pk: int) -> HttpResponse:
    form = OverlapForm(request.POST)
    if form.is_valid():
        return _repeat(request, _get(pk), form.cleaned_data["overlap"], {})
    messages.error(request, "The overlap must be a number from 0 to 0.99.")
    return redirect("reports:report", pk)


@require_POST
def apply_best(request: HttpRequest, pk: int) -> HttpResponse:
    report = _get(pk)
    return _repeat(request, report, report.overlap, _best_thresholds(report))


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    delete_report(report := _get(pk))
    messages.success(request, f"“{report}” was deleted.")
    return redirect("reports:list")


def _get(pk: int) -> Report:
    return get_object_or_404(Report.objects.select_related("job"), pk=pk)


def _repeat(
    request: HttpRequest, report: Report, overlap: float, thresholds: dict[int, dict[str, float]]
) -> HttpResponse:
    try:
        report = repeat_report(report, overlap=overlap, thresholds=thresholds)
    except ReportError as error:
        messages.error(request, str(error))
    return redirect("reports:report", report.pk)


def _best_thresholds(report: Report) -> dict[int, dict[str, float]]:
    return {
        detector["id"]: {
            x["label"]: x["best"]["threshold"] for x in detector["curves"] if x["best"]
        }
        for detector in report.results.get("detectors", ())
    }
