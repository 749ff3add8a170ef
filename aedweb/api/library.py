"""Searching the library, and adding up its minutes."""

import datetime
from enum import StrEnum
from typing import Any, Literal

from django.http import FileResponse, HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError
from ninja.pagination import paginate

from aedweb.api.schemas import FILE, Day, LongPages, Pages, Rounded, ShowName, page_address
from aedweb.search import hits
from aedweb.search.filters import LONGEST_QUERY, Filters
from aedweb.totals.tables import COLUMNS, Totals, download_log

router = Router()

Grouping = StrEnum("Grouping", {key: key for key in COLUMNS})  # type: ignore[misc]


class InScope(Schema):
    show: ShowName = Field("", description="A show's name")
    since: Day | None = Field(None, description="The first day of broadcast")
    until: Day | None = Field(None, description="The last day of broadcast")


class Selection(InScope):
    recording: list[int] = Field([], description="Only the recordings with these ids")


class TotalsFilter(Selection):
    by: Grouping = Grouping("month")


class Search(InScope):
    q: str = Field("", max_length=LONGEST_QUERY, description='Words, "phrases" and starts*')
    match: Literal["words", "meaning"] = "words"
    speaker: str = Field("", description="A person's name. Without `q`, all that they said")
    reaction: str = Field("", description="Only within hot spots that have this reaction")
    starred: bool = Field(False, description="Only within starred hot spots")


class HitOut(Schema):
    recording: int = Field(alias="recording.pk")
    start: Rounded
    end: Rounded
    text: str
    speaker: str = Field(description="Empty where unknown")
    kind: str = Field(description="sentence or title; reaction or passage for a hot spot's title")
    score: Rounded | None = Field(description="How near in meaning, up to 1; or a hot spot's own")
    title: str = Field(alias="recording.title", description="The recording's")
    date: datetime.date | None = Field(alias="recording.date")
    aired: str | None = Field(alias="recording.aired")

    @staticmethod
    def resolve_text(hit: hits.Hit) -> str:
        return hit.spot.title if hit.spot else hit.text


class HitPages(Pages):
    class Input(Pages.Input):
        offset: int = Field(0, ge=0, le=hits.FURTHEST_OFFSET)
        done: int = Field(
            0, ge=0, le=hits.FURTHEST_STEP, description="Where a partial search goes on; see `next`"
        )

    class Output(Pages.Output):
        counted_all: bool = Field(description="If false, there may be more hits than `count`")
        partial: bool = Field(
            description="If true, time ran out before this page was full; `next` searches further"
        )
        near_spellings: list[str] = Field(description="Queries to try, if this one finds nothing")

    def paginate_queryset(
        self, queryset: Any, pagination: Any, request: HttpRequest, **params: Any
    ) -> Any:
        filters, at = queryset, hits.Position(pagination.done, pagination.offset)
        found = hits.page_of(hits.find_talk(filters, at.done), at, pagination.limit, None)
        following = found.following and page_address(request, **found.following._asdict())
        spellings = hits.near_spellings(filters, found)
        return vars(found) | {"next": following, "near_spellings": spellings, "items": found.hits}


@router.get("/search", response=list[HitOut], tags=["Search"])
@paginate(HitPages)
def search(request: HttpRequest, query: Query[Search]) -> Any:
    """The newest recording first, and in order of time within each. By meaning, the best first."""
    filters = Filters(query.model_dump(), by_name=True)
    if not filters.is_valid():
        raise HttpError(422, filters.causes())
    if not filters.query and (query.match == "meaning" or filters.speakers() is None):
        raise HttpError(422, "q: Send what to search for. Only a speaker's words need none.")
    return filters


@router.get("/totals", response=list[dict[str, Any]], tags=["Totals"])
@paginate(LongPages)
def list_totals(request: HttpRequest, query: Query[TotalsFilter]) -> Any:
    """A row for each group, with the columns of the CSV. Corrections are included."""
    return Totals(query.dict(), by_name=True).rows()


@router.get("/totals/downloads/{format}", openapi_extra=FILE, tags=["Totals"])
def download_totals(
    request: HttpRequest, format: Literal["csv", "xlsx"], query: Query[TotalsFilter]
) -> FileResponse:
    return Totals(query.dict(), by_name=True).download(format)


@router.get("/music-log/downloads/{format}", openapi_extra=FILE, tags=["Totals"])
def download_music_log(
    request: HttpRequest, format: Literal["csv", "xlsx"], query: Query[Selection]
) -> FileResponse:
    """A row for each piece of music, by clock time."""
    return download_log(request, Totals(query.dict(), by_name=True).recordings(), format)
