"""What the Library page lists: its filters, and its rows."""

from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, QueryDict

from aedweb.analyses.models import Analysis
from aedweb.analyses.status import STRIP_CELLS, Status, load_partial, statuses
from aedweb.common.forms import ids_in
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, State, Worker
from aedweb.recordings.models import Recording, Show, newest_first, page_of_recordings
from aedweb.search.index import UNTRANSCRIBED
from aedweb.search.searches import named
from detection.core.events import LABELS, MUSIC, REACTIONS, SPEECH

PAGE_SIZE = 25
# The top and bottom of a label's band, in a strip 36 high.
BANDS = dict.fromkeys(REACTIONS, (3, 12)) | {SPEECH: (13, 22), MUSIC: (23, 29)}
OTHER_BAND = (30, 33)


def _analysis_is(*states: str) -> Q:
    return Q(pk__in=Analysis.objects.filter(job__state__in=states).values("recording"))


def _transcription_is(*states: str) -> Q:
    return Q(words_job__state__in=states) | Q(transcript_job__state__in=states)


_OLDER_RESULTS = Analysis.objects.current().filter(detector__in=Detector.objects.outdated())
STATES = {
    "active": _analysis_is(*ACTIVE) | _transcription_is(*ACTIVE),
    # As the rows tell it: a transcription that was cancelled has not gone wrong.
    "stopped": _analysis_is(State.FAILED, State.CANCELLED) | _transcription_is(State.FAILED),
    "untranscribed": UNTRANSCRIBED,
    "transcribable": Q(summary__transcribed=False)
    & ~Q(transcript_job__state__in=ACTIVE)
    & ~Q(show__transcribes=Show.HOT_SPOTS),
    "outdated": Q(pk__in=_OLDER_RESULTS.values("recording")) & ~_analysis_is(*ACTIVE),
}


def matching(filters: QueryDict) -> list[int]:
    """The ids of all that the page's filters let through, in its order."""
    recordings: QuerySet[Recording] = Recording.objects.filter(
        STATES.get(filters.get("state", ""), Q())
    )
    if filters.get("order") != "added":
        recordings = newest_first(recordings)
    if shows := ids_in(filters.getlist("show")):
        recordings = recordings.filter(show__in=shows)
    return named(recordings, filters.get("q", ""))


def listing(request: HttpRequest) -> dict[str, Any]:
    ids = matching(request.GET)
    page = page_of_recordings(ids, request.GET.get("page"), PAGE_SIZE)
    status = statuses(list(page))
    rows = [_row(recording, status[recording.pk]) for recording in page]
    drawn = {label for row in rows for label, _ in row["bands"]}
    return {
        "page": page,
        "matching": _as_runs(ids),
        "rows": rows,
        "cells": STRIP_CELLS,
        "busy": any(row["active"] for row in rows),
        "legend": [label for label in LABELS if label in drawn] + sorted(drawn - {*LABELS}),
        "library": Recording.objects.aggregate(count=Count("pk"), seconds=Sum("duration")),
        "shows": Show.objects.all(),
        "no_worker": not Worker.objects.alive().exists(),
    }


def _as_runs(ids: list[int]) -> str:
    """Such as "1-40 42-42", which keeps the polled page of a large library small."""
    known = set(ids)
    firsts, lasts = (sorted(pk for pk in ids if pk + step not in known) for step in (-1, 1))
    return " ".join(f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True))


def _row(recording: Recording, status: Status) -> dict[str, Any]:
    pending, summary = status.pending, status.current and status.current.recording.summary
    # The transcription worth mentioning: one that is under way, or that failed.
    jobs = (status.transcription, status.words_job)
    words_job = next((job for job in jobs if job and (job.active or job.error)), None)
    strip = summary.strip if summary else pending and load_partial(pending, "strip")
    return {
        "recording": recording,
        "status": status,
        "words_job": words_job,
        "hot_spots": summary and summary.hot_spot_count,
        "bands": [(band["label"], _path(band["label"], band["runs"])) for band in strip or ()],
        "active": any(job and job.active for job in (status.job, words_job)),
    }


def _path(label: str, runs: list[list[int]]) -> str:
    top, bottom = BANDS.get(label, OTHER_BAND)
    return "".join(f"M{first} {top}H{last}V{bottom}H{first}z" for first, last in runs)
