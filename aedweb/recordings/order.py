"""The order and the pages of every list and chart of recordings."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import DateField, QuerySet
from django.db.models.functions import Cast, Coalesce

from aedweb.recordings.models import Recording


def newest_first(recordings: QuerySet[Recording]) -> QuerySet[Recording]:
    """By broadcast date. One without a date stands at the day on which it was added."""
    day = Coalesce("date", Cast("created_at", DateField()))
    return recordings.order_by(day.desc(), "-pk")


def page_of_recordings(ids: Sequence[int], number: str | None, size: int, *related: str) -> Page:
    """Only the ids are sorted and counted, and only one page's rows are read."""
    page: Page[Any] = Paginator(ids, size).get_page(number)
    rows = Recording.objects.select_related("show", *related).in_bulk(page.object_list)
    page.object_list = [rows[pk] for pk in page.object_list if pk in rows]
    return page
