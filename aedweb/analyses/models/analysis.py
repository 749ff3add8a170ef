"""A detector's reading of a recording, and the thresholds that people chose for it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from django.db import models, transaction

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.files import is_whole
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript, transcript_version
from detection.core import events as found
from detection.core.detector import Rules
from detection.core.errors import ModelError
from detection.core.evidence import Evidence, EvidenceHeader
from detection.pipeline import find_events

Content = TypeVar("Content")
LOST_EVIDENCE = "The stored scores of “{}” are lost or damaged. Re-analyse it."


class AnalysisQuerySet(models.QuerySet["Analysis"]):
    def finished(self) -> "AnalysisQuerySet":
        return self.filter(finished_at__isnull=False)

    def unfinished(self) -> "AnalysisQuerySet":
        """Queued, running, failed or cancelled."""
        return self.filter(finished_at__isnull=True)

    def current(self) -> "AnalysisQuerySet":
        return self.filter(is_current=True)

    @transaction.atomic
    def delete_with_jobs(self) -> None:
        """A job that is running finds its row gone, and stops."""
        # Locked first, so that no job adds events between their deletion and that of the analysis.
        doomed = list(self.select_for_update())
        Analysis.objects.filter(pk__in=[analysis.pk for analysis in doomed]).delete()
        Job.objects.filter(pk__in=[analysis.job_id for analysis in doomed]).delete()


class Analysis(models.Model):
    """The evidence of one detector version about one recording.

    A recording keeps one finished analysis for each detector, and one of them is current. A new
    analysis is a new row, which replaces the old one only when it has finished.

    - `takes_over`: whether it becomes current on finishing, even if another is.
    - `events_from`: the `inputs` from which its stored events were detected.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="analyses")
    detector = models.ForeignKey(Detector, models.PROTECT, related_name="analyses")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    is_current = models.BooleanField(default=False)
    takes_over = models.BooleanField(default=True)
    evidence = models.FileField(blank=True)
    events_from = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = AnalysisQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["recording"], condition=models.Q(is_current=True), name="one_current"
            ),
            models.UniqueConstraint(
                fields=["recording", "detector"],
                condition=models.Q(finished_at__isnull=False),
                name="one_result_per_detector",
            ),
        ]

    @property
    def changed_thresholds(self) -> dict[str, float]:
        """Those in force that differ from the detector's own."""
        rows = Threshold.objects.filter(recording=self.recording, detector=self.detector).in_force()
        defaults = self.detector.rules.thresholds
        return {row.label: row.value for row in rows if row.value != defaults.get(row.label)}

    @property
    def rules(self) -> Rules:
        """The detector's own, with what people have changed for this recording."""
        rules = self.detector.rules.with_thresholds(self.changed_thresholds)
        return replace(rules, speaker_count=self.recording.voice_count)

    @property
    def inputs(self) -> dict[str, Any]:
        """All that its events depend on, besides the evidence."""
        return {
            "thresholds": self.changed_thresholds,
            "speaker_count": self.recording.voice_count,
            "words": transcript_version(self.recording),
        }

    @property
    def evidence_name(self) -> str:
        """The same for a detector's next analysis, so a reader never finds the file missing."""
        return f"evidence-{self.detector_id}.npz"

    def load_evidence(self) -> Evidence:
        if evidence := self.find_evidence():
            return evidence
        raise ModelError(LOST_EVIDENCE.format(self.recording))

    def find_evidence(self) -> Evidence | None:
        return self._read(_read_evidence)

    def find_evidence_header(self) -> EvidenceHeader | None:
        return self._read(_read_header)

    def _read(self, read: Callable[[Path, tuple[int, int]], Content]) -> Content | None:
        """`None` if the evidence is lost or damaged."""
        try:
            status = Path(self.evidence.path).stat()
            return read(Path(self.evidence.path), (status.st_ino, status.st_mtime_ns))
        except (FileNotFoundError, ModelError, ValueError):
            return None

    def require_evidence(self) -> None:
        """A check that is quick enough for the time in which the recording is locked."""
        if not is_whole(self.evidence):
            raise ModelError(LOST_EVIDENCE.format(self.recording))

    def load_detections(self) -> tuple[Rules, list[found.Event]]:
        """The rules and the events that they give, of one moment and without corrections."""
        while True:
            self.refresh_from_db()
            inputs, rules, stored = self.inputs, self.rules, self.events_from
            events = self.events.detected().as_events() if stored == inputs else self.find_events()
            self.refresh_from_db()
            if (self.inputs, self.events_from) == (inputs, stored):
                return rules, events

    def find_events(self) -> list[found.Event]:
        return find_events(self.load_evidence(), self.rules, load_transcript(self.recording))


