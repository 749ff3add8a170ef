"""Uploading recordings, following their state, and stopping or removing them."""

import datetime
from collections.abc import Callable
from typing import Annotated, Any

from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Field, File, Form, Router, Schema, Status, UploadedFile
from ninja.errors import HttpError
from ninja.pagination import paginate
from pydantic import AfterValidator, BaseModel

from aedweb.analyses import actions
from aedweb.analyses.status import statuses
from aedweb.analyses.transcription import give_file, transcript_in
from aedweb.api.schemas import FILE, Day, Pages, ShowName, Text
from aedweb.common.forms import LONGEST_DESCRIPTION, broadcast_day, plain_lines
from aedweb.detectors.models import Detector
from aedweb.episodes.downloads import pbcore
from aedweb.jobs.models import State
from aedweb.recordings.air_time import day_of, typed_air_time
from aedweb.recordings.models import Recording, transcript_origins
from detection.engines import ENGINES

router = Router(tags=["Recordings"])

DetectorName = Annotated[Text, Field(description=f"An id, or one of {', '.join(ENGINES)}")]
AirTime = Annotated[Text, AfterValidator(typed_air_time)]
Lines = Annotated[str, Field(max_length=LONGEST_DESCRIPTION), AfterValidator(plain_lines)]


class RecordingOut(BaseModel):
    id: int
    title: str
    filename: str
    show: str | None
    date: datetime.date | None = Field(description="The day of its broadcast, if that is known")
    aired: str | None = Field(description="As 1959, 2024-03, 2024-03-04 or 2024-03-04T13:00:00")
    identifier: str
    description: str
    rights: str
    source: str = Field(description="The path or address that it was taken from")
    tags: dict[str, str]
    sha256: str
    size: int
    duration: float | None = Field(description="The header's claim until the analysis is done")
    created_at: datetime.datetime
    state: State = Field(description="Of the latest analysis")
    progress: float = Field(description="Of its present stage, from 0 to 1")
    error: str = Field(description="Why the analysis, or else the transcription, failed")
    words_state: State | None = Field(description="Of the transcription that follows it")
    words_by: list[str] = Field(description="The words' models; `given` for a supplied file")
    summary: str = Field(description="A draft, as in the show notes; empty without words")
    detector: int | None
    detector_version: str | None = Field(description="The SHA-256 of that detector")
    warnings: list[str]
    url: str = Field(description="The episode's page")


class DetectorOut(Schema):
    id: int
    name: str
    engine: str
    is_builtin: bool
    sha256: str = Field(description="The hash of its weights, which names this version")


class Details(Schema):
    title: Text = ""
    show: ShowName | None = Field(None, description="A show's name; it is made if it is new")
    date: Annotated[Day, AfterValidator(broadcast_day)] | None = None
    aired: AirTime | None = Field(None, description="A year, month, day or time of broadcast")
    identifier: Text | None = None
    description: Lines | None = None
    rights: Lines | None = None

    def changes(self, recording: Recording) -> dict[str, Any]:
        """What is sent back unchanged does not count, so a `date` leaves the time alone."""
        sent = self.dict(exclude_unset=True, exclude={"detector"}).items()
        changes = {name: x or "" for name, x in sent if x != getattr(recording, name)}
        day = changes.pop("date", None)
        if day is not None and day_of(changes.setdefault("aired", str(day))) != self.date:
            raise HttpError(422, "date: It disagrees with `aired`. Send only one of them.")
        return changes | ({"aired": None} if changes.get("aired") == "" else {})


class Upload(Details):
    detector: DetectorName = ""


def recording_with(id: int) -> Recording:
    return get_object_or_404(Recording.objects.select_related("show"), pk=id)


def detector_named(name: str) -> Detector:
    if name in ENGINES:
        return Detector.objects.builtin(name)
    # The id of a built-in detector outlasts an upgrade, since programs keep it.
    known = Detector.objects.available() | Detector.objects.outdated()
    if name.isdecimal() and (found := known.filter(pk=int(name)).first()):
        return found
    raise HttpError(400, f"There is no detector “{name}”; /api/detectors lists them.")


@router.post("/recordings", response={200: RecordingOut, 201: RecordingOut})
def upload_a_recording(
    request: HttpRequest,
    file: File[UploadedFile],
    form: Form[Upload],
    transcript: File[UploadedFile | None] = None,
) -> Any:
    """Queues its analysis. A file that the library already has is answered with 200, not 201."""
    words = transcript_in(transcript) if transcript is not None else b""
    detector = detector_named(form.detector) if form.detector else None
    recording, created = actions.submit(file, detector=detector, **form.changes(Recording()))
    if words:
        give_file(recording, words)
    answer = _present([recording])[0]
    if not created and (unused := [field for field, value in form.dict().items() if value]):
        warning = f"The library already had this file, so it keeps its {', '.join(unused)}."
        answer["warnings"] = [*answer["warnings"], warning]
    return Status(201 if created else 200, answer)


