"""What a report's job reads: a recording's truth, and each system's detections in it."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from aedweb.analyses.models import Analysis
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.run import Postponed
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import transcribed
from aedweb.reports.choice import Choice, System
from aedweb.reports.models import ReportError, Tuning, UploadedSystem
from aedweb.truth.models import GroundTruth
from aedweb.truth.store import truth_of
from detection.core.events import SILENCE, TOKEN
from detection.scoring.evaluating import curves_of
from detection.scoring.tracks import Track


@dataclass(frozen=True)
class Detections:
    """`facts` go into the report's summary of the recording."""

    track: Track
    facts: dict[str, Any] = field(default_factory=dict)


def wait_until_settled(choice: Choice) -> None:
    """Give the worker back while analyses are under way, or words that decide reactive tokens."""
    analyses = Analysis.objects.filter(
        recording__in=choice.recordings, detector__in=choice.detectors
    )
    active = Job.objects.filter(state__in=ACTIVE)
    if jobs := list(active.filter(pk__in=analyses.unfinished().values("job"))):
        raise Postponed("Waiting for analyses", after=jobs)
    if jobs := list(words_jobs(choice).filter(state__in=ACTIVE)):
        raise Postponed("Waiting for words", after=jobs)


def words_jobs(choice: Choice) -> QuerySet[Job]:
    """Those whose words decide the reactive tokens that are scored."""
    truths = GroundTruth.objects.filter(recording__in=choice.recordings)
    ids = [pk for pk, labels in truths.values_list("recording", "labels") if TOKEN in labels]
    recordings = Recording.objects.filter(pk__in=ids if choice.detectors else [])
    # An automatic transcript may take days, and the hot spots' job hears the tokens too.
    asked_for = Q(pk__in=recordings.values("transcript_job")) & ~Q(lane=Lane.BACKGROUND)
    return Job.objects.filter(Q(pk__in=recordings.values("words_job")) | asked_for)


def load_truth(recording: Recording) -> GroundTruth:
    if not (truth := truth_of(recording)):
        raise ReportError(f"“{recording}” has been deleted, or has no ground truth any more.")
    if not truth.coverage:
        raise ReportError(f"The ground truth of “{recording}” covers none of its audio.")
    return truth


def load_analysis(recording: Recording, detector: Detector) -> Analysis:
    analyses = recording.analyses.filter(detector=detector)
    if not (analysis := analyses.finished().first()):
        reason = analyses.values_list("job__error", flat=True).last() or "It was cancelled."
        raise ReportError(f"“{detector}” has not analysed “{recording}”. {reason}")
    analysis.detector = detector
    return analysis


def load_detections(truth: GroundTruth, system: System) -> Detections | None:
    """`None` where an uploaded system has no output."""
    if isinstance(system, UploadedSystem):
        return _uploaded(truth.recording, system)
    return _analysed(truth, system)


def tuned_thresholds(recording: Recording, detector: Detector) -> dict[str, float]:
    tunings = Tuning.objects.filter(recording=recording, detector=detector)
    return tunings.values_list("thresholds", flat=True).first() or {}


def _uploaded(recording: Recording, system: UploadedSystem) -> Detections | None:
    if not (output := system.outputs.filter(recording=recording).first()):
        return None
    events = output.events
    curves = curves_of(events, system.labels) if system.has_scores else {}
    track = Track(recording.title, events, labels=system.labels, curves=curves)
    return Detections(track, {"rules": None, "tuned": [], "trained_on_it": False})


def _analysed(truth: GroundTruth, detector: Detector) -> Detections:
    from detection.scoring.thresholds import score_curves, unheard_tokens

    recording = truth.recording
    analysis = load_analysis(recording, detector)
    evidence, (rules, events) = analysis.load_evidence(), analysis.load_detections()
    tuned = tuned_thresholds(recording, detector).items() & rules.thresholds.items()
    facts = {
        "rules": rules.to_json(),
        "tuned": [label for label in truth.labels if label in dict(tuned)],
        "trained_on_it": recording.sha256 in detector.trained_on,
        "tokens_without_words": TOKEN in truth.labels
        and bool(unheard_tokens(evidence, rules, transcribed(recording))),
    }
    # Every engine knows silence, which is decided by loudness.
    labels = {*rules.labels, SILENCE}
    track = Track(recording.title, events, labels=labels, curves=score_curves(evidence, rules))
    return Detections(track, facts)
