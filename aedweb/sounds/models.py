from django.conf import settings
from django.db import models

from aedweb.analyses.models import NAME_LENGTH, Correction
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from detection.core.events import Span


class SoundSearch(models.Model):
    """A search of the library for what `recording` holds from `start` to `end`.

    `searched` and `unindexed` count recordings. Each repeat is an event with the `label`, if there
    is one, as a correction by `labelled_by`. `job` is the search, and later the labelling.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    start = models.FloatField()
    end = models.FloatField()
    searched = models.PositiveIntegerField(null=True)
    unindexed = models.PositiveIntegerField(default=0)
    label = models.CharField(max_length=NAME_LENGTH, blank=True)
    labelled_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.label or f"A sound in {self.recording}"

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def busy(self) -> bool:
        return bool(self.job and self.job.active)


class Repeat(models.Model):
    """A `rejected` one is, by a person's word, another sound."""

    search = models.ForeignKey(SoundSearch, models.CASCADE, related_name="repeats")
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    start = models.FloatField()
    end = models.FloatField()
    likeness = models.FloatField()
    rejected = models.BooleanField(default=False)
    correction = models.OneToOneField(Correction, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.recording} at {self.start:.1f} s"
