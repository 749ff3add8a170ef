"""A report is a snapshot: nothing that later happens to its sources changes it."""

import json
import zlib
from base64 import b64decode
from functools import cached_property

from django.db import models

from aedweb.detectors.models import Versioned
from aedweb.jobs.models import Job
from aedweb.recordings.models import TITLE_LENGTH, Recording
from aedweb.reports.summary import Snapshot
from detection.core.errors import DetectionError
from detection.core.events import Event, Span

# Version 1 has no intervals, differences, threshold-free scores or detector versions.
FORMAT_VERSION = 2
SYSTEM_NAME_LENGTH = 100


class ReportError(DetectionError):
    """A report cannot be made from what was chosen."""


class UploadedSystem(Versioned, models.Model):
    """Another system's output. It is no `Detector`, so nothing can ask it to analyse audio.

    It never changes once it is read, and `sha256` is of its events. A large upload is read by a
    `job`, and has no hash until then. `mapping` has the meanings that people chose for its labels.
    """

    name = models.CharField(max_length=SYSTEM_NAME_LENGTH)
    sha256 = models.CharField(max_length=64, blank=True)
    labels = models.JSONField(default=list)
    mapping = models.JSONField(default=dict)
    has_scores = models.BooleanField(default=False)
    warnings = models.JSONField(default=list)
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        return self.job.state if self.job else "done"

    @property
    def error(self) -> str:
        return self.job.error if self.job else ""


class SystemFile(models.Model):
    """An uploaded file that waits for its system's job."""

    system = models.ForeignKey(UploadedSystem, models.CASCADE, related_name="files")
    name = models.TextField()
    content = models.BinaryField()


class SystemOutput(models.Model):
    """What a system detected in one recording. Without a row, it said nothing of that one."""

    system = models.ForeignKey(UploadedSystem, models.CASCADE, related_name="outputs")
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    event_rows = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["system", "recording"], name="one_output_each")
        ]

    @property
    def events(self) -> list[Event]:
        """A text among the rows is a batch of them, deflated. Earlier releases stored none."""
        batches = (
            json.loads(zlib.decompress(b64decode(x))) if isinstance(x, str) else [x]
            for x in self.event_rows
        )
        return [Event(Span(start, end), *rest) for x in batches for start, end, *rest in x]


class Report(models.Model):
    """`results` holds the pooled figures, and is empty until the job is done.

    `names` has what was chosen, by keys such as "recording 7", to name it once it is deleted.
    `missing` says what becomes of a recording without output, as in `detection.evaluate`.
    """

    title = models.CharField(max_length=TITLE_LENGTH)
    overlap = models.FloatField()
    missing = models.CharField(max_length=4, blank=True)
    recording_ids = models.JSONField()
    detector_ids = models.JSONField()
    system_ids = models.JSONField(default=list)
    names = models.JSONField(default=dict)
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    format_version = models.PositiveSmallIntegerField(default=FORMAT_VERSION)
    results = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.results)


class ScoredRecording(models.Model):
    """One recording's share of a report; it outlives the recording.

    `summary["detectors"]` and `outcomes` follow the order of the report's detectors, with `None`
    for a system without output. An outcome is a row of start, end, label, whether it is on the
    truth's side, kind and overlap.
    """

    report = models.ForeignKey(Report, models.CASCADE, related_name="parts")
    recording = models.ForeignKey(Recording, models.SET_NULL, null=True, related_name="+")
    summary = models.JSONField()
    outcomes = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.summary["title"]


class Proposal(models.Model):
    """Better thresholds for the recordings of a `report`, which change nothing until applied.

    - `basis`: a hash of all that the search read, since the promise holds only for that.
    - `changes`: the recording, detector, label and new value of each threshold.
    - `detectors`: what the page shows of each.
    - `result`: the report that was made with them.
    """

    report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="proposals")
    result = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    moves_hand_set = models.BooleanField(default=False)
    basis = models.CharField(max_length=64, blank=True)
    changes = models.JSONField(default=list)
    detectors = models.JSONField(default=list)

    @property
    def is_applied(self) -> bool:
        return self.job.thresholds.exists()
