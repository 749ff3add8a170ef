"""Searches for recordings, words, hot spots and events.

A search goes in steps, one for each recording or hot spot that it looks at, and yields each step's
hits lazily. So a common word costs no more than a page, and a search that ran out of time can go
on by skipping the steps that are `done`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from aedweb.analyses.models import Event, HotSpot, Sentence
from aedweb.analyses.models.findings import HEADING
from aedweb.analyses.status import SPEECH_OVER_MUSIC
from aedweb.common.throttle import time_limit
from aedweb.recordings.models import Recording, Show, newest_first
from aedweb.search.filters import Filters
from aedweb.search.index import CLIP_TITLES, HOT_SPOTS, NAMES, TRANSCRIPT, candidates, key_of
from aedweb.search.models import BLOCK_SECONDS, Block, Indexed
from aedweb.search.query import Query, searchable
from aedweb.search.vocabulary import expanded
from detection.core.labels import in_label_order

TITLE, CLIP, SENTENCE, EVENT = "title", "clip", "sentence", "event"
UNTRANSCRIBED = Q(summary=None) | Q(summary__transcribed=False)
RECORDINGS_AT_ONCE, HOT_SPOTS_AT_ONCE = 16, 2000
# With more recordings than this, it is quicker to skip the others than to name these in SQL.
MOST_NAMED = 2000
_WHERE = ("recording", "start", "end")


class Place(NamedTuple):
    """Where a hit lies. `row` is a hot spot's or event's id. The rest is an event's."""

    kind: str
    recording: int
    start: float
    end: float
    row: int | None = None
    label: str = ""
    score: float | None = None


Steps = Iterator[list[Place]]
Find = Callable[[Filters, int], Steps]


def named(recordings: QuerySet[Recording], typed: str) -> list[int]:
    """The ids of those whose identifier holds the text, or whose names' words its words start.

    People act on all of them at once, so this raises `OutOfTime` rather than give a part.
    """
    query = Query.parse(typed, prefixes=True)
    if not query:
        return [] if typed.strip() else list(recordings.values_list("pk", flat=True))
    with time_limit():
        rows = list(recordings.values_list("pk", "show"))
        shows = {show.pk: searchable(show.name) for show in Show.objects.all()}
        for term in expanded(query).terms:
            own = _titled(Query((term,)))
            whole = {pk for pk, name in shows.items() if term.pattern.search(name)}
            if not (rows := [(pk, show) for pk, show in rows if pk in own or show in whole]):
                break
    filed = recordings.filter(identifier__icontains=typed.replace("\0", " ").strip())
    return list(dict.fromkeys([*filed.values_list("pk", flat=True), *(pk for pk, _ in rows)]))


def _titled(query: Query) -> set[int]:
    """Those whose title and file name match. A title is found before it has been indexed."""
    found = set(candidates(NAMES, query))
    unsure = Q(indexed=None) | ~Q(indexed__title=F("title"))
    # The index knows which words a name has, but not in what order.
    if any(" " in form for term in query.terms for form in term.forms):
        unsure |= Q(pk__in=found)
    names = Recording.objects.filter(unsure).order_by().values_list("pk", "title", "filename")
    checked = {pk: query.matches(searchable(f"{title} {file}")) for pk, title, file in names}
    return {pk for pk in found | checked.keys() if checked.get(pk, True)}


def find_words(filters: Filters, done: int = 0) -> Steps:
    """Titles and sentences: the newest recording first, and in order of time within each.

    Without a query, they are all that the chosen person says.
    """
    recordings, parts = narrowed(filters)
    ordered = recordings.values_list("pk", flat=True)
    if query := filters.query:
        keys, said_in = candidates(TRANSCRIPT, query), cache(query.in_languages)
        titles = set() if parts else _titled(query)
        for batch in batches((pk for pk in ordered if pk in keys or pk in titles), done):
            wanted = [key for pk in batch for key in keys.get(pk, ())]
            places = _in_titles(said_in, titles.intersection(batch)) + _in_blocks(said_in, wanted)
            yield from _in_order(lying_in(parts, places), batch)
    elif filters.speakers() is not None:
        said = parts.pop().values_list(*_WHERE).order_by()
        for batch in batches(ordered, done):
            places = [Place(SENTENCE, *row) for row in said.filter(recording__in=batch)]
            yield from _in_order(lying_in(parts, places), batch)


def narrowed(filters: Filters) -> tuple[QuerySet[Recording], list[QuerySet[Any, Any]]]:
    """The recordings and, for each filter that holds for parts of one, where those parts lie."""
    recordings, parts = newest_first(filters.recordings()), list[QuerySet[Any, Any]]()
    if filters.within_hot_spots:
        recordings = recordings.filter(pk__in=filters.hot_spots().values("recording"))
        parts.append(filters.hot_spots().values_list(*_WHERE))
    if (speakers := filters.speakers()) is not None:
        recordings = recordings.filter(pk__in=speakers.values("recording"))
        # Only their middles count, since the edges may reach into another speaker's sentence.
        said, middle = Sentence.objects.filter(speaker__in=speakers), (F("start") + F("end")) / 2
        parts.append(said.values_list("recording", middle, middle))
    return recordings, parts


