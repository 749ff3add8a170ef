"""The thresholds that people chose for a recording."""

from django.db import models

from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording


class Threshold(models.Model):
    """Exists only where a person chose another than the detector's own."""

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="thresholds")
    detector = models.ForeignKey(Detector, on_delete=models.CASCADE, related_name="+")
    label = models.TextField()
    value = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["recording", "detector", "label"], name="one_threshold")
        ]

    def __str__(self) -> str:
        return f"{self.label} at {self.value}"
