"""A recording's ground truth, from any annotation file that the site reads."""

import math
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, File, Form, Router, Schema, UploadedFile
from ninja.errors import HttpError
from ninja.pagination import paginate
from pydantic import BeforeValidator

from aedweb.api.recordings import recording_with
from aedweb.api.schemas import EventOut, LongPages, Part, Seconds, Text, events_json
from aedweb.common.throttle import throttle_if_large
from aedweb.truth import store
from aedweb.truth.models import GroundTruth, Source
from detection.annotations import MAX_BYTES
from detection.annotations.times import UNIT_HELP
from detection.core.events import Span

router = Router(tags=["Ground truth"])


class StretchOut(Part):
    labels: list[str]


class TruthOut(Schema):
    version: int = Field(description="Changes with every save")
    source: Source = Field(description="`corrected` if any part of it is")
    filename: str
    updated: datetime
    labels: list[str] = Field(description="The labels that it is complete for somewhere")
    spans: list[Part] = Field(description="The time in which it is complete for some label")
    stretches: list[StretchOut] = Field(description="Which labels it is complete for, and when")
    approximate: bool
    event_count: Annotated[int, BeforeValidator(len)] = Field(alias="events")
    warnings: list[str]

    @staticmethod
    def resolve_stretches(truth: GroundTruth) -> list[dict[str, Any]]:
        return [{"start": x.start, "end": x.end, "labels": y} for x, y in truth.coverage.stretches]


class TruthIn(Schema):
    labels: Text = Field("", description="Separated by commas; default: those in the file")
    start: Seconds | None = Field(
        None,
        description="Without it or `end`, the time that the file seems to cover, as on the page;"
        " 0 for the whole recording",
    )
    end: Seconds = Field(0, description="Default: the end of the recording")
    recording: Text = Field("", description="Which to take, where the file covers several")
    unit: Text = Field("", description=f"W{UNIT_HELP[1:]}")
    replace: bool | None = Field(
        None,
        description="Whether all earlier ground truth goes; default: unless `labels`, `start` or"
        " `end` is given",
    )
    version: int | None = Field(None, description="Needed to overwrite corrected ground truth")


@router.post("/recordings/{int:id}/ground-truth", response={201: TruthOut})
def upload_ground_truth(
    request: HttpRequest, id: int, file: File[UploadedFile], form: Form[TruthIn]
) -> Any:
    """Labels are mapped by their usual spellings, and by what the recording's show remembers."""
    span = Span(form.start or 0, form.end or math.inf)
    if span.duration <= 0:
        raise HttpError(400, "The covered time must end after it starts.")
    labels = [label.strip() for label in form.labels.split(",") if label.strip()]
    is_partial = bool(labels or form.start or form.end)
    with throttle_if_large(request, file.size):
        return store.attach_file(
            recording_with(id),
            file.name or "",
            file.read(MAX_BYTES + 1),
            labels=labels or None,
            spans=[span] if form.start is not None or form.end else None,
            named=form.recording or None,
            unit=form.unit,
            version=form.version,
            replace=not is_partial if form.replace is None else form.replace,
        )


@router.get("/recordings/{int:id}/ground-truth", response=TruthOut)
def get_ground_truth(request: HttpRequest, id: int) -> Any:
    return _truth(id)


@router.get("/recordings/{int:id}/ground-truth/events", response=list[EventOut])
@paginate(LongPages, present=events_json)
def list_true_events(request: HttpRequest, id: int, label: Text = "") -> Any:
    return [event for event in _truth(id).events if label in ("", event.label)]


@router.delete("/recordings/{int:id}/ground-truth", response={204: None})
def delete_ground_truth(request: HttpRequest, id: int, version: int) -> None:
    """`version` is the one last read, so that nobody's later corrections are lost."""
    store.delete_truth(_truth(id).recording, version)


def _truth(id: int) -> GroundTruth:
    if truth := store.truth_of(recording_with(id)):
        return truth
    raise HttpError(404, "This recording has no ground truth.")