def find_hot_spots(filters: Filters, done: int = 0) -> Steps:
    """Hot spots and passages whose title and words match, best first."""
    query, spots = filters.query, filters.hot_spots_in_scope()
    keys = candidates(HOT_SPOTS, query) if query else None
    if keys is not None and len(keys) <= MOST_NAMED:
        spots = spots.filter(recording__in=list(keys))
    chosen = filters.speakers()
    speakers = {} if chosen is None else dict(chosen.values_list("recording", "pk"))
    said_in = cache(query.in_languages)
    languages = dict(Indexed.objects.values_list("pk", "languages")) if query else {}
    for _, pk, recording, start, end, title, text in _best_first(spots, done):
        own = said_in(languages.get(recording))
        hit = keys is None or (recording in keys and own.matches(searchable(f"{title} {text}")))
        if hit and speakers:
            hit = _says(speakers.get(recording, 0), own, pk)
        yield [Place(CLIP, recording, start, end, pk)] if hit else []


def _says(speaker: int, query: Query, spot_id: int) -> bool:
    """Whether they speak in the hot spot, and their words there or its given title match."""
    if not (spot := HotSpot.objects.shown().filter(pk=spot_id).first()):
        return False
    near = Sentence.objects.filter(speaker=speaker, start__lt=spot.end, end__gt=spot.start)
    words = [x for line in near.filter(recording=spot.recording_id) for x in line.timed_words]
    said = "".join(x.text for a in spot.parts for x in words if a.start <= x.span.middle < a.end)
    # A card that has no words yet still knows its main speaker.
    speaks = bool(said) or spot.speaker_id == speaker
    return speaks and query.matches(searchable(f"{spot.title} {said}"))


def _best_first(spots: QuerySet[Any], done: int) -> Iterator[tuple[Any, ...]]:
    """In batches. PostgreSQL would compute all rows for a cursor, outside a transaction."""
    rows = spots.order_by("-score", "pk").values_list("score", "pk", *_WHERE, HEADING, "text")
    rest = rows[done:]
    while batch := list(rest[:HOT_SPOTS_AT_ONCE]):
        yield from batch
        score, pk, *_ = batch[-1]
        rest = rows.filter(score__lte=score).exclude(score=score, pk__lte=pk)


def find_events(filters: Filters, done: int = 0) -> Steps:
    """A label's events, corrections included, in the order of `find_words`."""
    if not (label := filters.cleaned_data["label"]):
        return
    ordered = newest_first(filters.recordings()).filter(indexed__labels__contains=label)
    events = Event.objects.shown().filter(label=label).order_by()
    rows = events.values_list("analysis__recording", "start", "end", "pk", "label", "score")
    for batch in batches(ordered.values_list("pk", flat=True), done):
        places = [Place(EVENT, *row) for row in rows.filter(analysis__recording__in=batch)]
        yield from _in_order(places, batch)


def labels_found() -> list[str]:
    lines = "\n".join(Indexed.objects.values_list("labels", flat=True).distinct())
    return in_label_order(set(lines.split("\n")) - {"", SPEECH_OVER_MUSIC})


def batches(ids: Iterable[int], done: int, size: int = RECORDINGS_AT_ONCE) -> Iterator[list[int]]:
    rest = islice(ids, done, None)
    while batch := list(islice(rest, size)):
        yield batch


def _in_order(places: list[Place], recordings: Sequence[int]) -> Iterable[list[Place]]:
    steps: dict[int, list[Place]] = {pk: [] for pk in recordings}
    for place in sorted(places, key=lambda x: (x.kind != TITLE, x.start)):
        steps[place.recording].append(place)
    return steps.values()


def _in_titles(said_in: Callable[[str], Query], ids: set[int]) -> list[Place]:
    rows = Recording.objects.values_list("pk", "title", "duration", "indexed__languages")
    return [
        Place(TITLE, pk, 0, duration or 0)
        for pk, title, duration, languages in rows.filter(pk__in=ids)
        if said_in(languages).matches(searchable(title))
    ]


def _in_blocks(said_in: Callable[[str], Query], keys: Sequence[int]) -> list[Place]:
    texts = Block.objects.values_list("key", "text", "recording__indexed__languages")
    lines = {key: said_in(x).lines_in(text) for key, text, x in texts.filter(key__in=keys)}
    rows = Block.objects.filter(key__in=[key for key in lines if lines[key]])
    places = []
    for key, recording, spans in rows.values_list("key", "recording", "spans"):
        for first, last in lines[key]:
            start, end = spans[first][0], spans[last][1]
            if key == key_of(recording, CLIP_TITLES):
                places.append(Place(CLIP, recording, start, end))
            # A block's last lines are also the first of the next one, which reports them.
            elif key == key_of(recording, TRANSCRIPT + int(start // BLOCK_SECONDS)):
                places.append(Place(SENTENCE, recording, start, end))
    return places


def lying_in(parts: Iterable[QuerySet[Any, Any]], places: list[Place]) -> list[Place]:
    """The places that overlap one of each filter's parts."""
    for rows in parts:
        own = defaultdict(list)
        for pk, *edges in rows.filter(recording__in={x.recording for x in places}).order_by():
            own[pk].append(edges)
        places = [x for x in places if any(a < x.end and x.start < b for a, b in own[x.recording])]
    return places
