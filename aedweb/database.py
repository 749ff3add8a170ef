"""Brings the database up to date: safe to kill, safe to start twice, and keeping its ids."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from aedweb.analyses.rebuild import rebuild_at_start
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from aedweb.reports.models import Report

MIGRATION_LOCK = 0xAED
_SAVED = "aedweb_saved_sequence"


def migrate() -> None:
    with _exclusively():
        if pending_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
        # An upgrade can bring new weights without any migration.
        Detector.objects.create_builtins()
        rebuild_at_start()


def pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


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


def last_ids() -> dict[str, int]:
    """The highest id that each table has given out. Reports and programs remember the deleted."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            cursor.execute(
                "SELECT table_name, pg_sequence_last_value("
                " pg_get_serial_sequence(quote_ident(table_name), 'id')::regclass)"
                " FROM information_schema.columns"
                " WHERE table_schema = current_schema() AND column_name = 'id'"
            )
        return {table: last or 0 for table, last in cursor.fetchall()}


@transaction.atomic
def reserve_ids(used: Mapping[str, int]) -> None:
    """Make each table go on after at least this id."""
    known, tables = last_ids(), connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table, last in used.items():
            if table not in tables or last <= known.get(table, 0):
                continue
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
            else:
                sequence = "pg_get_serial_sequence(quote_ident(%s), 'id')"
                cursor.execute(f"SELECT setval({sequence}, %s)", [table, last])


@contextmanager
def keeping_ids() -> Iterator[None]:
    """SQLite alters a table by copying it, which forgets its deleted ids.

    They are saved in the database, so that they also outlast a migration that is killed.
    """
    tables = connection.introspection.table_names()
    if saves := connection.vendor == "sqlite" and "django_migrations" in tables:
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {_SAVED} AS SELECT * FROM sqlite_sequence")
    yield
    if saves:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT name, seq FROM {_SAVED}")
            reserve_ids(dict(cursor.fetchall()))
            cursor.execute(f"DROP TABLE {_SAVED}")
    if not pending_migrations():
        # All that is known of deleted rows where 0.1 made the backup, which saved no counters.
        for model, field in ((Recording, "recording_ids"), (Detector, "detector_ids")):
            scored = chain(*Report.objects.values_list(field, flat=True))
            reserve_ids({model._meta.db_table: max(scored, default=0)})
