from typing import Any

from django.core.management.commands import migrate

from aedweb.database import keeping_ids, whole_migrations


class Command(migrate.Command):
    """Django's own, made safe to kill and unable to free the ids of deleted rows."""

    def handle(self, *args: Any, **options: Any) -> None:
        with keeping_ids(), whole_migrations() as self.on_step:
            super().handle(*args, **options)

    def migration_progress_callback(self, *args: Any, **options: Any) -> None:
        self.on_step(*args, **options)
        super().migration_progress_callback(*args, **options)
