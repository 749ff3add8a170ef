"""What the Library page lists."""

import re
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.http import HttpRequest, QueryDict

from aedweb.accounts.access import can_edit
from aedweb.analyses.models import Analysis
from aedweb.common.text import plain_text
from aedweb.jobs.models import ACTIVE, State, Worker
from aedweb.library.rows import rendered_rows
from aedweb.recordings.models import Recording
from detection.core.events import LABELS

PAGE_SIZE = 25
SEARCHED = ("title", "filename", "show__name")
STATE_FILTERS = {"active": ACTIVE, "stopped": (State.FAILED, State.CANCELLED)}


def listing(request: HttpRequest) -> dict[str, Any]:
    page = Paginator(_matching(request.GET), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = rendered_rows(list(page), can_edit(request.user))
    drawn = {label for row in rows for label in row.labels}
    return {
        "page": page,
        "rows": rows,
        "legend": [label for label in LABELS if label in drawn] + sorted(drawn - {*LABELS}),
        "library": Recording.objects.aggregate(count=Count("pk"), seconds=Sum("duration")),
        "no_worker": not Worker.objects.alive().exists(),
    }


def _matching(query: QueryDict) -> QuerySet[Recording]:
    words = plain_text(query.get("q", "")).split()
    recordings = Recording.objects.select_related("show", "edit_state").filter(*map(_holds, words))
    if re.fullmatch(r"[0-9]{1,18}", show := query.get("show", "")):
        recordings = recordings.filter(show=int(show))
    if states := STATE_FILTERS.get(query.get("state", "")):
        analyses = Analysis.objects.filter(recording=OuterRef("pk"), job__state__in=states)
        recordings = recordings.filter(Exists(analyses))
    return recordings


def _holds(word: str) -> Q:
    # SQLite's LIKE is much quicker than its REGEXP, but knows the case of ASCII letters only.
    lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
    return Q(*((f"{field}__{lookup}", value) for field in SEARCHED), _connector=Q.OR)
