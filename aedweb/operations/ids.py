"""An id is never given out twice, because reports, links and programs remember the deleted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import connection, transaction

from aedweb.common.schema import pending_migrations
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording
from aedweb.reports.models import Report

_SAVED = "aedweb_saved_sequence"


def last_ids() -> dict[str, int]:
    """The highest id that each table has given out."""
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
    if connection.vendor == "sqlite" and "django_migrations" in _tables():
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {_SAVED} AS SELECT * FROM sqlite_sequence")
    yield
    if _SAVED in _tables():
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT name, seq FROM {_SAVED}")
            reserve_ids(dict(cursor.fetchall()))
            cursor.execute(f"DROP TABLE {_SAVED}")
    if not pending_migrations():
        reserve_ids(_ids_in_reports())


def _ids_in_reports() -> dict[str, int]:
    """All that is known of deleted rows where 0.1 made the backup, which saved no counters."""
    fields = {Recording._meta.db_table: "recording_ids", Detector._meta.db_table: "detector_ids"}
    return {
        table: max(
            (pk for ids in Report.objects.values_list(field, flat=True) for pk in ids), default=0
        )
        for table, field in fields.items()
    }


def _tables() -> list[str]:
    return connection.introspection.table_names()
