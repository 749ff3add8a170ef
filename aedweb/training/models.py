"""Trainings under way, and what the finished ones measured."""

from django.db import models

from aedweb.detectors.models import NAME_LENGTH, Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording, Show


class Training(models.Model):
    """A request for a new detector, which stays until its job has made one or it is dismissed.

    The detector becomes the default of `show`, unless it scores worse than the present one.
    """

    name = models.CharField(max_length=NAME_LENGTH)
    engine = models.CharField(max_length=16)
    recordings = models.ManyToManyField(Recording, related_name="trainings")
    show = models.ForeignKey(Show, models.SET_NULL, null=True, related_name="trainings")
    job = models.OneToOneField(Job, models.CASCADE, related_name="training")

    class Meta:
        ordering = ["-id"]


class Trial(models.Model):
    """What a detector learned from, and how a fit without the held-out time did on that time.

    `changes` is `TrainedDetector.held_out`.
    """

    detector = models.OneToOneField(Detector, models.CASCADE, related_name="trial")
    titles = models.JSONField()
    seconds = models.FloatField()
    held_out_seconds = models.FloatField()
    changes = models.JSONField()
    notes = models.JSONField()
