"""What detectors found. All of it can be recomputed; what people type is stored elsewhere."""

from pathlib import Path

from django.db import models

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import Span
from detection.core.evidence import Evidence
from detection.core.rules import Rules

SPEECH_OVER_MUSIC = "speech_over_music"


class AnalysisQuerySet(models.QuerySet["Analysis"]):
    def finished(self) -> "AnalysisQuerySet":
        return self.filter(finished_at__isnull=False)

    def unfinished(self) -> "AnalysisQuerySet":
        """Queued, running, failed or cancelled."""
        return self.filter(finished_at__isnull=True)

    def current(self) -> "AnalysisQuerySet":
        return self.filter(is_current=True)


class Analysis(models.Model):
    """One detector's reading of one recording.

    A recording keeps one finished analysis for each detector, and one of them is current. A new
    analysis is a new row, which replaces the old one only when it has finished.

    - `takes_over`: whether it becomes current on finishing, even if another is.
    - `revision` goes up whenever the events, hot spots or words change.
    - `totals`: seconds for each label, and for `SPEECH_OVER_MUSIC`.
    - `strip`: the timeline in miniature; see `summary.strip`.
    - `words_job` transcribes the hot spots, `transcript_job` the whole recording.
    """

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="analyses")
    detector = models.ForeignKey(Detector, on_delete=models.PROTECT, related_name="analyses")
    job = models.OneToOneField(Job, on_delete=models.PROTECT, related_name="+")
    words_job = models.OneToOneField(Job, on_delete=models.SET_NULL, null=True, related_name="+")
    transcript_job = models.OneToOneField(
        Job, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    is_current = models.BooleanField(default=False)
    takes_over = models.BooleanField(default=True)
    revision = models.PositiveIntegerField(default=0)
    rules_json = models.JSONField(default=dict)
    evidence = models.FileField(blank=True)
    warnings = models.JSONField(default=list)
    totals = models.JSONField(default=dict)
    strip = models.JSONField(default=list)
    hot_spot_count = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = AnalysisQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "analyses"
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

    def __str__(self) -> str:
        return f"{self.recording} by {self.detector}"

    @property
    def rules(self) -> Rules:
        return Rules.from_json(self.rules_json)

    @property
    def evidence_name(self) -> str:
        """The same for a detector's next analysis, so a reader never finds the file missing."""
        return f"evidence-{self.detector_id}.npz"

    def load_evidence(self) -> Evidence:
        return Evidence.load(Path(self.evidence.path))

    def load_events(self) -> list[found.Event]:
        rows = self.events.values_list("start", "end", "label", "score", "speaker", "gender")
        return [found.Event(Span(*row[:2]), *row[2:]) for row in rows]

    def load_hot_spots(self) -> list[found.HotSpot]:
        return [row.as_hot_spot() for row in self.hot_spots.all()]


class Event(models.Model):
    # The index below serves look-ups by analysis too.
    analysis = models.ForeignKey(
        Analysis, on_delete=models.CASCADE, related_name="events", db_index=False
    )
    start = models.FloatField()
    end = models.FloatField()
    label = models.TextField()
    score = models.FloatField()
    speaker = models.CharField(max_length=16, blank=True)
    gender = models.CharField(max_length=8, blank=True)

    class Meta:
        ordering = ["start", "id"]
        indexes = [models.Index(fields=["analysis", "start"])]

    def __str__(self) -> str:
        return f"{self.label} {self.start:.1f}-{self.end:.1f}"


class HotSpot(models.Model):
    """`rank` 1 is the best. `reactions` holds objects with start, end, label and score.

    `reaction_labels` repeats their labels, joined by spaces, for filtering.
    """

    analysis = models.ForeignKey(Analysis, on_delete=models.CASCADE, related_name="hot_spots")
    rank = models.PositiveIntegerField()
    start = models.FloatField()
    reaction_start = models.FloatField()
    end = models.FloatField()
    score = models.FloatField(db_index=True)
    text = models.TextField(blank=True)
    speaker = models.CharField(max_length=16, blank=True)
    reactions = models.JSONField(default=list)
    reaction_labels = models.CharField(max_length=100, blank=True)
    strength = models.FloatField(default=0)
    reaction_seconds = models.FloatField(default=0)
    loudness = models.FloatField(default=0)

    class Meta:
        ordering = ["rank"]

    def __str__(self) -> str:
        return f"Hot spot {self.rank}"

    @classmethod
    def from_hot_spot(cls, analysis: Analysis, rank: int, spot: found.HotSpot) -> "HotSpot":
        reactions = [
            {
                "start": float(event.span.start),
                "end": float(event.span.end),
                "label": event.label,
                "score": float(event.score),
            }
            for event in spot.reactions
        ]
        return cls(
            analysis=analysis,
            rank=rank,
            start=spot.span.start,
            reaction_start=spot.reaction_start,
            end=spot.span.end,
            score=spot.score,
            text=spot.text,
            speaker=spot.speaker,
            reactions=reactions,
            reaction_labels=" ".join(sorted({event.label for event in spot.reactions})),
            strength=spot.strength,
            reaction_seconds=spot.reaction_seconds,
            loudness=spot.loudness,
        )

    def as_hot_spot(self) -> found.HotSpot:
        reactions = tuple(
            found.Event(Span(row["start"], row["end"]), row["label"], row["score"])
            for row in self.reactions
        )
        return found.HotSpot(
            span=Span(self.start, self.end),
            reactions=reactions,
            score=self.score,
            text=self.text,
            speaker=self.speaker,
            strength=self.strength,
            reaction_seconds=self.reaction_seconds,
            loudness=self.loudness,
        )
