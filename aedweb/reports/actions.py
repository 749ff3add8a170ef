"""What pages and the API do to reports."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction

from aedweb.analyses.status import status_of
from aedweb.common.forms import plain_text
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.recordings.models import TITLE_LENGTH, Recording
from aedweb.reports.models import Proposal, Report, ReportError, UploadedSystem
from aedweb.reports.scoring import score_report
from aedweb.reports.sources import Sources, System
from aedweb.truth.models import GroundTruth
from detection.evaluation.event_based import DEFAULT_OVERLAP
from detection.evaluation.wording import some

MAX_RECORDINGS = 500
MAX_DETECTORS = 6


@transaction.atomic
def create_report(
    recordings: Sequence[Recording],
    systems: Sequence[System] = (),
    *,
    overlap: float = DEFAULT_OVERLAP,
    title: str = "",
    missing: str = "",
    after: Iterable[Job] = (),
) -> Report:
    """Queue a report, and the analyses that it lacks. By default it scores the detector on show."""
    recordings = list(dict.fromkeys(recordings))
    _check(recordings, systems)
    systems = list(dict.fromkeys(systems)) or [detector_on_show(recordings[0])]
    detectors = [each for each in systems if isinstance(each, Detector)]
    uploads = [each for each in systems if isinstance(each, UploadedSystem)]
    sources = Sources(recordings, detectors, uploads).runnable()
    sources.check_outputs(missing)
    subject = recordings[0].title if len(recordings) == 1 else f"{len(recordings)} recordings"
    names = " against ".join(map(str, sources.systems))
    title = plain_text(title) or f"{names} on {subject}"[:TITLE_LENGTH]
    awaited = [*after, *sources.queue_missing_analyses(), *(x.job for x in uploads if x.job)]
    job = enqueue(score_report, title=f"Score {title}", lane=Lane.REPORT, after=awaited)
    return Report.objects.create(
        title=title, overlap=overlap, missing=missing, job=job, **sources.stored()
    )


def repeat_report(report: Report, *, overlap: float, after: Iterable[Job] = ()) -> Report:
    """A new report on the same recordings and systems as they are now, without deleted ones."""
    left = Sources.of(report)
    if not left.can_be_scored:
        raise ReportError(f"Nothing is left to score without {some(left.gone)}.")
    # The old title may count or name what is gone.
    same: dict[str, Any] = {"title": "" if left.gone else report.title, "missing": report.missing}
    return create_report(left.recordings, left.systems, overlap=overlap, after=after, **same)


@transaction.atomic
def delete_report(report: Report) -> None:
    # Locked first, as the job does when it stores its result.
    list(Job.objects.select_for_update().filter(pk=report.job_id))
    report.delete()
    orphans = Proposal.objects.filter(report=None, result=None)
    jobs = [report.job_id, *orphans.values_list("job", flat=True)]
    orphans.delete()
    Job.objects.filter(pk__in=jobs).delete()


def detector_on_show(recording: Recording) -> Detector:
    status = status_of(recording)
    analysis = status.current or status.pending
    if analysis and (analysis.detector.is_builtin or not analysis.detector.retired):
        return analysis.detector
    return Detector.objects.default_for(recording.show)


def _check(recordings: list[Recording], systems: Sequence[System]) -> None:
    if not 0 < len(recordings) <= MAX_RECORDINGS:
        raise ReportError(f"A report needs between 1 and {MAX_RECORDINGS} recordings.")
    if len(systems) > MAX_DETECTORS:
        raise ReportError(f"A report compares at most {MAX_DETECTORS} detectors.")
    truths = GroundTruth.objects.filter(recording__in=recordings)
    annotated = set(truths.values_list("recording", flat=True))
    if lacking := [each.title for each in recordings if each.pk not in annotated]:
        raise ReportError(f"There is no ground truth for {some(lacking)}.")
