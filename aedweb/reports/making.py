"""What pages and the API do to reports."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.models import Analysis
from aedweb.analyses.status import status_of
from aedweb.common.text import plain_text
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.recordings.models import TITLE_LENGTH, Recording
from aedweb.reports.models import Report
from aedweb.reports.scoring import score_report
from aedweb.reports.sources import ReportError
from aedweb.truth.models import GroundTruth
from detection.metrics.overlap import DEFAULT_OVERLAP

MAX_RECORDINGS = 500
MAX_DETECTORS = 6


@transaction.atomic
def create_report(
    recordings: Sequence[Recording],
    detectors: Sequence[Detector] = (),
    *,
    overlap: float = DEFAULT_OVERLAP,
    title: str = "",
    thresholds: Mapping[int, Mapping[str, float]] | None = None,
) -> Report:
    """Queue a report, and the analyses that it still lacks.

    The default detector is the first recording's current one. `thresholds`, by detector id, are
    first applied to the recordings, and noted as tuned on them.
    """
    recordings = list(dict.fromkeys(recordings))
    _check(recordings, detectors, overlap)
    detectors = list(dict.fromkeys(detectors)) or [detector_on_show(recordings[0])]
    waits = _queue_missing_analyses(recordings, detectors)
    title = plain_text(title) or _title(recordings, detectors)
    # A job that waits for analyses must not hold a slot that they need.
    job = enqueue(score_report, title=f"Score {title}", lane=Lane.LONG if waits else Lane.ANALYSIS)
    report = Report.objects.create(
        title=title,
        overlap=overlap,
        recording_ids=[recording.pk for recording in recordings],
        detector_ids=[detector.pk for detector in detectors],
        job=job,
    )
    to_apply = [(thresholds or {}).get(detector.pk, {}) for detector in detectors]
    job.arguments = {"report_id": report.pk, "thresholds": to_apply}
    job.save(update_fields=["arguments"])
    return report


def repeat_report(
    report: Report,
    *,
    overlap: float,
    thresholds: Mapping[int, Mapping[str, float]] | None = None,
) -> Report:
    """A new report on the same recordings and detectors, as they are now."""
    recordings = Recording.objects.in_bulk(report.recording_ids)
    detectors = Detector.objects.in_bulk(report.detector_ids)
    if len(recordings) < len(report.recording_ids) or len(detectors) < len(report.detector_ids):
        raise ReportError("A recording or detector of this report has since been deleted.")
    return create_report(
        [recordings[pk] for pk in report.recording_ids],
        [detectors[pk] for pk in report.detector_ids],
        overlap=overlap,
        title=report.title,
        thresholds=thresholds,
    )


@transaction.atomic
def delete_report(report: Report) -> None:
    # Locked first, as the job does when it stores its result.
    list(Job.objects.select_for_update().filter(pk=report.job_id))
    report.delete()
    Job.objects.filter(pk=report.job_id).delete()


def detector_on_show(recording: Recording) -> Detector:
    status = status_of(recording)
    analysis = status.current or status.pending
    return analysis.detector if analysis else Detector.objects.default_for(recording.show)


def _check(recordings: list[Recording], detectors: Sequence[Detector], overlap: float) -> None:
    if not 0 < len(recordings) <= MAX_RECORDINGS:
        raise ReportError(f"A report needs between 1 and {MAX_RECORDINGS} recordings.")
    if len(detectors) > MAX_DETECTORS:
        raise ReportError(f"A report compares at most {MAX_DETECTORS} detectors.")
    if not 0 <= overlap < 1:
        raise ReportError("The overlap must be at least 0 and less than 1.")
    truths = GroundTruth.objects.filter(recording__in=recordings)
    annotated = set(truths.values_list("recording", flat=True))
    for recording in recordings:
        if recording.pk not in annotated:
            raise ReportError(f"“{recording}” has no ground truth.")


def _queue_missing_analyses(recordings: list[Recording], detectors: list[Detector]) -> bool:
    finished = Analysis.objects.finished().filter(recording__in=recordings)
    done = set(finished.values_list("recording", "detector"))
    missing = [(r, d) for r in recordings for d in detectors if (r.pk, d.pk) not in done]
    for recording, detector in missing:
        if detector.retired:
            raise ReportError(f"“{detector}” was removed, and has not analysed “{recording}”.")
        reanalyse(recording, detector, take_over=False)
    return bool(missing)


def _title(recordings: list[Recording], detectors: list[Detector]) -> str:
    subject = recordings[0].title if len(recordings) == 1 else f"{len(recordings)} recordings"
    return f"{' against '.join(map(str, detectors))} on {subject}"[:TITLE_LENGTH]
