"""What people decided. It is anchored in time or to a voice, so it outlives any analysis."""

from django.conf import settings
from django.db import models

from aedweb.analyses.models.people import Person, Speaker
from aedweb.recordings.models import Recording


class Step(models.Model):
    """An edit that its `author` can undo."""

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )

    class Meta:
        abstract = True
        ordering = ["id"]


class Correction(Step):
    """One step of correcting: an event `removed`, one `added`, or both.

    Each holds start, end and label. `added` also has a gender and a `voice`: the start and end of
    a turn by its speaker, because another analysis may number the speakers differently. One that
    is `exact` leaves even the shortest rest of a turn, which may hold another sentence.

    A step that alters or deletes an added event `amends` the step that first added it.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="corrections")
    removed = models.JSONField(null=True)
    added = models.JSONField(null=True)
    amends = models.ForeignKey("self", models.SET_NULL, null=True, related_name="amendments")

    @property
    def label(self) -> str:
        """That of the event which it adds, if any."""
        return self.added["label"] if self.added else ""

    def relabel(self, label: str) -> None:
        """Renames the added event here and in its amendments. An empty label takes it back."""
        old = self.label
        for step in [*self.amendments.all(), self]:
            for side in ("removed", "added"):
                if (event := getattr(step, side)) and event["label"] == old:
                    setattr(step, side, event | {"label": label} if label else None)
            if step.removed or step.added:
                step.save()
            else:
                step.delete()


class WordEdit(Step):
    """One step of correcting the transcript, of either kind:

    - the `words` (start, end, text) that stand for whatever is heard during `span`;
    - the phrase `old`, which becomes `new` wherever it is heard.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="word_edits")
    span = models.JSONField(null=True)
    words = models.JSONField(default=list)
    old = models.TextField(blank=True)
    new = models.TextField(blank=True)


class SpeakerEdit(Step):
    """The way back from a name, a merge or a count. It has the count as it was before."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="speaker_edits")
    action = models.CharField(max_length=16)
    count = models.PositiveSmallIntegerField(null=True)
    extra_voices = models.PositiveSmallIntegerField(default=0)


class SpeakerBefore(models.Model):
    """A speaker as it was before an edit."""

    edit = models.ForeignKey(SpeakerEdit, models.CASCADE, related_name="before")
    speaker = models.ForeignKey(Speaker, models.CASCADE, related_name="+")
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="undos")
    merged_into = models.ForeignKey(Speaker, models.SET_NULL, null=True, related_name="+")
