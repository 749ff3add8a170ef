"""Rows as lines of JSON that either database can take back.

Django's own fixtures save one object at a time, which is too slow for millions of events.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import IO, Any

from django.apps.registry import Apps
from django.db import connection, connections
from django.db.models import Model

_BATCH = 500


def models_of(registry: Apps) -> dict[str, type[Model]]:
    """Every table, those behind many-to-many fields included."""
    models = registry.get_models(include_auto_created=True)
    return {m._meta.label_lower: m for m in models if m._meta.managed and not m._meta.proxy}


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees one moment. `atomic` would block SQLite's writers meanwhile."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump_rows(model: type[Model], out: IO[bytes]) -> None:
    """The first line names the columns."""
    columns = [field.attname for field in model._meta.local_concrete_fields]
    out.write(json.dumps(columns).encode() + b"\n")
    encoder = json.JSONEncoder(default=_as_text, separators=(",", ":"))
    for row in model._base_manager.order_by().values_list(*columns).iterator(_BATCH):
        out.write(encoder.encode(row).encode() + b"\n")


def load_rows(model: type[Model], lines: Iterable[bytes]) -> None:
    """Plain inserts, because the ORM would stamp creation times anew."""
    database = connections["default"]
    rows = map(json.loads, lines)
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[name] for name in next(rows)]
    quote = database.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({places})"
    values = (
        [f.get_db_prep_save(f.to_python(x), database) for f, x in zip(fields, row, strict=True)]
        for row in rows
    )
    with database.cursor() as cursor:
        while batch := list(islice(values, _BATCH)):
            cursor.executemany(statement, batch)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)
