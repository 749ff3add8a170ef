"""The library's minutes of speech, music and reactions."""

from enum import StrEnum
from typing import Any, Literal

from django.http import FileResponse, HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from aedweb.api.schemas import FILE, Day, LongPages, ShowName
from aedweb.totals.figures import COLUMNS
from aedweb.totals.views import file_response, totals_for

router = Router(tags=["Totals"])

Grouping = StrEnum("Grouping", {key: key for key in COLUMNS})  # type: ignore[misc]


class TotalsFilter(Schema):
    by: Grouping = Grouping("month")
    show: ShowName = ""
    since: Day | None = Field(None, description="The first day of broadcast")
    until: Day | None = Field(None, description="The last day of broadcast")


@router.get("/totals", response=list[dict[str, Any]])
@paginate(LongPages)
def list_totals(request: HttpRequest, query: Query[TotalsFilter]) -> Any:
    """A row for each group, with the columns of the CSV. Corrections are included."""
    return totals_for(**query.dict()).rows()


@router.get("/totals/downloads/{format}", openapi_extra=FILE)
def download_totals(
    request: HttpRequest, format: Literal["csv", "xlsx"], query: Query[TotalsFilter]
) -> FileResponse:
    return file_response(totals_for(**query.dict()), format)