@lru_cache(maxsize=2)
def _read_evidence(path: Path, version: tuple[int, int]) -> Evidence:
    """Every edit and every zoom of the curves reads it; `version` tells a replaced file apart."""
    return Evidence.load(path)


@lru_cache(maxsize=32)
def _read_header(path: Path, version: tuple[int, int]) -> EvidenceHeader:
    return EvidenceHeader.load(path)


class EventQuerySet(models.QuerySet["Event"]):
    def detected(self) -> "EventQuerySet":
        return self.exclude(correction=Event.ADDED)

    def corrected(self) -> "EventQuerySet":
        return self.exclude(correction=Event.REMOVED)

    def shown(self) -> "EventQuerySet":
        return self.corrected().filter(analysis__is_current=True)

    def as_events(self) -> list[found.Event]:
        rows = sorted(self.order_by().values_list(*Event.COLUMNS))
        return [found.Event(found.Span(*row[:2]), *row[2:]) for row in rows]


class Event(models.Model):
    """`speaker` is the detector's voice, such as "S1"; a `Speaker` row says what it is called.

    `correction` tells what people's corrections have removed from the detector's events or added.
    """

    ADDED, REMOVED = "added", "removed"
    COLUMNS = ("start", "end", "label", "score", "speaker", "gender")

    # The index below serves look-ups by analysis too.
    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="events", db_index=False)
    start = models.FloatField()
    end = models.FloatField()
    label = models.TextField()
    score = models.FloatField()
    speaker = models.CharField(max_length=16, blank=True)
    gender = models.CharField(max_length=8, blank=True)
    correction = models.CharField(max_length=8, blank=True)

    objects = EventQuerySet.as_manager()

    class Meta:
        ordering = ["start", "id"]
        indexes = [
            models.Index(fields=["analysis", "start"]),
            models.Index(
                fields=["analysis"], condition=models.Q(correction="added"), name="added_events"
            ),
        ]


class ThresholdQuerySet(models.QuerySet["Threshold"]):
    def in_force(self) -> list["Threshold"]:
        return list({row.key: row for row in self.order_by("pk")}.values())


class Threshold(models.Model):
    """A label's newest row is in force; without one, the detector's own threshold is.

    A search adds its rows over the earlier ones, so deleting them undoes it, whatever came later.

    - `tuned`: it was chosen on this recording's own truth, and not by hand. Reports warn of that.
    - `search`: the job that chose it, for as long as that search has a page.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="thresholds")
    detector = models.ForeignKey(Detector, models.CASCADE, related_name="+")
    label = models.TextField()
    value = models.FloatField()
    tuned = models.BooleanField(default=False)
    search = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="thresholds")

    objects = ThresholdQuerySet.as_manager()

    @property
    def key(self) -> tuple[int, int, str]:
        return self.recording_id, self.detector_id, self.label


def tuned_labels(recording: Recording, detector: Detector) -> set[str]:
    rows = Threshold.objects.filter(recording=recording, detector=detector).in_force()
    return {row.label for row in rows if row.tuned}


def set_by_hand(recording: Recording, detector: Detector, values: Mapping[str, float]) -> None:
    """Labels that the detector lacks are ignored. A slider moved back to a tuned value is tuned."""
    defaults = detector.rules.thresholds
    for label in values.keys() & defaults.keys():
        rows = recording.thresholds.filter(detector=detector, label=label)
        value, tuned = values[label], rows.filter(tuned=True).order_by("pk").last()
        if tuned and tuned.value == value:
            rows.filter(pk__gt=tuned.pk).delete()
        elif value == defaults[label]:
            rows.delete()
        else:
            rows.filter(pk__gt=tuned.pk if tuned else 0).delete()
            rows.create(recording=recording, detector=detector, label=label, value=value)


def inherit_thresholds(recording: Recording, detector: Detector) -> None:
    """A built-in detector's new version keeps those of the last one, with their origins."""
    versions = recording.analyses.filter(detector__engine=detector.engine, detector__file="")
    last = versions.finished().order_by("detector").last()
    if not (detector.is_builtin and last) or last.detector == detector:
        return
    own = recording.thresholds.filter(detector=detector).values("label")
    earlier = recording.thresholds.filter(detector=last.detector).exclude(label__in=own)
    for row in earlier.order_by("pk"):
        row.pk, row.detector = None, detector
        row.save()
