"""Finds recordings by their titles, file names and shows."""

from django.db.models import F, Q, QuerySet

from aedweb.search.index import Part, candidates
from aedweb.search.query import Query
from aedweb.search.words import searchable
from aedweb.recordings.models import Recording, Show


def named(recordings: QuerySet[Recording], typed: str) -> list[int]:
    """The ids, in their order, of those in whose names each typed word starts a word."""
    query = Query.parse(typed).as_prefixes()
    if typed.strip() and not query:
        return []
    rows = list(recordings.values_list("pk", "show"))
    shows = {show.pk: searchable(show.name) for show in Show.objects.all()} if query else {}
    for term in query.terms:
        own = titled(Query((term,)))
        whole = {pk for pk, name in shows.items() if term.pattern.search(name)}
        rows = [(pk, show) for pk, show in rows if pk in own or show in whole]
    return [pk for pk, _ in rows]


def titled(query: Query) -> set[int]:
    """Those whose title and file name match. A title is found before it has been indexed."""
    found = set(candidates(Part.NAMES, query))
    unsure = Q(indexed=None) | ~Q(indexed__title=F("title"))
    # The index knows which words a name has, but not in what order.
    if any(len(term.words) > 1 for term in query.terms):
        unsure |= Q(pk__in=found)
    names = Recording.objects.filter(unsure).order_by().values_list("pk", "title", "filename")
    checked = {pk: query.matches(searchable(f"{title} {file}")) for pk, title, file in names}
    return {pk for pk in found | checked.keys() if checked.get(pk, True)}
