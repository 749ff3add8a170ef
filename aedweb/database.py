"""Brings the database up to date, safely when several processes start at once."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from filelock import FileLock

from aedweb.analyses.rebuild import rebuild_at_start
from aedweb.common.schema import pending_migrations
from aedweb.detectors.models import Detector

MIGRATION_LOCK = 0xAED


def migrate() -> None:
    with _exclusively():
        if pending_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
        # An upgrade can bring new weights without any migration.
        Detector.objects.create_builtins()
        rebuild_at_start()


@contextmanager
def whole_migrations() -> Iterator[Callable[..., None]]:
    """A progress callback that puts each migration in one transaction with the record of it.

    Django records some only after their commit, and one that is killed between can never rerun.
    """
    with ExitStack() as current:

        def on_step(action: str, migration: Any = None, fake: bool = False) -> None:
            if action in {"apply_start", "unapply_start"} and migration.atomic:
                # SQLite cannot do so within a transaction. Django checks them at the end.
                current.enter_context(connection.constraint_checks_disabled())
                current.enter_context(transaction.atomic())
            elif action in {"apply_success", "unapply_success"}:
                current.close()

        yield on_step


@contextmanager
def _exclusively() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    # Workers on other machines share the database, but not the data directory.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()
