"""Scoring detectors against ground truth."""

from datetime import datetime
from enum import StrEnum
from io import BytesIO
from typing import Any

from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError
from ninja.pagination import paginate

from aedweb.api.recordings import detector_named
from aedweb.api.schemas import FILE, Pages, Text
from aedweb.jobs.models import State
from aedweb.recordings.models import Recording
from aedweb.reports import making
from aedweb.reports.downloads import DOWNLOADS, report_json
from aedweb.reports.models import Report
from detection.exports.names import safe_filename
from detection.metrics.overlap import DEFAULT_OVERLAP

router = Router(tags=["Reports"])

ReportFormat = StrEnum("ReportFormat", {key: key for key in DOWNLOADS})  # type: ignore[misc]


class ReportIn(Schema):
    recordings: list[int] = Field(min_length=1, max_length=making.MAX_RECORDINGS)
    detectors: list[int | Text] = Field(
        [],
        max_length=making.MAX_DETECTORS,
        description="Ids or engines' names; default: the first recording's detector",
    )
    overlap: float = Field(DEFAULT_OVERLAP, ge=0, lt=1, allow_inf_nan=False)
    title: Text = ""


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
    recordings = []
    for id in wanted.recordings:
        if not (recording := Recording.objects.filter(pk=id).first()):
            raise HttpError(400, f"There is no recording {id}.")
        recordings.append(recording)
    detectors = [detector_named(str(name)) for name in wanted.detectors]
    report = making.create_report(recordings, detectors, overlap=wanted.overlap, title=wanted.title)
    return Status(201, report)


@router.get("/reports", response=list[ReportOut])
@paginate(Pages)
def list_reports(request: HttpRequest) -> Any:
    """Newest first."""
    return Report.objects.select_related("job").defer("results")


@router.get("/reports/{int:id}", response=dict[str, Any])
def get_a_report(request: HttpRequest, id: int) -> Any:
    """Its `state` and, once that is done, all that its JSON download holds."""
    return report_json(get_object_or_404(Report, pk=id))


@router.get("/reports/{int:id}/downloads/{format}", openapi_extra=FILE)
def download_a_report(request: HttpRequest, id: int, format: ReportFormat) -> FileResponse:
    report = get_object_or_404(Report, pk=id)
    if not report.results:
        raise HttpError(409, f"This report has no results: its state is “{report.job.state}”.")
    ending, content_type, write = DOWNLOADS[format]
    return FileResponse(
        BytesIO(write(report).encode()),
        as_attachment=True,
        filename=safe_filename(report.title) + ending,
        content_type=content_type,
    )


@router.delete("/reports/{int:id}", response={204: None})
def delete_a_report(request: HttpRequest, id: int) -> Any:
    making.delete_report(get_object_or_404(Report, pk=id))
    return Status(204, None)
