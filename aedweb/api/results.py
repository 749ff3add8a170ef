"""What was found in a recording, with people's corrections, names and trims applied."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.errors import HttpError
from ninja.pagination import paginate

from aedweb.analyses.models import HotSpot
from aedweb.analyses.rebuild import changing
from aedweb.analyses.speaker_edits import correct_gender
from aedweb.analyses.status import status_of
from aedweb.analyses.transcription import request_transcript
from aedweb.api import schemas
from aedweb.api.recordings import recording_with
from aedweb.api.schemas import FILE, EventOut, LongPages, Pages, Part, Rounded, Seconds, Text
from aedweb.episodes.changes.clips import LONGEST_CLIP_SECONDS, PASSAGE_SECONDS
from aedweb.episodes.downloads import audio_response, export_response, hand_off
from aedweb.episodes.episode import Episode
from detection.core.events import PASSAGE, REACTION, Event, Parts, Span
from detection.exports.formats import EXPORTS

router = Router(tags=["Results"])

ExportFormat = StrEnum("ExportFormat", {key: key for key in EXPORTS})  # type: ignore[misc]
Gender = Literal["female", "male", "unknown", "detected"]
Audio = Literal["mp3", "wav"]
HandOff = Literal["xml", "otio", "fcpxml", "mp3", "m4a"]
_SHORTEST, *_, _LONGEST = PASSAGE_SECONDS
Length = Annotated[int, Field(ge=_SHORTEST, le=_LONGEST, description="In seconds")]


class HotSpotOut(Schema):
    id: int = Field(description="Stays the same through edits, new thresholds and analyses")
    start: Rounded
    reaction_start: Rounded
    end: Rounded
    parts: list[Part] = Field(description="What it plays, in order")
    duration: Rounded = Field(alias="parts.duration")
    tightened: bool
    score: Rounded = Field(description="A clip keeps the one that it was suggested with")
    reactions: list[EventOut]
    text: str = Field(description="Empty until the recording's `words_state` is done")
    speaker: str = Field(alias="speaker_title")
    title: str = Field(description="A person's; while it is empty, `draft_title` is used")
    draft_title: str
    post: str = Field(description="Empty unless a language model wrote one")
    starred: bool
    why: str = Field(description="What it holds in its present parts, or why it was chosen")

    @staticmethod
    def resolve_reactions(spot: HotSpot) -> list[dict[str, Any]]:
        heard = (Event(Span(x["start"], x["end"]), x["label"], x["score"]) for x in spot.reactions)
        return schemas.events_json(heard)


class ChapterOut(Schema):
    start: float
    end: float
    title: str
    titled: bool = Field(description="Whether the title was typed here")


class SpeakerOut(Schema):
    id: int
    name: str
    person: int | None = Field(alias="person_id")
    seconds: float
    gender: str = Field(description="male, female or empty, as in their events and in totals")
    gender_correction: str = Field(description="male, female, unknown, or empty if there is none")


@router.get("/recordings/{int:id}/speakers", response=list[SpeakerOut])
@paginate(Pages)
def list_speakers(request: HttpRequest, id: int) -> Any:
    return analysed_episode(id).speakers


@router.post("/recordings/{int:id}/speakers/{int:speaker_id}", response={204: None})
def correct_a_gender(request: HttpRequest, id: int, speaker_id: int, gender: Gender) -> None:
    """That of a named person holds in all their programmes. `detected` takes it back."""
    with changing(recording := analysed_episode(id).recording):
        row = get_object_or_404(recording.speakers.shown(), pk=speaker_id)
        correct_gender(row, "" if gender == "detected" else gender)


@router.get("/recordings/{int:id}/events", response=list[EventOut])
@paginate(LongPages, present=schemas.events_json)
def list_events(request: HttpRequest, id: int, label: Text = "") -> Any:
    """In order of time."""
    return [event for event in analysed_episode(id).events if label in ("", event.label)]


@router.get("/recordings/{int:id}/hot-spots", response=list[HotSpotOut])
@paginate(Pages)
def list_hot_spots(request: HttpRequest, id: int) -> Any:
    """Best first, without those that someone dismissed."""
    return [spot for spot in analysed_episode(id).best if spot.kind == REACTION]


@router.get("/recordings/{int:id}/passages", response=list[HotSpotOut])
@paginate(Pages)
def list_passages(request: HttpRequest, id: int) -> Any:
    """Suggested stretches of talk that stand alone, best first. They need the whole transcript."""
    return [spot for spot in analysed_episode(id).best if spot.kind == PASSAGE]


@router.post("/recordings/{int:id}/passages", response={204: None})
def choose_the_length_of_passages(request: HttpRequest, id: int, length: Length) -> None:
    """They are suggested afresh, for everyone. Those that someone edited stay."""
    with changing(recording := analysed_episode(id).recording):
        recording.passage_seconds = length
        recording.save(update_fields=["passage_seconds"])


@router.get("/recordings/{int:id}/chapters", response=list[ChapterOut])
@paginate(Pages)
def list_chapters(request: HttpRequest, id: int) -> Any:
    """In order, from the start to the end without a gap."""
    return analysed_episode(id).chapters


@router.get("/recordings/{int:id}/exports/{format}", openapi_extra=FILE)
def download_an_export(
    request: HttpRequest,
    id: int,
    format: ExportFormat,
    starred: bool = False,
    passages: bool = False,
    fillers: bool = False,
) -> FileResponse:
    """`passages` adds the suggested ones, `starred` keeps only those, and `fillers` keeps "uh"."""
    episode, export = analysed_episode(id), EXPORTS[format]
    return export_response(episode, export, starred=starred, passages=passages, fillers=fillers)


@router.get("/recordings/{int:id}/hand-off/{format}", openapi_extra=FILE)
def download_a_hand_off(request: HttpRequest, id: int, format: HandOff) -> HttpResponseBase:
    """The starred clips for Premiere, Resolve or Final Cut, or the episode with its chapters."""
    return hand_off(request, analysed_episode(id), format)


@router.get("/recordings/{int:id}/clip", openapi_extra=FILE)
def download_a_clip(
    request: HttpRequest, id: int, start: Seconds, end: Seconds, format: Audio = "mp3"
) -> HttpResponseBase:
    """Cut from the original, in its channels and with short fades. An MP3 is levelled."""
    span = Span(start, end)
    if not 0 < span.duration <= LONGEST_CLIP_SECONDS:
        raise HttpError(400, "A clip must end after it starts, and last at most an hour.")
    return audio_response(request, recording_with(id), [Parts([span])], format)


@router.post("/recordings/{int:id}/transcribe", response={202: None})
def transcribe_all_talk(request: HttpRequest, id: int, again: bool = False) -> None:
    """When the recording's `words_state` is done, the vtt and srt exports hold every word.

    With `again`, the words that it has are replaced too, by its show's present settings.
    """
    request_transcript(analysed_episode(id).recording, again=again)


def analysed_episode(id: int) -> Episode:
    recording = recording_with(id)
    if episode := Episode.of(recording):
        return episode
    state = status_of(recording).state
    raise HttpError(409, f"This recording has no results: its state is “{state}”.")
