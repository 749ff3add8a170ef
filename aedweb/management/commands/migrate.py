from typing import Any

from django.core.management.commands import migrate

from aedweb.database import keeping_ids, pending_migrations, whole_migrations
from aedweb.detectors.models import Detector


class Command(migrate.Command):
    """Django's own, made safe to kill and unable to free the ids of deleted rows."""

    def handle(self, *args: Any, **options: Any) -> None:
        with keeping_ids(), whole_migrations() as self.on_step:
            super().handle(*args, **options)
        if not pending_migrations():
            Detector.objects.create_builtins()

    def migration_progress_callback(self, *args: Any, **options: Any) -> None:
        self.on_step(*args, **options)
        super().migration_progress_callback(*args, **options)
