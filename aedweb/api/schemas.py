"""What several parts of the API take and give. Times are seconds."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Annotated, Any
from urllib.parse import urlencode

from django.http import HttpRequest
from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination
from pydantic import AfterValidator, BaseModel, BeforeValidator

from aedweb.common.forms import TITLE_LENGTH, full_year, plain_text
from aedweb.recordings.models import SHOW_NAME_LENGTH
from detection.core.events import Event
from detection.exports.rows import event_row

MOST_ITEMS = 5000
Text = Annotated[str, Field(max_length=TITLE_LENGTH), AfterValidator(plain_text)]
ShowName = Annotated[str, Field(max_length=SHOW_NAME_LENGTH), AfterValidator(plain_text)]
Seconds = Annotated[float, Field(ge=0, le=10**6, allow_inf_nan=False)]
Rounded = Annotated[float, AfterValidator(lambda value: round(value, 3))]
# Left to itself, pydantic reads 20240108 as seconds since 1970.
Day = Annotated[date, BeforeValidator(lambda value: full_year(date.fromisoformat(str(value))))]


class Error(Schema):
    error: str = Field(description="The cause, in words that can be shown to a person")


class Part(Schema):
    start: Rounded
    end: Rounded


class Pages(LimitOffsetPagination):
    """Adds the following page's address. `present` prepares the rows of one page together."""

    class Input(Schema):
        limit: int = Field(100, ge=1, le=MOST_ITEMS)
        offset: int = Field(0, ge=0, le=10**9)

    class Output(Schema):
        count: int = Field(description="How many items there are on all pages")
        next: str | None = Field(description="The address of the following page")
        items: list[Any]

    def __init__(self, present: Callable[[list[Any]], Iterable[Any]] = list) -> None:
        super().__init__(max_limit=MOST_ITEMS)
        self.present = present

    def paginate_queryset(
        self, queryset: Any, pagination: Any, request: HttpRequest, **params: Any
    ) -> Any:
        page = super().paginate_queryset(queryset, pagination, request)
        end = pagination.offset + pagination.limit
        following = page_address(request, offset=end) if end < page["count"] else None
        return page | {"next": following, "items": self.present(list(page["items"]))}


def page_address(request: HttpRequest, **position: int) -> str:
    """The same request for another page."""
    query = dict(request.GET.lists(), **position)
    return request.build_absolute_uri(f"?{urlencode(query, doseq=True)}")


class LongPages(Pages):
    class Input(Pages.Input):
        limit: int = Field(1000, ge=1, le=MOST_ITEMS)


class EventOut(BaseModel):
    # Not a ninja Schema, which is much slower on long lists.
    start: float
    end: float
    label: str
    score: float
    speaker: str = Field(description="Empty where unknown")
    gender: str = Field(description="male, female or empty")


def events_json(events: Iterable[Event]) -> list[dict[str, Any]]:
    return [event_row(event) for event in events]


# OpenAPI's description of an answer that is a file.
FILE = {"responses": {200: {"description": "The file", "content": {"*/*": {}}}}}
