from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class DetectorsConfig(AppConfig):
    name = "aedweb.detectors"

    def ready(self) -> None:
        # As Django does for permissions: unlike a data migration, this also follows a flush.
        post_migrate.connect(_create_builtins, sender=self)


def _create_builtins(**kwargs: Any) -> None:
    from aedweb.common.schema import pending_migrations
    from aedweb.detectors.models import Detector

    if not pending_migrations():
        Detector.objects.create_builtins()
