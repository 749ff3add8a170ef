from django.db import models

from aedweb.analyses.models import NAME_LENGTH, Correction
from aedweb.analyses.models.findings import Stretch
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording


class SoundSearch(Stretch):
    """A search of the library for what `recording` holds from `start` to `end`.

    `searched` and `unindexed` count recordings. Repeats are saved under the `label`. `job` is the
    search, and later the labelling. A search outlives its `recording`.
    """

    recording = models.ForeignKey(Recording, models.SET_NULL, null=True, related_name="+")
    searched = models.PositiveIntegerField(null=True)
    unindexed = models.PositiveIntegerField(default=0)
    label = models.CharField(max_length=NAME_LENGTH, blank=True)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.label or f"A sound in {self.recording or 'a deleted recording'}"

    @property
    def busy(self) -> bool:
        return bool(self.job and self.job.active)

    @property
    def example(self) -> "SoundSearch | Repeat | None":
        """Where to hear the sound: once its recording is deleted, at the most alike repeat."""
        if self.recording_id:
            return self
        return self.repeats.kept().order_by("-likeness", "pk").first()


class RepeatQuerySet(models.QuerySet["Repeat"]):
    def kept(self) -> "RepeatQuerySet":
        """Without those that were rejected, or deleted or given another label in their episode."""
        steps = Correction.objects.filter(amends__in=self.values("correction"))
        last = {step.amends: step for step in steps.select_related("amends")}
        gone = [saved for saved, step in last.items() if saved and step.label != saved.label]
        return self.filter(rejected=False).exclude(correction__in=gone)


class Repeat(Stretch):
    """A place that the search suggests. A `rejected` one is, by a person's word, another sound.

    Once it is saved, its `correction` and that one's amendments alone say where the event lies,
    and whether it is still there.
    """

    search = models.ForeignKey(SoundSearch, models.CASCADE, related_name="repeats")
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="+")
    likeness = models.FloatField()
    rejected = models.BooleanField(default=False)
    correction = models.OneToOneField(Correction, models.SET_NULL, null=True, related_name="+")

    objects = RepeatQuerySet.as_manager()
