"""The people whose voices were named, and where else they seem to speak."""

import datetime as dt
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.pagination import paginate
from pydantic import AfterValidator

from aedweb.analyses.models import NAME_LENGTH, Person
from aedweb.api.schemas import Pages
from aedweb.common.forms import plain_text
from aedweb.episodes.views import user_of
from aedweb.people import actions, voices
from detection.core.errors import DetectionError

router = Router(tags=["People"])

Decision = Literal["confirm", "reject", "reconsider"]
Id = Annotated[int, Field(ge=1, lt=2**63)]


class PersonOut(Schema):
    id: int
    name: str
    label: str = Field(description="With the show, if others bear the name. Search takes either")
    programmes: int
    seconds: float = Field(description="Of their talk. Suggestions do not count")


class VoiceOut(Schema):
    speaker: int = Field(alias="speaker.pk", description="The id by which to confirm or reject it")
    recording: int = Field(alias="speaker.recording_id")
    title: str = Field(alias="speaker.recording.title", description="The recording's")
    date: dt.date | None = Field(alias="speaker.recording.date")
    seconds: float = Field(alias="speaker.seconds", description="Of this speaker's talk")
    gender: str = Field(alias="speaker.gender", description="male, female or empty")
    start: float = Field(alias="span.start", description="Of a sample to listen to")
    end: float = Field(alias="span.end")


class SuggestionOut(VoiceOut):
    sure: bool = Field(description="If false, it may well be a stranger who sounds alike")


class NameIn(Schema):
    name: Annotated[str, Field(max_length=NAME_LENGTH), AfterValidator(plain_text)]


class MergeIn(Schema):
    into: Id = Field(description="The person who remains")


class SpeakersIn(Schema):
    speakers: list[Id] = Field(min_length=1, max_length=actions.MOST_DECIDED_AT_ONCE)


class DecidedOut(Schema):
    decided: int = Field(description="Fewer than were sent if some have changed or gone")


def _person(id: int) -> Person:
    return get_object_or_404(voices.with_totals(Person.objects.all()), pk=id)


def _labelled(people: Iterable[Person]) -> list[Person]:
    rows = list(people)
    labels = Person.objects.filter(pk__in=[row.pk for row in rows]).labels()
    for row in rows:
        row.label = labels.get(row.pk, row.name)
    return rows


@router.get("/people", response=list[PersonOut])
@paginate(Pages, present=_labelled)
def list_people(request: HttpRequest) -> Any:
    return voices.with_totals(Person.objects.listed()).order_by("key", "pk")


@router.get("/people/{int:id}", response=PersonOut)
def get_a_person(request: HttpRequest, id: int) -> Any:
    return _person(id)


@router.patch("/people/{int:id}", response=PersonOut)
def rename_a_person(request: HttpRequest, id: int, wanted: NameIn) -> Any:
    if not wanted.name:
        raise DetectionError("name: It must not be empty.")
    actions.rename(_person(id), wanted.name)
    return _person(id)


@router.delete("/people/{int:id}", response={204: None})
def delete_a_person(request: HttpRequest, id: int) -> None:
    """Also their stored voice. Their speakers are numbered again."""
    actions.delete(_person(id))


@router.post("/people/{int:id}/merge", response=PersonOut)
def merge_two_people(request: HttpRequest, id: int, wanted: MergeIn) -> Any:
    actions.merge(_person(id), _person(wanted.into))
    return _person(wanted.into)


@router.get("/people/{int:id}/programmes", response=list[VoiceOut])
@paginate(Pages, present=lambda speakers: map(voices.Sample, speakers))
def list_their_programmes(request: HttpRequest, id: int) -> Any:
    """Newest first."""
    return voices.programmes(_person(id))


@router.get("/people/{int:id}/suggestions", response=list[SuggestionOut])
@paginate(Pages, present=lambda found: [x.suggested for x in voices.comparisons(found)])
def list_their_suggestions(request: HttpRequest, id: int) -> Any:
    """Unnamed speakers who sound like them, the most alike first."""
    return voices.suggest([_person(id).pk])


@router.post("/people/{int:id}/voices/{decision}", response=DecidedOut)
def decide_on_voices(request: HttpRequest, id: int, decision: Decision, wanted: SpeakersIn) -> Any:
    """`reject` also takes the name from a confirmed speaker; `reconsider` takes that back."""
    return {"decided": actions.decide(_person(id), decision, wanted.speakers, user_of(request))}
