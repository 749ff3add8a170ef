"""What a report scores: the recordings' truth, and each system's detections in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.models import Analysis
from aedweb.analyses.models.thresholds import tuned_labels
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.run import Postponed
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import transcribed
from aedweb.reports.models import Report, ReportError, UploadedSystem
from aedweb.truth.models import GroundTruth
from aedweb.truth.store import truth_of
from detection.core.events import SILENCE, TOKEN
from detection.evaluation.evaluate import curves_of
from detection.evaluation.tracks import Track
from detection.evaluation.wording import some

# What a report scores: recordings, and the detectors and uploaded systems that it compares.

System = Detector | UploadedSystem


class Choice(NamedTuple):
    recordings: list[Recording]
    detectors: list[Detector]
    uploads: list[UploadedSystem]

    @property
    def systems(self) -> list[System]:
        return [*self.detectors, *self.uploads]

    def stored(self) -> dict[str, object]:
        """As the fields of a `Report`."""
        kinds: dict[str, Any] = dict(zip(("recording", "detector", "system"), self, strict=True))
        ids = {f"{kind}_ids": [row.pk for row in rows] for kind, rows in kinds.items()}
        names = {f"{kind} {row.pk}": str(row) for kind, rows in kinds.items() for row in rows}
        return {**ids, "names": names}


def still_there(report: Report) -> tuple[Choice, list[str]]:
    """What can still be scored, and the names of the rest."""
    recordings = Recording.objects.filter(ground_truth__isnull=False).in_bulk(report.recording_ids)
    known = Detector.objects.available() | Detector.objects.outdated()
    detectors = known.in_bulk(report.detector_ids)
    uploads = UploadedSystem.objects.in_bulk(report.system_ids)
    gone: list[str] = []

    def kept(kind: str, ids: list[int], rows: dict) -> list:
        keys = (f"{kind} {pk}" for pk in ids if pk not in rows)
        gone.extend(report.names.get(key, key) for key in keys)
        return [rows[pk] for pk in ids if pk in rows]

    choice = Choice(
        kept("recording", report.recording_ids, recordings),
        kept("detector", report.detector_ids, detectors),
        kept("system", report.system_ids, uploads),
    )
    return choice, gone


def whole_choice(report: Report) -> Choice:
    choice, gone = still_there(report)
    if gone:
        raise ReportError(f"Deleted, or without ground truth now: {some(gone)}.")
    return choice


def runnable(detectors: Sequence[Detector], recordings: Sequence[Recording]) -> list[Detector]:
    """An earlier built-in version cannot analyse, so it gives way if it lacks a recording."""
    finished = Analysis.objects.finished().filter(recording__in=recordings)
    counts = dict(finished.values_list("detector").annotate(Count("pk")).order_by())
    chosen = []
    for detector in detectors:
        if detector.retired and counts.get(detector.pk, 0) < len(recordings):
            if not detector.is_outdated or detector.latest in detectors:
                done = set(finished.filter(detector=detector).values_list("recording", flat=True))
                lacking = some([each.title for each in recordings if each.pk not in done])
                raise ReportError(
                    f"“{detector}” can no longer run, and has not analysed {lacking}."
                )
            detector = detector.latest
        chosen.append(detector)
    return list(dict.fromkeys(chosen))


def missing_analyses(choice: Choice) -> list[tuple[Recording, Detector]]:
    finished = Analysis.objects.finished().filter(recording__in=choice.recordings)
    done = set(finished.values_list("recording", "detector"))
    return [(r, d) for r in choice.recordings for d in choice.detectors if (r.pk, d.pk) not in done]


def queue_missing_analyses(choice: Choice) -> list[Job]:
    """As bulk work, so that no upload waits behind them. The episodes show what they did."""
    return [reanalyse(*pair, take_over=False, bulk=True).job for pair in missing_analyses(choice)]


# What a report's job reads: a recording's truth, and each system's detections in it.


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


def _uploaded(recording: Recording, system: UploadedSystem) -> Detections | None:
    if not (output := system.outputs.filter(recording=recording).first()):
        return None
    events = output.events
    curves = curves_of(events, system.labels) if system.has_scores else {}
    track = Track(recording.title, events, labels=system.labels, curves=curves)
    return Detections(track, {"rules": None, "tuned": [], "trained_on_it": False})


def _analysed(truth: GroundTruth, detector: Detector) -> Detections:
    from detection.evaluation.thresholds import score_curves, unheard_tokens

    recording = truth.recording
    analysis = load_analysis(recording, detector)
    evidence, (rules, events) = analysis.load_evidence(), analysis.load_detections()
    tuned = tuned_labels(recording, detector)
    facts = {
        "rules": rules.to_json(),
        "tuned": [label for label in truth.labels if label in tuned],
        "trained_on_it": recording.sha256 in detector.trained_on,
        "tokens_without_words": TOKEN in truth.labels
        and bool(unheard_tokens(evidence, rules, transcribed(recording))),
    }
    # Every engine knows silence, which is decided by loudness.
    labels = {*rules.labels, SILENCE}
    track = Track(recording.title, events, labels=labels, curves=score_curves(evidence, rules))
    return Detections(track, facts)
