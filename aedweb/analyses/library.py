"""What the Library page lists."""

import re
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.http import QueryDict

from aedweb.analyses.models import Analysis
from aedweb.analyses.partial import partial_strip
from aedweb.analyses.status import Status, statuses
from aedweb.analyses.summary import STRIP_CELLS
from aedweb.jobs.models import ACTIVE, Job, State, Worker
from aedweb.recordings.intake import plain_text
from aedweb.recordings.models import Recording
from detection.events import LABELS, MUSIC, REACTIONS, SPEECH

PAGE_SIZE = 25
STATE_FILTERS = {"active": ACTIVE, "stopped": (State.FAILED, State.CANCELLED)}
# The top and bottom of a label's band, in a strip 36 high.
BANDS = dict.fromkeys(REACTIONS, (3, 12)) | {SPEECH: (13, 22), MUSIC: (23, 29)}
OTHER_BAND = (30, 33)


@dataclass(frozen=True)
class Row:
    recording: Recording
    status: Status

    @property
    def words_job(self) -> Job | None:
        """The transcription worth mentioning: one that is under way, or that failed."""
        current = self.status.current
        jobs = (current.transcript_job, current.words_job) if current else ()
        return next((job for job in jobs if job and (job.active or job.error)), None)

    @property
    def active(self) -> bool:
        return any(job and job.active for job in (self.status.job, self.words_job))

    @property
    def hot_spot_count(self) -> int:
        """With people's additions and dismissals, which the episodes app counts."""
        current, edits = self.status.current, getattr(self.recording, "edit_state", None)
        if current and edits and edits.analysis_revision == current.revision:
            return int(edits.hot_spot_count)
        return current.hot_spot_count if current else 0

    def bands(self) -> list[tuple[str, str]]:
        """Each label of the strip, with its SVG path."""
        current, pending = self.status.current, self.status.pending
        strip = current.strip if current else partial_strip(pending) if pending else []
        return [(band["label"], _path(band["label"], band["runs"])) for band in strip]


def _path(label: str, runs: list[list[int]]) -> str:
    top, bottom = BANDS.get(label, OTHER_BAND)
    return "".join(f"M{first} {top}H{last}V{bottom}H{first}z" for first, last in runs)


def matching(query: QueryDict) -> QuerySet[Recording]:
    recordings = Recording.objects.select_related("show", "edit_state")
    # SQLite's LIKE knows the case of ASCII letters only.
    for word in map(re.escape, plain_text(query.get("q", "")).split()):
        recordings = recordings.filter(
            Q(title__iregex=word) | Q(filename__iregex=word) | Q(show__name__iregex=word)
        )
    if re.fullmatch(r"[0-9]{1,18}", show := query.get("show", "")):
        recordings = recordings.filter(show=int(show))
    if states := STATE_FILTERS.get(query.get("state", "")):
        analyses = Analysis.objects.filter(recording=OuterRef("pk"), job__state__in=states)
        recordings = recordings.filter(Exists(analyses))
    return recordings


def listing(query: QueryDict) -> dict[str, Any]:
    page = Paginator(matching(query), PAGE_SIZE).get_page(query.get("page"))
    status = statuses(list(page))
    rows = [Row(recording, status[recording.pk]) for recording in page]
    drawn = {band["label"] for s in status.values() if s.current for band in s.current.strip}
    return {
        "page": page,
        "rows": rows,
        "cells": STRIP_CELLS,
        "legend": [label for label in LABELS if label in drawn] + sorted(drawn - {*LABELS}),
        "library": Recording.objects.aggregate(count=Count("pk"), seconds=Sum("duration")),
        "no_worker": not Worker.objects.alive().exists(),
    }
