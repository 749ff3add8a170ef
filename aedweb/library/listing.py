"""What the Library page lists."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, QuerySet, Sum
from django.http import HttpRequest, QueryDict

from aedweb.accounts.access import can_edit
from aedweb.analyses.models import Analysis
from aedweb.common.forms import ids_in
from aedweb.jobs.models import ACTIVE, State, Worker
from aedweb.library.order import newest_first
from aedweb.library.rows import rendered_rows
from aedweb.library.search.titles import named
from aedweb.recordings.models import Recording
from detection.core.events import LABELS

PAGE_SIZE = 25
STATE_FILTERS = {"active": ACTIVE, "stopped": (State.FAILED, State.CANCELLED)}


def listing(request: HttpRequest) -> dict[str, Any]:
    page = Paginator(_matching(request.GET), PAGE_SIZE).get_page(request.GET.get("page"))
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


def _matching(query: QueryDict) -> QuerySet[Recording]:
    recordings = Recording.objects.prefetch_related("show")
    if query.get("order") != "added":
        recordings = newest_first(recordings)
    if shows := ids_in(query.getlist("show")):
        recordings = recordings.filter(show__in=shows)
    if states := STATE_FILTERS.get(query.get("state", "")):
        analyses = Analysis.objects.filter(recording=OuterRef("pk"), job__state__in=states)
        recordings = recordings.filter(Exists(analyses))
    return named(recordings, query.get("q", ""))
