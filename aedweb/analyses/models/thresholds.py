"""The thresholds that people chose for a recording, and where each came from."""

from collections.abc import Mapping

from django.db import models

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording


class ThresholdQuerySet(models.QuerySet["Threshold"]):
    def in_force(self) -> list["Threshold"]:
        return list({row.key: row for row in self.order_by("pk")}.values())


class Threshold(models.Model):
    """A label's newest row is in force; without one, the detector's own threshold is.

    A search adds its rows over the earlier ones, so deleting them undoes it, whatever came later.

    - `tuned`: it was chosen on this recording's own truth, and not by hand. Reports warn of that.
    - `search`: the job that chose it, for as long as that search has a page.
    """

    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="thresholds")
    detector = models.ForeignKey(Detector, on_delete=models.CASCADE, related_name="+")
    label = models.TextField()
    value = models.FloatField()
    tuned = models.BooleanField(default=False)
    search = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="thresholds")

    objects = ThresholdQuerySet.as_manager()

    @property
    def key(self) -> tuple[int, int, str]:
        return self.recording_id, self.detector_id, self.label


def tuned_labels(recording: Recording, detector: Detector) -> set[str]:
    rows = Threshold.objects.filter(recording=recording, detector=detector).in_force()
    return {row.label for row in rows if row.tuned}


def set_by_hand(recording: Recording, detector: Detector, values: Mapping[str, float]) -> None:
    """Labels that the detector lacks are ignored. A slider moved back to a tuned value is tuned."""
    defaults = detector.rules.thresholds
    for label in values.keys() & defaults.keys():
        rows = recording.thresholds.filter(detector=detector, label=label)
        value, tuned = values[label], rows.filter(tuned=True).order_by("pk").last()
        if tuned and tuned.value == value:
            rows.filter(pk__gt=tuned.pk).delete()
        elif value == defaults[label]:
            rows.delete()
        else:
            rows.filter(pk__gt=tuned.pk if tuned else 0).delete()
            rows.create(recording=recording, detector=detector, label=label, value=value)


def inherit_thresholds(recording: Recording, detector: Detector) -> None:
    """A built-in detector's new version keeps those of the last one, with their origins."""
    versions = recording.analyses.filter(detector__engine=detector.engine, detector__file="")
    last = versions.finished().order_by("detector").last()
    if not (detector.is_builtin and last) or last.detector == detector:
        return
    own = recording.thresholds.filter(detector=detector).values("label")
    earlier = recording.thresholds.filter(detector=last.detector).exclude(label__in=own)
    for row in earlier.order_by("pk"):
        row.pk, row.detector = None, detector
        row.save()
