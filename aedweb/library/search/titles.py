"""Narrows a list of recordings by their titles, file names and shows."""

from django.db.models import QuerySet

from aedweb.library.search.query import Query
from aedweb.library.search.words import searchable
from aedweb.recordings.models import Recording


def named(recordings: QuerySet[Recording], typed: str) -> QuerySet[Recording]:
    query = Query.parse(typed).as_prefixes()
    if not query:
        return recordings.none() if typed.strip() else recordings
    rows = recordings.values_list("pk", "title", "filename", "show__name")
    found = [pk for pk, *names in rows if query.matches(searchable(" ".join(filter(None, names))))]
    return recordings.filter(pk__in=found)
