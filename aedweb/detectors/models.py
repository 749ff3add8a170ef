"""A row for each version of a detector."""

import re
import secrets
from dataclasses import replace
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.base import ContentFile, File
from django.db import models, transaction

from aedweb.common.forms import plain_text
from aedweb.recordings.files import delete_on_commit
from aedweb.recordings.models import Show
from detection.core.detector import Rules, Weights
from detection.core.errors import ModelError
from detection.core.events import SILENCE
from detection.core.runtime import Progress, Runtime, no_progress
from detection.engines import DEFAULT_ENGINE, ENGINES, builtin_path, builtin_weights, check_weights

BUILTIN_NAMES = {"neural": "Neural", "svm": "SVM (Petridis)", "bic": "BIC (Sumi)"}
NAME_LENGTH = 200
VERSION_DIGITS = 7
MAX_MEGABYTES = 50


def runtime(*, on_download: Progress = no_progress, threads: int | None = None) -> Runtime:
    return Runtime(
        cache=settings.MODEL_DIR,
        encoder=settings.ENCODER,
        transcriber=settings.TRANSCRIBER,
        embedder=settings.EMBEDDER,
        threads=threads or settings.CORES,
        on_download=on_download,
    )


class Versioned:
    """What a report compares: it is told from its other versions by the start of a hash."""

    name: Any
    sha256: Any

    @property
    def version(self) -> str:
        return self.sha256[:VERSION_DIGITS]

    @property
    def versioned_name(self) -> str:
        """For whatever outlasts an upgrade, such as a report."""
        return f"{self.name} · {self.version}" if self.version else self.name


class DetectorQuerySet(models.QuerySet["Detector"]):
    def available(self) -> "DetectorQuerySet":
        return self.filter(retired=False)

    def builtin(self, engine: str = DEFAULT_ENGINE) -> "Detector":
        return self.get(engine=engine, file="", retired=False)

    def outdated(self) -> "DetectorQuerySet":
        return self.filter(file="", retired=True)

    def default_for(self, show: Show | None) -> "Detector":
        chosen = self.filter(show_defaults__show=show).first() if show else None
        return chosen or self.builtin()

    def unused_name(self, wanted: str, renamed: "Detector | None" = None) -> str:
        """The name, numbered if another detector has it: menus show nothing but names."""
        taken = {other.name.casefold() for other in self.available() if other != renamed}
        name = plain_text(wanted)[:NAME_LENGTH] or "Detector"
        numbered = (f"{name[: NAME_LENGTH - 8]} {number}" for number in count(2))
        return next(x for x in chain([name], numbered) if x.casefold() not in taken)

    def create_builtins(self) -> None:
        """Make the installed weights the built-in detectors, and retire earlier versions."""
        for engine in ENGINES:
            weights = builtin_weights(engine)
            if not self.available().filter(file="", sha256=weights.sha256).exists():
                self._install(weights)

    @transaction.atomic
    def _install(self, weights: Weights) -> None:
        versions = self.filter(engine=weights.engine, file="")
        versions.update(retired=True)
        facts = {"name": BUILTIN_NAMES[weights.engine], "rules_json": weights.rules.to_json()}
        current, _ = versions.update_or_create(
            engine=weights.engine, sha256=weights.sha256, defaults=facts | {"retired": False}
        )
        ShowDefault.objects.filter(detector__in=versions).update(detector=current)

    def create_from(self, weights: Weights, name: str) -> "Detector":
        weights.save(buffer := BytesIO())
        detector = Detector(
            name=self.unused_name(name),
            engine=weights.engine,
            sha256=weights.sha256,
            rules_json=weights.rules.to_json(),
            trained_on=list(weights.trained_on),
        )
        detector.file.save(f"{secrets.token_hex(12)}.npz", ContentFile(buffer.getvalue()))
        return detector

    def import_file(self, file: File) -> "Detector":
        if file.size > MAX_MEGABYTES * 10**6:
            raise ModelError(f"A detector file is at most {MAX_MEGABYTES} MB, so this is not one.")
        weights = Weights.load(BytesIO(file.read()))
        check_weights(weights)
        if not all(re.fullmatch("[0-9a-f]{64}", sha256) for sha256 in weights.trained_on):
            raise ModelError("This detector file is damaged: its list of recordings is unreadable.")
        return self.create_from(weights, weights.name or Path(file.name or "").stem)


class Detector(Versioned, models.Model):
    """One version of a detector, named by the hash of its weights. Only its name can change.

    A built-in detector has no `file`. `trained_on` holds the SHA-256 of recordings. A `retired`
    detector was removed, or replaced by an upgrade, and stays for the analyses that it made.
    """

    name = models.CharField(max_length=NAME_LENGTH)
    engine = models.CharField(max_length=16)
    sha256 = models.CharField(max_length=64)
    rules_json = models.JSONField(default=dict)
    file = models.FileField(upload_to="detectors", blank=True)
    trained_on = models.JSONField(default=list)
    retired = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = DetectorQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["engine"],
                condition=models.Q(file="", retired=False),
                name="one_current_builtin_per_engine",
            )
        ]

    def __str__(self) -> str:
        return self.versioned_name if self.is_outdated else self.name

    @property
    def rules(self) -> Rules:
        """Its own defaults, which are known even when its weights are gone."""
        return Rules.from_json(self.rules_json)

    @property
    def labels(self) -> list[str]:
        """Every engine knows silence, which is decided by loudness."""
        return list(dict.fromkeys([*self.rules.labels, SILENCE]))

    @property
    def is_builtin(self) -> bool:
        return not self.file

    @property
    def is_outdated(self) -> bool:
        return self.is_builtin and self.retired

    @property
    def latest(self) -> "Detector":
        """The version to analyse with: this one, unless an upgrade has replaced it."""
        return Detector.objects.builtin(self.engine) if self.is_outdated else self

    @property
    def path(self) -> Path:
        return builtin_path(self.engine) if self.is_builtin else Path(self.file.path)

    def weights(self) -> Weights:
        weights = Weights.load(self.path)
        if self.is_builtin and weights.sha256 != self.sha256:
            raise ModelError(
                f"{self.versioned_name} is not the version that is installed here."
                " Run the same aedweb on every machine, and analyse again."
            )
        return weights

    def export(self) -> bytes:
        """One file, to take to another installation or to `aedweb analyze --detector`."""
        replace(self.weights(), name=self.name).save(buffer := BytesIO())
        return buffer.getvalue()

    @transaction.atomic
    def remove(self) -> None:
        try:
            self.delete()
        except models.ProtectedError:
            self.show_defaults.all().delete()
            self.retired = True
            self.save(update_fields=["retired"])
        else:
            if self.file:
                delete_on_commit(self.file.name)


class ShowDefault(models.Model):
    """The detector that analyses a show's new episodes."""

    show = models.OneToOneField(Show, on_delete=models.CASCADE, related_name="default")
    detector = models.ForeignKey(Detector, on_delete=models.CASCADE, related_name="show_defaults")


def set_show_default(show: Show, detector: Detector) -> None:
    ShowDefault.objects.update_or_create(show=show, defaults={"detector": detector})
