"""What a report's job reads: a recording's truth, and each detector's analysis of it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from aedweb.analyses.actions import set_thresholds
from aedweb.analyses.models import Analysis
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording
from aedweb.reports.models import Report, Tuning
from aedweb.truth.models import GroundTruth
from aedweb.truth.store import truth_of
from detection.core.errors import DetectionError
from detection.core.events import SILENCE, Event
from detection.core.rules import Rules

POLL_SECONDS = 0.5


class ReportError(DetectionError):
    """A report cannot be made from what was chosen."""


@dataclass(frozen=True)
class Detections:
    """`tuned` lists the labels whose thresholds were chosen on this recording's truth."""

    analysis: Analysis
    rules: Rules
    events: list[Event]
    tuned: list[str]

    @property
    def labels(self) -> set[str]:
        """Every engine knows silence, which is decided by loudness."""
        return {*self.rules.labels, SILENCE}


def wait_for_analyses(run: Run, report: Report) -> None:
    analyses = Analysis.objects.filter(
        recording__in=report.recording_ids, detector__in=report.detector_ids
    )
    needed = len(report.recording_ids) * len(report.detector_ids)
    while (finished := analyses.finished().count()) < needed:
        jobs = Job.objects.filter(pk__in=analyses.unfinished().values("job"), state__in=ACTIVE)
        if not (shares := list(jobs.values_list("progress", flat=True))):
            return
        run.progress("Waiting for analyses")((finished + sum(shares)) / needed)
        time.sleep(POLL_SECONDS)


def load_truth(recording_id: int) -> GroundTruth:
    if not (recording := Recording.objects.filter(pk=recording_id).first()):
        raise ReportError("One of the recordings has been deleted.")
    if not (truth := truth_of(recording)):
        raise ReportError(f"“{recording}” has no ground truth any more.")
    return truth


def load_detections(
    recording: Recording, detector: Detector, thresholds: Mapping[str, float]
) -> Detections:
    """Apply `thresholds`, if any."""
    analyses = recording.analyses.filter(detector=detector)
    if not (analysis := analyses.finished().first()):
        reason = analyses.values_list("job__error", flat=True).last() or "It was cancelled."
        raise ReportError(f"“{detector}” has not analysed “{recording}”. {reason}")
    owners = {"recording": recording, "detector": detector}
    tuning = Tuning.objects.filter(**owners).first() or Tuning(**owners)
    if thresholds:
        set_thresholds(analysis, thresholds)
        tuning.thresholds |= thresholds
        tuning.save()
    rules, events = analysis.load_detections()
    tuned = [
        label for label, value in rules.thresholds.items() if tuning.thresholds.get(label) == value
    ]
    return Detections(analysis, rules, events, tuned)
