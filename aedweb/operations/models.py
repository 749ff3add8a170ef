from typing import Any

from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from aedweb.clips.models import Video
from aedweb.detectors.models import Detector
from aedweb.recordings.files import delete_on_commit
from aedweb.recordings.models import Recording


class ImportedFile(models.Model):
    """Lets a second import skip a file without reading it. It hashes path, size and time."""

    fingerprint = models.CharField(max_length=64, unique=True)
    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="+")


@receiver(pre_delete, sender=Detector)
def _delete_weights(instance: Detector, **kwargs: Any) -> None:
    if instance.file:
        delete_on_commit(instance.file.name)


@receiver(pre_delete, sender=Video)
def _delete_video(instance: Video, **kwargs: Any) -> None:
    delete_on_commit(f"{instance.recording.folder}/{instance.file_name}")
