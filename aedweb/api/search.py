"""Words and titles across the library."""

import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError
from ninja.pagination import paginate
from pydantic import BaseModel

from aedweb.api.schemas import Day, Pages, following_page
from aedweb.search.filters import LONGEST_QUERY, Filters
from aedweb.search.finding import find_words
from aedweb.search.hits import FURTHEST_OFFSET, Hit, page_of

router = Router(tags=["Search"])


class Search(Schema):
    q: str = Field(
        min_length=1, max_length=LONGEST_QUERY, description='Words, "phrases" and starts*'
    )
    show: str = Field("", description="A show's name")
    since: Day | None = Field(None, description="The earliest broadcast date")
    until: Day | None = Field(None, description="The latest broadcast date")
    speaker: str = Field("", description="A name that was given to a voice")
    reaction: str = Field("", description="Only within hot spots that have this reaction")
    starred: bool = Field(False, description="Only within starred hot spots")


class HitOut(BaseModel):
    recording: int
    start: float
    end: float
    text: str
    speaker: str = Field(description="Empty where unknown")
    kind: str = Field(description="sentence or title; reaction or passage for a hot spot's title")
    title: str = Field(description="The recording's")
    date: datetime.date | None


class HitPages(Pages):
    class Input(Pages.Input):
        offset: int = Field(0, ge=0, le=FURTHEST_OFFSET)

    class Output(Pages.Output):
        counted_all: bool = Field(description="If false, there are more hits than `count`")

    def paginate_queryset(
        self, queryset: Any, pagination: Any, request: HttpRequest, **params: Any
    ) -> Any:
        found = page_of(queryset, pagination.offset, pagination.limit)
        return {
            "count": found.count,
            "counted_all": found.counted_all,
            "next": following_page(request, pagination, found.count),
            "items": [_hit(hit) for hit in found.hits],
        }


class _Filters(Filters):
    """The API knows a show by its name."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["show"].to_field_name = "name"  # type: ignore[attr-defined]


@router.get("/search", response=list[HitOut])
@paginate(HitPages)
def search(request: HttpRequest, query: Query[Search]) -> Any:
    """The newest recording first, and in order of time within each."""
    filters = _Filters(query.model_dump())
    if not filters.is_valid():
        causes = (f"{name}: {errors[0]}" for name, errors in filters.errors.items())
        raise HttpError(422, " ".join(causes))
    return find_words(filters)


def _hit(hit: Hit) -> dict[str, Any]:
    return {
        "recording": hit.recording.pk,
        "start": round(hit.start, 3),
        "end": round(hit.end, 3),
        "text": hit.spot.title if hit.spot else hit.text,
        "speaker": hit.speaker,
        "kind": hit.kind,
        "title": hit.recording.title,
        "date": hit.recording.date,
    }
