"""Brings the database up to date, safely when several processes start at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from aedweb.detectors.models import Detector

MIGRATION_LOCK = 0xAED


def migrate() -> None:
    with _exclusively():
        if pending_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
        # An upgrade can bring new weights without any migration.
        Detector.objects.create_builtins()


def pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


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
