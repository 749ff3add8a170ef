"""Changes to a table, worked out beforehand so that writing them holds the lock briefly."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model

BATCH = 500
Found = TypeVar("Found")
Row = TypeVar("Row")


@dataclass
class RowChanges:
    """Plain SQL, because the ORM needs ten times as long for thousands of rows.

    A row of `new` has a value for each of `columns`, one of `changed` then its id, and one of
    `moved` only the first value and its id. That first value may be an object which is saved just
    before `write`. JSON is given as text.
    """

    model: type[Model]
    columns: Sequence[str]
    new: list[Sequence[Any]] = field(default_factory=list)
    changed: list[Sequence[Any]] = field(default_factory=list)
    moved: list[Sequence[Any]] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)

    def write(self) -> None:
        quote = connection.ops.quote_name
        table, columns = quote(self.model._meta.db_table), list(map(quote, self.columns))
        for ids in _batches(self.gone):
            self.model._default_manager.filter(pk__in=ids).delete()
        with connection.cursor() as cursor:
            places = f"({', '.join(['%s'] * len(columns))})"
            for rows in _batches(self.new):
                cursor.execute(
                    f"INSERT INTO {table} ({', '.join(columns)}) "
                    f"VALUES {', '.join([places] * len(rows))}",
                    [value for row in rows for value in _with_id(row)],
                )
            for updated, rows in ((columns, self.changed), (columns[:1], self.moved)):
                assignments = ", ".join(f"{column} = %s" for column in updated)
                statement = f"UPDATE {table} SET {assignments} WHERE id = %s"
                cursor.executemany(statement, list(map(_with_id, rows)))


def best_pairs(candidates: Iterable[tuple[float, Found, Row]]) -> dict[Found, Row]:
    """Finds stored rows again, one to one and best fit first. Of equal fits, the last wins."""
    pairs: dict[Found, Row] = {}
    taken: set[Row] = set()
    for _, found, row in sorted(candidates, key=lambda candidate: candidate[0])[::-1]:
        if found not in pairs and row not in taken:
            pairs[found] = row
            taken.add(row)
    return pairs


def as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def differs(row: Model | None, stored_id: int | None) -> bool:
    """An object that is not saved yet differs from every stored one, and from none."""
    return stored_id is not None if row is None else row.pk != (stored_id or -1)


def _with_id(row: Sequence[Any]) -> Sequence[Any]:
    return (row[0].pk, *row[1:]) if isinstance(row[0], Model) else row


def _batches(items: list[Any]) -> Iterator[list[Any]]:
    return (items[first : first + BATCH] for first in range(0, len(items), BATCH))
