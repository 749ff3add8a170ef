import secrets
from io import BytesIO
from pathlib import Path

from django.core.files.base import ContentFile
from django.db import models, transaction

from aedweb.recordings.models import Show
from detection.core.weights import Weights
from detection.engines import DEFAULT_ENGINE, ENGINES, builtin_path

BUILTIN_NAMES = {"neural": "Neural", "svm": "SVM (Petridis)", "bic": "BIC (Sumi)"}


class DetectorQuerySet(models.QuerySet["Detector"]):
    def available(self) -> "DetectorQuerySet":
        return self.filter(retired=False)

    def builtin(self, engine: str = DEFAULT_ENGINE) -> "Detector":
        return self.get(engine=engine, file="")

    def default_for(self, show: Show | None) -> "Detector":
        chosen = self.filter(show_defaults__show=show).first() if show else None
        return chosen or self.builtin()

    def create_builtins(self) -> None:
        for engine in ENGINES:
            self.get_or_create(engine=engine, file="", defaults={"name": BUILTIN_NAMES[engine]})

    def create_from(self, weights: Weights, name: str) -> "Detector":
        weights.save(buffer := BytesIO())
        detector = Detector(name=name, engine=weights.engine, trained_on=list(weights.trained_on))
        detector.file.save(f"{secrets.token_hex(12)}.npz", ContentFile(buffer.getvalue()))
        return detector


class Detector(models.Model):
    """A built-in detector has no `file`. `trained_on` holds the SHA-256 of recordings.

    A `retired` detector was removed, and stays only for the analyses that it made.
    """

    name = models.CharField(max_length=200)
    engine = models.CharField(max_length=16)
    file = models.FileField(upload_to="detectors", blank=True)
    trained_on = models.JSONField(default=list)
    retired = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = DetectorQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["engine"], condition=models.Q(file=""), name="one_builtin_per_engine"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_builtin(self) -> bool:
        return not self.file

    @property
    def path(self) -> Path:
        return builtin_path(self.engine) if self.is_builtin else Path(self.file.path)

    def weights(self) -> Weights:
        return Weights.load(self.path)

    @transaction.atomic
    def remove(self) -> None:
        try:
            self.delete()
        except models.ProtectedError:
            self.show_defaults.all().delete()
            self.retired = True
            self.save(update_fields=["retired"])
        else:
            transaction.on_commit(lambda: self.file.delete(save=False))


class ShowDefault(models.Model):
    """The detector that analyses a show's new episodes."""

    show = models.OneToOneField(Show, on_delete=models.CASCADE, related_name="default")
    detector = models.ForeignKey(Detector, on_delete=models.CASCADE, related_name="show_defaults")

    def __str__(self) -> str:
        return f"{self.show}: {self.detector}"


def set_show_default(show: Show, detector: Detector | None) -> None:
    if detector is None:
        ShowDefault.objects.filter(show=show).delete()
    else:
        ShowDefault.objects.update_or_create(show=show, defaults={"detector": detector})
