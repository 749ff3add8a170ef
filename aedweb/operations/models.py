from django.db import models

from aedweb.recordings.models import Recording


class ImportedFile(models.Model):
    """Lets a second import skip a file without reading it. It hashes path, size and time."""

    fingerprint = models.CharField(max_length=64, unique=True)
    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="+")
