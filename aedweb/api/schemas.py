"""What several parts of the API take and give. Times are seconds."""

from typing import Annotated, Any

from ninja import Field, Schema
from pydantic import AfterValidator, BaseModel

from aedweb.common.text import plain_text
from detection.core.events import Event
from detection.exports.rows import event_row

Text = Annotated[str, Field(max_length=200), AfterValidator(plain_text)]
Seconds = Annotated[float, Field(ge=0, le=10**6, allow_inf_nan=False)]


class Error(Schema):
    error: str = Field(description="The cause, in words that can be shown to a person")


class EventOut(BaseModel):
    # Not a ninja Schema, which is much slower on long lists.
    start: float
    end: float
    label: str
    score: float
    speaker: str = Field(description="Empty where unknown")
    gender: str = Field(description="male, female or empty")


def events_json(events: list[Event] | tuple[Event, ...]) -> list[dict[str, Any]]:
    return [event_row(event) for event in events]


# OpenAPI's description of an answer that is a file.
FILE = {"responses": {200: {"description": "The file", "content": {"*/*": {}}}}}
