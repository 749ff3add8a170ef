"""Scoring detectors against ground truth."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Router, Schema, UploadedFile
from ninja.errors import HttpError
from ninja.pagination import paginate

from aedweb.api.recordings import detector_named
from aedweb.api.schemas import FILE, Pages, Text
from aedweb.jobs.models import State
from aedweb.recordings.models import Recording
from aedweb.reports import actions, systems
from aedweb.reports.downloads import DOWNLOADS, download_response, report_json
from aedweb.reports.models import SYSTEM_NAME_LENGTH, Report, UploadedSystem
from detection.annotations.times import UNIT_HELP
from detection.evaluation.event_based import DEFAULT_OVERLAP

router = Router(tags=["Reports"])

ReportFormat = StrEnum("ReportFormat", {key: key for key in DOWNLOADS})  # type: ignore[misc]


class ReportIn(Schema):
    recordings: list[int] = Field(min_length=1, max_length=actions.MAX_RECORDINGS)
    detectors: list[int | Text] = Field(
        [],
        max_length=actions.MAX_DETECTORS,
        description="Ids or engines' names; default: the first recording's detector",
    )
    systems: list[int] = Field([], max_length=actions.MAX_DETECTORS, description="Uploaded ones")
    overlap: float = Field(DEFAULT_OVERLAP, ge=0, lt=1, allow_inf_nan=False)
    title: Text = ""
    missing: Literal["skip", "miss"] | None = Field(
        None,
        description="Leave out a recording for which an uploaded system has no output, or count it"
        " as missed; default: refuse",
    )


class ReportOut(Schema):
    id: int
    title: str
    created_at: datetime
    state: State = Field(alias="job.state")
    error: str = Field(alias="job.error")
    overlap: float


@router.post("/reports", response={201: ReportOut})
def make_a_report(request: HttpRequest, wanted: ReportIn) -> Any:
    """Queues the scoring, and any analysis that it lacks. The recordings need ground truth."""
    recordings = _rows(Recording, wanted.recordings, "There is no recording {}.")
    chosen = [detector_named(str(name)) for name in wanted.detectors]
    missing = "There is no uploaded system {}; /api/systems lists them."
    chosen += _rows(UploadedSystem, wanted.systems, missing)
    return actions.create_report(
        recordings, chosen, overlap=wanted.overlap, title=wanted.title, missing=wanted.missing or ""
    )


def _rows(model: Any, ids: list[int], missing: str) -> list[Any]:
    rows = [model.objects.filter(pk=id).first() for id in ids]
    if None in rows:
        raise HttpError(400, missing.format(ids[rows.index(None)]))
    return rows


@router.get("/reports", response=list[ReportOut])
@paginate(Pages)
def list_reports(request: HttpRequest) -> Any:
    """Newest first."""
    return Report.objects.select_related("job").defer("results")


@router.get("/reports/{int:id}", response=dict[str, Any])
def get_a_report(request: HttpRequest, id: int) -> Any:
    """Its `state` and, once that is done, all that its JSON download holds."""
    return report_json(get_object_or_404(Report.objects.select_related("job"), pk=id))


@router.get("/reports/{int:id}/downloads/{format}", openapi_extra=FILE)
def download_a_report(request: HttpRequest, id: int, format: ReportFormat) -> HttpResponse:
    report = get_object_or_404(Report, pk=id)
    if not report.results:
        raise HttpError(409, f"This report has no results: its state is “{report.job.state}”.")
    return download_response(report, format)


@router.delete("/reports/{int:id}", response={204: None})
def delete_a_report(request: HttpRequest, id: int) -> None:
    actions.delete_report(get_object_or_404(Report, pk=id))


class SystemIn(Schema):
    name: Text = Field(max_length=SYSTEM_NAME_LENGTH)
    labels: Text = Field("", description="Further ones that it knows, separated by commas")
    unit: Text = Field("", description=UNIT_HELP)


class SystemOut(Schema):
    id: int
    name: str
    version: str = Field(description="The start of its events' hash")
    state: State = Field(description="A large upload is read by a job")
    error: str
    labels: list[str]
    has_scores: bool
    recordings: int = Field(description="How many it has output for")
    warnings: list[str]
    created_at: datetime


@router.post("/systems", response={201: SystemOut})
def upload_a_system(
    request: HttpRequest, file: File[list[UploadedFile]], form: Form[SystemIn]
) -> Any:
    """Another system's output, for reports: files or zips, paired with recordings by name."""
    if not form.name:
        raise HttpError(400, "The system needs a name.")
    system = systems.upload_system(form.name, file, form.labels, form.unit)
    return systems.counted().get(pk=system.pk)


@router.get("/systems", response=list[SystemOut])
@paginate(Pages)
def list_systems(request: HttpRequest) -> Any:
    """Newest first."""
    return systems.counted()


@router.get("/systems/{int:id}", response=SystemOut)
def get_a_system(request: HttpRequest, id: int) -> Any:
    return get_object_or_404(systems.counted(), pk=id)


@router.get("/systems/{int:id}/labels", response=dict[str, list[str]])
def get_a_systems_labels(request: HttpRequest, id: int) -> Any:
    """Each of its labels, with those that it is scored as."""
    meanings = systems.meanings_of(get_object_or_404(UploadedSystem, pk=id))
    return {label: meaning.labels for label, meaning in meanings.items()}


class MappingIn(Schema):
    labels: dict[str, Text] = Field(description="What each is to be scored as; empty to ignore it")


@router.patch("/systems/{int:id}/labels", response=dict[str, list[str]])
def map_a_systems_labels(request: HttpRequest, id: int, wanted: MappingIn) -> Any:
    """For new reports. Labels that are not named keep their meaning."""
    system = get_object_or_404(UploadedSystem, pk=id)
    systems.set_meanings(system, systems.typed_meanings(wanted.labels))
    return get_a_systems_labels(request, id)


@router.delete("/systems/{int:id}", response={204: None})
def delete_a_system(request: HttpRequest, id: int) -> None:
    """Its reports stay."""
    systems.delete_system(get_object_or_404(UploadedSystem, pk=id))
