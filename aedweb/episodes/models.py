"""What people did to an episode. It is stored by time, so it outlives any analysis."""

from django.conf import settings
from django.db import models

from aedweb.recordings.models import TITLE_LENGTH, Recording
from detection.core.events import Span

NAME_LENGTH = 80


class Correction(models.Model):
    """One step of correcting: an event `removed`, one `added`, or both.

    Each holds start, end and label. `added` also has a gender and a `voice`: the start and end of
    a turn by its speaker, because another analysis may number the speakers differently.
    """

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="corrections")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    removed = models.JSONField(null=True)
    added = models.JSONField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Correction {self.pk} of {self.recording}"


class SpeakerName(models.Model):
    """A name for the voice that spoke during `turns`. Voices with one name are merged."""

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="speaker_names")
    name = models.CharField(max_length=NAME_LENGTH)
    turns = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class HotSpotEdit(models.Model):
    """It belongs to whichever hot spot has its reaction during `anchor`, or else stands alone.

    `span` holds the edges as they were last seen, so a starred clip never changes by itself.
    """

    recording = models.ForeignKey(
        Recording, on_delete=models.CASCADE, related_name="hot_spot_edits"
    )
    anchor_start = models.FloatField()
    anchor_end = models.FloatField()
    start = models.FloatField()
    end = models.FloatField()
    score = models.FloatField(default=0)
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    starred = models.BooleanField(default=False)
    dismissed = models.BooleanField(default=False)
    trimmed = models.BooleanField(default=False)
    added = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.title or f"Hot spot at {self.start:.1f} s"

    @property
    def anchor(self) -> Span:
        return Span(self.anchor_start, self.anchor_end)

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def changes_nothing(self) -> bool:
        return not (self.title or self.starred or self.dismissed or self.trimmed or self.added)


class EditState(models.Model):
    """Exists once a recording has been edited; `revision` counts the edits.

    `totals` and the `ListedHotSpot` rows were worked out at `analysis_revision`, and can be
    worked out again.
    """

    recording = models.OneToOneField(Recording, on_delete=models.CASCADE, related_name="edit_state")
    revision = models.PositiveIntegerField(default=0)
    analysis_revision = models.PositiveIntegerField(default=0)
    totals = models.JSONField(default=dict)
    hot_spot_count = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.recording}, revision {self.revision}"


class ListedHotSpot(models.Model):
    """A hot spot of an edited recording, as library-wide lists show it."""

    recording = models.ForeignKey(
        Recording, on_delete=models.CASCADE, related_name="listed_hot_spots"
    )
    start = models.FloatField()
    end = models.FloatField()
    score = models.FloatField(db_index=True)
    text = models.TextField(blank=True)
    speaker = models.CharField(max_length=NAME_LENGTH, blank=True)
    reaction_labels = models.CharField(max_length=100, blank=True)
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    starred = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.title or self.text
