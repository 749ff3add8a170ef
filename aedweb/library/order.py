"""The order of every list and chart of recordings."""

from django.db.models import DateField, QuerySet
from django.db.models.functions import Cast, Coalesce

from aedweb.recordings.models import Recording


def newest_first(recordings: QuerySet[Recording]) -> QuerySet[Recording]:
    """By broadcast date. One without a date stands at the day on which it was added."""
    day = Coalesce("date", Cast("created_at", DateField()))
    return recordings.order_by(day.desc(), "-pk")