@router.get("/recordings", response=list[RecordingOut])
@paginate(Pages, present=lambda rows: _present(rows))
def list_recordings(request: HttpRequest, show: Text = "", sha256: Text = "") -> Any:
    """Newest first."""
    wanted = {"show__name": show, "sha256": sha256.lower()}
    rows = Recording.objects.filter(**{field: value for field, value in wanted.items() if value})
    return rows.select_related("show")


@router.get("/recordings/{int:id}", response=RecordingOut)
def get_a_recording(request: HttpRequest, id: int) -> Any:
    return _present([recording_with(id)])[0]


@router.patch("/recordings/{int:id}", response=RecordingOut)
def change_a_recording(request: HttpRequest, id: int, details: Details) -> Any:
    """Only the fields that are sent. `null` clears any but the title."""
    if "title" in details.model_fields_set and not details.title:
        raise HttpError(422, "title: It must not be empty.")
    return _act(id, lambda row: actions.change_details(row, details.changes(row)))


@router.get("/recordings/{int:id}/exports/pbcore", openapi_extra=FILE)
def download_a_catalogue_record(request: HttpRequest, id: int) -> HttpResponseBase:
    """PBCore 2.1. Once the recording is analysed, its chapters and events are the parts."""
    return pbcore(request, id)


@router.delete("/recordings/{int:id}", response={204: None})
def delete_a_recording(request: HttpRequest, id: int) -> None:
    """With its files, results, edits and ground truth."""
    actions.delete_recording(recording_with(id))


@router.post("/recordings/{int:id}/transcript", response=RecordingOut)
def upload_a_transcript(request: HttpRequest, id: int, file: File[UploadedFile]) -> Any:
    """SRT, WebVTT or JSON, at its own times. It replaces the words, and names unnamed speakers."""
    recording = recording_with(id)
    give_file(recording, transcript_in(file, recording.duration))
    return _present([recording])[0]


@router.post("/recordings/{int:id}/cancel", response=RecordingOut)
def cancel_an_analysis(request: HttpRequest, id: int) -> Any:
    return _act(id, actions.cancel)


@router.post("/recordings/{int:id}/retry", response=RecordingOut)
def retry_an_analysis(request: HttpRequest, id: int) -> Any:
    """Queues again whatever failed or was cancelled."""
    return _act(id, actions.retry)


@router.post("/recordings/{int:id}/analyse", response=RecordingOut)
def analyse_again(request: HttpRequest, id: int, detector: DetectorName = "") -> Any:
    """The present results stay until the new ones are done."""
    chosen = detector_named(detector) if detector else None
    return _act(id, lambda recording: actions.reanalyse(recording, chosen))


@router.get("/detectors", response=list[DetectorOut])
@paginate(Pages)
def list_detectors(request: HttpRequest) -> Any:
    return Detector.objects.available()


@transaction.atomic
def _act(id: int, action: Callable[[Recording], object]) -> dict[str, Any]:
    recording = get_object_or_404(Recording.objects.select_for_update(), pk=id)
    action(recording)
    return _present([recording])[0]


def _present(recordings: list[Recording]) -> list[dict[str, Any]]:
    rows, versions = [], dict(Detector.objects.values_list("pk", "sha256"))
    origins = transcript_origins([recording.pk for recording in recordings])
    for recording, status in zip(recordings, statuses(recordings).values(), strict=True):
        job, current = status.job, status.current
        analysis = status.pending or current
        words, origin = status.transcription, origins[recording.pk]
        derived = {
            "show": recording.show and recording.show.name,
            "date": recording.date,
            "state": status.state,
            "progress": round(job.progress, 3) if job else 0,
            "error": (job and job.error) or (words and words.error) or "",
            "words_state": words and words.state,
            "words_by": origin["made_by"],
            "summary": current.recording.summary.abstract if current else "",
            "detector": analysis and analysis.detector_id,
            "detector_version": analysis and versions[analysis.detector_id],
            "warnings": (current.warnings if current else []) + origin["warnings"],
            "url": reverse("episodes:episode", args=[recording.pk]),
        }
        rows.append(vars(recording) | derived)
    return rows
