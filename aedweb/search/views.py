"""The Search page."""

from typing import Any, NamedTuple

from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from aedweb.analyses.models import Person
from aedweb.analyses.rebuild import changing, stale_recordings
from aedweb.common.forms import go_to, ids_in, valid
from aedweb.episodes.changes.clips import ClipForm, add_clip
from aedweb.recordings.models import Recording
from aedweb.search import hits, searches
from aedweb.search.filters import Filters
from aedweb.search.hits import Hit, Position
from aedweb.search.index import outdated
from detection.core.errors import DetectionError

PAGE_SIZE = 30


class SearchTab(NamedTuple):
    """One tab of the Search page. `fields` are the filters that it has."""

    name: str
    title: str
    find: searches.Find
    fields: tuple[str, ...]


_EVERYWHERE = ("show", "since", "until")
_OF_TALK = (*_EVERYWHERE, "q", "speaker", "reaction", "starred")
WORDS = SearchTab("words", "Words", hits.find_talk, (*_OF_TALK, "match"))
HOT_SPOTS = SearchTab("hot_spots", "Hot spots", searches.find_hot_spots, (*_OF_TALK, "kind"))
SOUNDS = SearchTab("sounds", "Sounds", searches.find_events, (*_EVERYWHERE, "label"))
TABS = (WORDS, HOT_SPOTS, SOUNDS)


@never_cache  # Back would show the stars as they were.
def search(request: HttpRequest, view: SearchTab) -> HttpResponseBase:
    filters = Filters({name: request.GET.get(name, "") for name in view.fields})
    if request.GET.get("format") == "csv":
        return hits.csv_response(request, view.find(valid(filters), 0), view.name)
    context: dict[str, Any] = {"view": view, "filters": filters, "tabs": TABS}
    if filters.is_valid():
        try:
            context |= _results(request, view, filters)
            found, find = context["found"], searches.find_words if view is WORDS else view.find
            context["spellings"] = hits.near_spellings(filters, found, find)
            if view is WORDS and filters.query and found.nothing and not filters.by_meaning:
                meaning = Filters({**filters.data, "match": "meaning"})
                context |= _results(request, view, valid(meaning)) | {"unasked": True}
        except DetectionError as error:
            context["refusal"] = str(error)
    if view is SOUNDS:
        context["labels"] = searches.labels_found()
    else:
        context["speakers"] = Person.objects.listed().labels().values()
    status = 503 if "refusal" in context and "found" not in context else 200
    return render(request, "search/search.html", context | _coverage(), status=status)


def make_clip(request: HttpRequest, pk: int) -> HttpResponse:
    """Adds the hit to its episode's hot spots, unless it is there, and opens it."""
    recording = get_object_or_404(Recording, pk=pk, summary__isnull=False)
    span = valid(ClipForm(request.POST)).span_within(recording.duration or 0)
    with changing(recording):
        add_clip(recording, span)
    spot = recording.hot_spots.shown().filter(start=span.start, end=span.end).first()
    return go_to(request, Hit(searches.CLIP, recording, span.start, span.end, "", spot=spot).url)


def _results(request: HttpRequest, view: SearchTab, filters: Filters) -> dict[str, Any]:
    number = max(_number(request, "page", hits.FURTHEST_OFFSET // PAGE_SIZE), 1)
    offset = _number(request, "offset", hits.FURTHEST_OFFSET) + (number - 1) * PAGE_SIZE
    at = Position(_number(request, "done", hits.FURTHEST_STEP), offset)
    every_spot = view is HOT_SPOTS and not filters.query and filters.speakers() is None
    count = filters.hot_spots_in_scope().count if every_spot else None
    found = hits.page_of(view.find(filters, at.done), at, PAGE_SIZE, count)
    marked = filters.query.marked
    headed = ((x, (x.spot and x.spot.heading) or x.recording.title) for x in found.hits)
    return {
        "found": found,
        "rows": [(hit, marked(hit.text), marked(heading)) for hit, heading in headed],
        "match": "meaning" if filters.by_meaning else None,
        "number": number,
        "continued": bool(at.done),
        "has_next": found.following and not found.partial,
    }


def _number(request: HttpRequest, name: str, most: int) -> int:
    [asked] = ids_in([request.GET.get(name)]) or [0]
    return min(asked, most)


def _coverage() -> dict[str, Any]:
    """How much of the library a search cannot see."""
    library = Recording.objects.aggregate(
        count=Count("pk"),
        untranscribed=Count("pk", filter=searches.UNTRANSCRIBED),
        seconds=Sum("duration", filter=searches.UNTRANSCRIBED),
    )
    waiting = outdated().exclude(summary=None) | stale_recordings()
    return {"library": library, "unindexed": waiting.count()}
