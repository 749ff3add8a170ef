"""When a recording was broadcast, as far as that is known.

An air time is ISO 8601 text by the broadcaster's clock, cut to its precision: "1959", "2024-03",
"2024-03-04" or "2024-03-04T13:00:00". So it sorts and groups as text.
"""

from datetime import date, datetime, timedelta

from django import template
from django.db.models import Q

YEAR, MONTH, DAY = 4, 7, 10

register = template.Library()


def day_of(aired: str | None) -> date | None:
    return date.fromisoformat(aired[:DAY]) if aired and len(aired) >= DAY else None


def moment_of(aired: str | None) -> datetime | None:
    return datetime.fromisoformat(aired) if aired and len(aired) > DAY else None


@register.filter
def spelled_out(aired: str | None) -> str:
    """Such as "Mar 2024" or "4 Mar 2024, 13:00"."""
    if not aired or len(aired) == YEAR:
        return aired or ""
    day = day_of(aired)
    month = f"{date.fromisoformat(aired[:MONTH] + '-01'):%b %Y}"
    time = f", {moment:%H:%M}" if (moment := moment_of(aired)) else ""
    return f"{day.day} {month}{time}" if day else month


def within(since: date | None, until: date | None) -> Q:
    """A year or a month lies within the days only if all of it does."""
    chosen = Q(aired__gte=_longest_starting(since)) if since else Q()
    if until:
        after = min(until, date.max - timedelta(days=1)) + timedelta(days=1)
        unfinished = [str(after)[:YEAR], str(after)[:MONTH]]
        chosen &= Q(aired__lt=str(after)) & ~Q(aired__in=unfinished)
    return chosen


def _longest_starting(day: date) -> str:
    return str(day)[: DAY if day.day > 1 else MONTH if day.month > 1 else YEAR]
