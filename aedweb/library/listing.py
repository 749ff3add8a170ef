"""What the Library page lists."""

from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, QueryDict

from aedweb.accounts.access import can_edit
from aedweb.analyses.models import Analysis
from aedweb.common.forms import ids_in
from aedweb.jobs.models import ACTIVE, State, Worker
from aedweb.library.order import newest_first, page_of_recordings
from aedweb.library.rows import rendered_rows
from aedweb.search.indexing import UNTRANSCRIBED
from aedweb.search.titles import named
from aedweb.recordings.models import Recording
from detection.core.events import LABELS

PAGE_SIZE = 25


def listing(request: HttpRequest) -> dict[str, Any]:
    page = page_of_recordings(matching(request.GET), request.GET.get("page"), PAGE_SIZE)
    rows = rendered_rows(list(page), can_edit(request.user))
    drawn = {label for row in rows for label in row.labels}
    return {
        "page": page,
        "rows": rows,
        "busy": any(row.active for row in rows),
        "legend": [label for label in LABELS if label in drawn] + sorted(drawn - {*LABELS}),
        "library": Recording.objects.aggregate(count=Count("pk"), seconds=Sum("duration")),
        "no_worker": not Worker.objects.alive().exists(),
    }


def matching(filters: QueryDict) -> list[int]:
    """The ids of all that the page's filters let through, in its order."""
    state = _in_state(filters.get("state", ""))
    recordings: QuerySet[Recording] = Recording.objects.filter(state)
    if filters.get("order") != "added":
        recordings = newest_first(recordings)
    if shows := ids_in(filters.getlist("show")):
        recordings = recordings.filter(show__in=shows)
    return named(recordings, filters.get("q", ""))


def _in_state(state: str) -> Q:
    """As the rows tell it: a transcription that was cancelled has not gone wrong."""
    if state == "active":
        return _analysis_is(*ACTIVE) | _transcription_is(*ACTIVE)
    if state == "stopped":
        return _analysis_is(State.FAILED, State.CANCELLED) | _transcription_is(State.FAILED)
    return UNTRANSCRIBED if state == "untranscribed" else Q()


def _analysis_is(*states: str) -> Q:
    return Q(pk__in=Analysis.objects.filter(job__state__in=states).values("recording"))


def _transcription_is(*states: str) -> Q:
    return Q(words_job__state__in=states) | Q(transcript_job__state__in=states)
