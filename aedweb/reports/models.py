"""A report is a snapshot: nothing that later happens to its sources changes it."""

from django.db import models

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import TITLE_LENGTH, Recording

FORMAT_VERSION = 1


class Report(models.Model):
    """`results` holds the pooled figures, and is empty until the job is done."""

    title = models.CharField(max_length=TITLE_LENGTH)
    overlap = models.FloatField()
    recording_ids = models.JSONField()
    detector_ids = models.JSONField()
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    format_version = models.PositiveSmallIntegerField(default=FORMAT_VERSION)
    results = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title


class ScoredRecording(models.Model):
    """One recording's share of a report; it outlives the recording.

    `summary["detectors"]` and `outcomes` follow the order of the report's detectors. An outcome is
    a row of start, end, label, whether it is on the truth's side, kind and overlap.
    """

    report = models.ForeignKey(Report, models.CASCADE, related_name="parts")
    recording = models.ForeignKey(Recording, models.SET_NULL, null=True, related_name="+")
    summary = models.JSONField()
    outcomes = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.summary["title"]


class Tuning(models.Model):
    """Thresholds that were chosen on a recording's own truth, so that later reports say so."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    detector = models.ForeignKey(Detector, models.CASCADE, related_name="+")
    thresholds = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["recording", "detector"], name="one_tuning_each")
        ]

    def __str__(self) -> str:
        return f"Thresholds of {self.detector} for {self.recording}"
