from collections.abc import Iterable

from django.db import models

from aedweb.common.formatting import clock
from aedweb.recordings.models import TITLE_LENGTH, Recording, Show
from detection.core.coverage import ALL_TIME, Coverage
from detection.core.events import Event, Span

FORMAT_VERSION = 1
# Tools round their times, and decoders differ by a frame or two.
END_TOLERANCE = 0.1


def runs_past_end(span: Span, duration: float | None) -> bool:
    return duration is not None and span.end > duration + END_TOLERANCE


def past_end_warnings(spans: Iterable[Span], duration: float | None) -> list[str]:
    ends = [span.end for span in spans if runs_past_end(span, duration)]
    if not ends:
        return []
    return [
        f"{len(ends)} {'row runs' if len(ends) == 1 else 'rows run'} past the end of the recording"
        f" ({clock(duration)}), as far as {clock(max(ends))}. The times are kept, but only the"
        " recording can be scored. Is this the right file, and is it in seconds?"
    ]


class AnnotationFile(models.Model):
    """A file as it was uploaded; a draft until a `GroundTruth` points at it.

    It is small, so it lives in the database and changes in one transaction with its events.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="annotation_files")
    name = models.CharField(max_length=TITLE_LENGTH)
    content = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class GroundTruth(models.Model):
    """What really happens in a recording, for `labels` and within `spans`.

    Events are stored as given: scorers merge and clip them. `version` changes at every save.
    `named` is the recording's name inside the file, and `mapping` gave its labels their meaning.
    """

    class Source(models.TextChoices):
        UPLOADED = "uploaded"
        CORRECTED = "corrected"

    recording = models.OneToOneField(Recording, models.CASCADE, related_name="ground_truth")
    source = models.CharField(max_length=10, choices=Source)
    version = models.BigIntegerField()
    format_version = models.PositiveSmallIntegerField(default=FORMAT_VERSION)
    event_rows = models.JSONField(default=list)
    labels = models.JSONField(default=list)
    span_rows = models.JSONField(default=list)
    approximate = models.BooleanField(default=False)
    file = models.OneToOneField(AnnotationFile, models.SET_NULL, null=True, related_name="truth")
    filename = models.CharField(max_length=TITLE_LENGTH, blank=True)
    named = models.TextField(blank=True)
    mapping = models.JSONField(default=dict)
    file_warnings = models.JSONField(default=list)
    updated = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Ground truth of {self.recording}"

    @property
    def events(self) -> list[Event]:
        return [
            Event(Span(start, end), label, speaker=speaker, gender=gender)
            for start, end, label, speaker, gender in self.event_rows
        ]

    @property
    def coverage(self) -> Coverage:
        """Cut to the audio. Until its length is known, the last event stands for the end."""
        spans = [Span(*row) for row in self.span_rows] or [ALL_TIME]
        last = max((row[1] for row in (*self.event_rows, *self.span_rows)), default=0.0)
        return Coverage.of(self.labels, spans).cut(self.recording.duration or last)

    @property
    def spans(self) -> list[Span]:
        return self.coverage.spans

    @property
    def warnings(self) -> list[str]:
        spans = (Span(*row[:2]) for row in self.event_rows)
        return [*self.file_warnings, *past_end_warnings(spans, self.recording.duration)]


class ShowMapping(models.Model):
    """The meanings that people chose for a show's labels, where they differ from the usual."""

    show = models.OneToOneField(Show, models.CASCADE, related_name="label_mapping")
    format_version = models.PositiveSmallIntegerField(default=FORMAT_VERSION)
    mapping = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Label mapping of {self.show}"
