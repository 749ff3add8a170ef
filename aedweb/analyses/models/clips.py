"""A clip is a person's. It is an input of the pipeline, which suggests nothing inside it."""

from django.db import models

from aedweb.common.forms import TITLE_LENGTH
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import REACTION, Span


class Clip(models.Model):
    """Starring, titling, trimming or dismissing a suggestion makes one, and so does adding by hand.

    - `parts`: the start and end of each stretch that it plays, in order.
    - `suggested`: the edges that it was suggested with, if any. `score` and `reason` are from then.
    """

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="clips")
    parts = models.JSONField()
    title = models.CharField(max_length=TITLE_LENGTH, blank=True)
    starred = models.BooleanField(default=False)
    dismissed = models.BooleanField(default=False)
    kind = models.CharField(max_length=16, default=REACTION)
    suggested = models.JSONField(null=True)
    score = models.FloatField(default=0)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def as_input(self) -> found.Clip:
        parts = tuple(Span(*part) for part in self.parts)
        suggested = self.suggested and Span(*self.suggested)
        return found.Clip(parts, self.kind, suggested, self.dismissed, self.score, self.reason)
