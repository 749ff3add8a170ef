"""The Library's rows as HTML. Those at rest are cached, since open pages poll for them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache
from django.core.cache.utils import make_template_fragment_key
from django.template.loader import render_to_string

from aedweb.analyses.models import Analysis
from aedweb.analyses.partial import partial_strip
from aedweb.analyses.status import Status, statuses
from aedweb.analyses.summary import STRIP_CELLS
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from detection.core.events import MUSIC, REACTIONS, SPEECH

# The top and bottom of a label's band, in a strip 36 high.
BANDS = dict.fromkeys(REACTIONS, (3, 12)) | {SPEECH: (13, 22), MUSIC: (23, 29)}
OTHER_BAND = (30, 33)
_JOBS = ("job", "recording__words_job", "recording__transcript_job")
# Whatever a row shows of an analysis changes together with one of these.
_VERSION_FIELDS = [
    "pk",
    "recording__summary__revision",
    "is_current",
    "detector__name",
    *(f"{job}__{field}" for job in _JOBS for field in ("state", "attempt")),
]


@dataclass(frozen=True)
class Row:
    html: str
    labels: list[str]
    active: bool


def rendered_rows(recordings: Sequence[Recording], can_edit: bool) -> list[Row]:
    keys = _cache_keys(recordings, can_edit)
    rows = cache.get_many(keys.values())
    missing = [recording for recording in recordings if keys[recording] not in rows]
    status = statuses(missing)
    for recording in missing:
        row = rows[keys[recording]] = _render(recording, status[recording.pk], can_edit)
        if not row.active:
            cache.set(keys[recording], row)
    return [rows[keys[recording]] for recording in recordings]


def _cache_keys(recordings: Sequence[Recording], can_edit: bool) -> dict[Recording, str]:
    versions: dict[int, list[Any]] = defaultdict(list)
    analyses = Analysis.objects.filter(recording__in=[recording.pk for recording in recordings])
    for recording_id, *version in analyses.values_list("recording", *_VERSION_FIELDS):
        versions[recording_id].append(version)
    return {
        row: make_template_fragment_key(
            row.folder, [row.title, row.show, row.date, row.duration, versions[row.pk], can_edit]
        )
        for row in recordings
    }


def _render(recording: Recording, status: Status, can_edit: bool) -> Row:
    current, pending, words_job = status.current, status.pending, _words_job(status)
    summary = status.summary
    strip = summary.strip if summary else partial_strip(pending) if pending else []
    context = {
        "recording": recording,
        "status": status,
        "current": current,
        "pending": pending,
        "job": status.job,
        "words_job": words_job,
        "hot_spots": summary and summary.hot_spot_count,
        "bands": [(band["label"], _path(band["label"], band["runs"])) for band in strip],
        "cells": STRIP_CELLS,
        "can_edit": can_edit,
    }
    active = any(job and job.active for job in (status.job, words_job))
    html = render_to_string("library/row.html", context)
    return Row(html, [band["label"] for band in strip], active)


def _words_job(status: Status) -> Job | None:
    """The transcription worth mentioning: one that is under way, or that failed."""
    jobs = (status.transcription, status.words_job)
    return next((job for job in jobs if job and (job.active or job.error)), None)


def _path(label: str, runs: list[list[int]]) -> str:
    top, bottom = BANDS.get(label, OTHER_BAND)
    return "".join(f"M{first} {top}H{last}V{bottom}H{first}z" for first, last in runs)
