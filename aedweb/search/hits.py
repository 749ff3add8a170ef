"""Hits as the page, the CSV and the API give them, read from the rows that all else reads."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.urls import reverse

from aedweb.analyses.models import HotSpot, Sentence, Speaker
from aedweb.common.formatting import label_name
from aedweb.common.throttle import Check, OutOfTime, throttle, time_limit
from aedweb.recordings.air_time import DAY
from aedweb.recordings.models import Recording
from aedweb.search.filters import Filters
from aedweb.search.meaning import find_by_meaning
from aedweb.search.query import Query
from aedweb.search.searches import CLIP, EVENT, SENTENCE, TITLE, Find, Place, Steps, find_words
from aedweb.search.vocabulary import expanded, respellings
from detection.exports.rows import to_csv

# SQLite limits how many conditions one query may have.
BATCH = 200
# Counting a common word's hits would take seconds, so it stops this far beyond the page.
COUNTED_AHEAD = 200
FURTHEST_OFFSET, FURTHEST_STEP = 100_000, 10**9
COLUMNS = "recording title show date start end speaker text kind clip_title score link"
# A download of this many hits or more waits with the long clips.
QUICK_HITS = 500
MOST_SPELLINGS = 5


@dataclass(frozen=True)
class Hit:
    """`kind` is "title", "sentence", "event", or that of its hot spot."""

    kind: str
    recording: Recording
    start: float
    end: float
    text: str
    speaker: str = ""
    score: float | None = None
    spot: HotSpot | None = None

    @property
    def seconds(self) -> float:
        return self.spot.parts.duration if self.spot else self.end - self.start

    @property
    def url(self) -> str:
        url = f"{reverse('episodes:episode', args=[self.recording.pk])}?t={self.start:.3f}"
        if self.spot:
            return f"{url}&spot={self.spot.pk}"
        return f"{url}&tab=transcript" if self.kind == SENTENCE else url


def find_talk(filters: Filters, done: int) -> Steps:
    return (find_by_meaning if filters.by_meaning else find_words)(filters, done)


class Position(NamedTuple):
    """Where a page starts: `offset` hits after the first `done` steps of its search."""

    done: int
    offset: int


@dataclass(frozen=True)
class Found:
    """One page of hits. Without `counted_all`, there may be more than `count`.

    A `partial` one ran out of time before it was full, and its search goes on at `following`.
    """

    hits: list[Hit]
    count: int
    counted_all: bool
    partial: bool
    following: Position | None

    @property
    def nothing(self) -> bool:
        """In the whole search, and not only on this page."""
        return self.counted_all and not self.count


def near_spellings(filters: Filters, found: Found, find: Find = find_words) -> list[str]:
    """If nothing is found: the nearest queries that each find something else in these filters."""
    if not (filters.query and found.nothing):
        return []
    other, offers = copy(filters), dict[tuple[Place, ...], str]()
    # They are only an offer, so a search does not fail for them.
    with suppress(OutOfTime), time_limit():
        for query in respellings(filters.data["q"]):
            other.cleaned_data = filters.cleaned_data | {"q": expanded(Query.parse(query))}
            if places := next(filter(None, find(other, 0)), None):
                offers.setdefault(tuple(places), query)
    return list(offers.values())[:MOST_SPELLINGS]


def page_of(steps: Steps, at: Position, limit: int, count: Callable[[], int] | None) -> Found:
    """`steps` are those after `at.done`. `count` may be a quicker way to the number of all hits."""
    seen: list[Place] = []
    done, end, total, stopped = at.done, at.offset + limit, None, False
    try:
        with time_limit() as check:
            for places in steps:
                seen += places
                done += 1
                if len(seen) > end + COUNTED_AHEAD:
                    total = count() if count and not at.done else None
                    break
                check()
            else:
                total = None if at.done else len(seen)
    except OutOfTime:
        # Going on from the same place would never end.
        if done == at.done:
            raise
        stopped = len(seen) <= end
    following = Position(at.done, end) if len(seen) > end else None
    return Found(
        hits=list(_hits_at(iter(seen[at.offset : end]))),
        count=min(len(seen), end + COUNTED_AHEAD) if total is None else total,
        counted_all=total is not None,
        partial=stopped,
        following=Position(done, max(0, at.offset - len(seen))) if stopped else following,
    )


def _hits_at(places: Iterator[Place]) -> Iterator[Hit]:
    """A place whose rows have just been changed or deleted is left out."""
    while batch := list(islice(places, BATCH)):
        ids = {place.recording for place in batch}
        recordings = Recording.objects.select_related("show", "summary").in_bulk(ids)
        sentences = Sentence.objects.filter(_starting_in(batch, SENTENCE))
        lines = sentences.values_list("recording", "start", "end", "text", "speaker", named=True)
        spots = HotSpot.objects.shown().filter(_starting_in(batch, CLIP))
        by_id = {spot.pk: spot for spot in spots}
        by_span = {(spot.recording_id, spot.start, spot.end): spot for spot in spots if spot.title}
        speakers = Speaker.objects.select_related("person").only("number", "person__name")
        talking = {line.speaker for line in lines} | {spot.speaker_id or 0 for spot in spots}
        names = {speaker.pk: speaker.name for speaker in speakers.filter(pk__in=talking)}
        for place in (place for place in batch if place.recording in recordings):
            recording = recordings[place.recording]
            where = (recording, place.start, place.end)
            if place.kind == TITLE:
                yield Hit(TITLE, *where, recording.title)
            elif place.kind == EVENT:
                yield Hit(EVENT, *where, label_name(place.label), score=place.score)
            elif place.kind == SENTENCE:
                own = (line for line in lines if line.recording == place.recording)
                if said := [x for x in own if place.start <= x.start and x.end <= place.end]:
                    text = " ".join(line.text for line in said)
                    yield Hit(SENTENCE, *where, text, names.get(said[0].speaker, ""), place.score)
            elif spot := by_id.get(place.row) if place.row else by_span.get(place[1:4]):
                where, name = (recording, spot.start, spot.end), names.get(spot.speaker_id or 0, "")
                yield Hit(spot.kind, *where, spot.text, name, spot.score, spot)


def _starting_in(places: Sequence[Place], kind: str) -> Q:
    each = (
        Q(recording=x.recording, start__range=(x.start, x.end)) for x in places if x.kind == kind
    )
    return Q(Q(pk__in=[]), *each, _connector=Q.OR)


def csv_response(request: HttpRequest, steps: Steps, name: str) -> HttpResponseBase:
    """Every hit, or a refusal: a file cannot say that it is partial."""
    places = _at_pace(steps)
    first = list(islice(places, QUICK_HITS))
    seconds = 0 if len(first) < QUICK_HITS else math.inf
    site = request.build_absolute_uri("/").rstrip("/")
    return throttle(request, seconds, partial(_write, _hits_at(chain(first, places)), site, name))


def _at_pace(steps: Steps) -> Iterator[Place]:
    """The time limit starts anew with each `QUICK_HITS`, so only a long file takes long."""
    while True:
        piece: list[Place] = []
        with time_limit() as check:
            for places in steps:
                piece += places
                if len(piece) >= QUICK_HITS:
                    break
                check()
        yield from piece
        if len(piece) < QUICK_HITS:
            return


def _write(hits: Iterator[Hit], site: str, name: str, check: Check) -> FileResponse:
    with ExitStack() as unless_whole:
        file = unless_whole.enter_context(tempfile.TemporaryFile(dir=settings.SCRATCH_DIR))
        # The byte order mark tells Excel that the text is UTF-8.
        file.write(to_csv([COLUMNS.split()]).encode("utf-8-sig"))
        for hit in hits:
            check()
            file.write(to_csv([_row(hit, site)]).encode())
        unless_whole.pop_all()
    file.seek(0)
    kind = "text/csv; charset=utf-8"
    return FileResponse(file, as_attachment=True, filename=f"{name}.csv", content_type=kind)


def _row(hit: Hit, site: str) -> list[object]:
    recording, day = hit.recording, (hit.recording.aired or "")[:DAY]
    heading = hit.spot.heading if hit.spot else ""
    episode = recording.pk, recording.title, str(recording.show or ""), day
    start, end, score = (x and round(x, 3) for x in (hit.start, hit.end, hit.score))
    return [*episode, start, end, hit.speaker, hit.text, hit.kind, heading, score, site + hit.url]
