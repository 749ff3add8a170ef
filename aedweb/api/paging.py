"""Every list is an object with `count`, `next` and `items`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Schema

Item = TypeVar("Item")


class Paging(Schema):
    limit: int = Field(100, ge=1, le=5000)
    offset: int = Field(0, ge=0, le=10**9)


class Page(Schema, Generic[Item]):
    count: int = Field(description="How many items there are on all pages")
    next: str | None = Field(description="The address of the following page")
    items: list[Item]


def page_of(
    request: HttpRequest,
    paging: Paging,
    rows: Sequence[Any] | QuerySet[Any],
    present: Callable[[list[Any]], Iterable[Any]] = list,
) -> dict[str, Any]:
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    end = paging.offset + paging.limit
    query = request.GET.copy()
    query["offset"] = str(end)
    return {
        "count": count,
        "next": request.build_absolute_uri(f"?{query.urlencode()}") if end < count else None,
        "items": list(present(list(rows[paging.offset : end]))),
    }
