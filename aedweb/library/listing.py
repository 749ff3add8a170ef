"""What the Library page shows: its filters, its rows, and the progress of the queue."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Count, Max, Min, Q, QuerySet, RowRange, Sum, Window
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from aedweb.analyses.models import Analysis
from aedweb.analyses.status import STRIP_CELLS, Status, load_partial, statuses
from aedweb.common.forms import ids_in
from aedweb.detectors.models import Detector
from aedweb.jobs.models import ACTIVE, Job, State, Worker
from aedweb.recordings.models import Recording, Show, newest_first, page_of_recordings
from aedweb.search.searches import UNTRANSCRIBED, named
from detection.core.events import MUSIC, REACTIONS, SPEECH
from detection.core.labels import in_label_order

PAGE_SIZE = 25
# The top and bottom of a label's band, in a strip 36 high.
BANDS = dict.fromkeys(REACTIONS, (3, 12)) | {SPEECH: (13, 22), MUSIC: (23, 29)}
OTHER_BAND = (30, 33)
RECENT_JOBS = 200
# The queue may run empty between two files of an import.
PAUSE = timedelta(minutes=1)
_GETS_WORDS = Q(is_current=True) | Q(recording__summary=None, job__state__in=ACTIVE)
_PARTLY = Q(recording__show__transcribes=Show.HOT_SPOTS, recording__transcript_job=None)
# Each stage's name, the way from an analysis to its job, and the analyses that it concerns.
STAGES = (
    ("Analysis", "job", Q()),
    ("Words of hot spots", "recording__words_job", _GETS_WORDS & _PARTLY),
    ("Words", "recording__transcript_job", _GETS_WORDS & ~_PARTLY),
)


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
    state = STATES.get(filters.get("state", ""), Q())
    recordings: QuerySet[Recording] = Recording.objects.filter(state)
    if filters.get("order") != "added":
        recordings = newest_first(recordings)
    if shows := ids_in(filters.getlist("show")):
        recordings = recordings.filter(show__in=shows)
    return named(recordings, filters.get("q", ""))


def listing(request: HttpRequest) -> dict[str, Any]:
    ids = matching(request.GET)
    page = page_of_recordings(ids, request.GET.get("page"), PAGE_SIZE, "reference")
    status = statuses(list(page))
    rows = [_row(recording, status[recording.pk]) for recording in page]
    return {
        "page": page,
        "matching": _as_runs(ids),
        "rows": rows,
        "cells": STRIP_CELLS,
        "busy": any(row["active"] for row in rows),
        "legend": in_label_order(label for row in rows for label, _ in row["bands"]),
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


def progress(request: HttpRequest) -> HttpResponse:
    """How far the queue has come since it was last empty, and how long the rest will take."""
    since, workers = _busy_since(), Worker.objects.alive().count()
    stages = [_stage(*stage, since) for stage in STAGES] if since else []
    for place, stage in enumerate(stages, 1):
        # A stage ends no sooner than those before it, with which it shares the workers.
        stage["time_left"] = workers and _worker_seconds(stages[:place]) / workers
    # A lone recording shows its progress in its own row.
    shown = stages if any(stage["count"] > 1 for stage in stages) else []
    return render(request, "library/progress.html", {"stages": shown, "workers": workers})


def _busy_since() -> datetime | None:
    jobs = Job.objects.filter(name__in=("analyse", "transcribe"))
    if not (oldest := jobs.filter(state__in=ACTIVE).aggregate(at=Min("created_at"))["at"]):
        return None
    idle = Window(Max("finished_at"), order_by="created_at", frame=RowRange(end=-1))
    earlier = jobs.filter(created_at__lte=oldest).annotate(idle=idle).order_by("-created_at")
    gaps = earlier.values_list("created_at", "idle").filter(Q(idle=None) | Q(created_at__gt=idle))
    return next((at for at, idle in gaps.iterator() if not idle or at - idle > PAUSE), None)


def _stage(name: str, job: str, concerned: Q, since: datetime) -> dict[str, Any]:
    """Until a recording has the stage's job, that of its analysis stands in."""
    rows = Analysis.objects.annotate(
        state=Coalesce(f"{job}__state", "job__state"),
        queued=Coalesce(f"{job}__created_at", "job__created_at"),
    ).filter(concerned, ~Q(state=State.CANCELLED), queued__gte=since)
    length, done = Coalesce("recording__duration", 0.0), Q(state=State.DONE)
    figures = rows.aggregate(
        count=Count("pk"),
        done=Count("pk", filter=done),
        failed=Count("pk", filter=Q(state=State.FAILED)),
        seconds=Sum(length),
        seconds_done=Sum(length, filter=done, default=0),
        left=Sum(length * (1 - Coalesce(f"{job}__progress", 0.0)), filter=Q(state__in=ACTIVE)),
    )
    started = rows.filter(**{f"{job}__state__in": (State.RUNNING, State.DONE)})
    times = f"{job}__started_at", Coalesce(f"{job}__finished_at", f"{job}__heartbeat_at")
    jobs = started.values_list(*times, f"{job}__worker", "state", length).order_by(f"-{times[0]}")
    return figures | {"name": name, "jobs": jobs[:RECENT_JOBS]}


def _worker_seconds(stages: list[dict[str, Any]]) -> float:
    """What one worker needs for the rest of them, or 0 while a pace is not known."""
    jobs = sorted((*job, x["name"]) for x in stages for job in x["jobs"])
    left = {x["name"]: x["left"] for x in stages if x["left"]}
    paced = {name for *_, state, length, name in jobs if state == State.DONE and length}
    if not left or left.keys() - paced:
        return 0
    *times, worker, state, length, name = map(np.array, zip(*jobs, strict=True))
    start, end = ([time.timestamp() for time in column] for column in times)
    # Jobs that ran side by side shared their worker's time.
    overlap = (np.minimum.outer(end, end) - np.maximum.outer(start, start)).clip(1e-9)
    sharing = overlap.sum(axis=1, where=worker == worker[:, None]) / overlap.diagonal()
    # Those that ran beside the oldest are no longer listed.
    sharing[:-RECENT_JOBS] = sharing[-RECENT_JOBS:].mean()
    spent = overlap.diagonal() / sharing
    done = {stage: (name == stage) & (state == State.DONE) for stage in left}
    return sum(left[stage] * spent[own].sum() / length[own].sum() for stage, own in done.items())
