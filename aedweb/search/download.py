"""Every hit of a search, as CSV."""

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponseBase

from aedweb.common.heavy import Check, in_turn
from aedweb.search.finding import Place
from aedweb.search.hits import Hit, hits_at
from detection.exports.spreadsheet import to_csv

COLUMNS = "recording title show date start end speaker text kind clip_title score link"
# A download with more hits than this waits with the long clips.
MOST_QUICK_HITS = 2000


def csv_response(request: HttpRequest, places: Iterator[Place], name: str) -> HttpResponseBase:
    first = list(islice(places, MOST_QUICK_HITS + 1))
    seconds = 0 if len(first) <= MOST_QUICK_HITS else math.inf
    site = request.build_absolute_uri("/").rstrip("/")
    return in_turn(request, seconds, partial(_write, hits_at(chain(first, places)), site, name))


def _write(hits: Iterator[Hit], site: str, name: str, check: Check) -> FileResponse:
    file = tempfile.TemporaryFile(dir=settings.SCRATCH_DIR)  # noqa: SIM115 (the response closes it)
    # The byte order mark tells Excel that the text is UTF-8.
    file.write(to_csv([COLUMNS.split()]).encode("utf-8-sig"))
    for hit in hits:
        check()
        file.write(to_csv([_row(hit, site)]).encode())
    file.seek(0)
    kind = "text/csv; charset=utf-8"
    return FileResponse(file, as_attachment=True, filename=f"{name}.csv", content_type=kind)


def _row(hit: Hit, site: str) -> list[object]:
    recording = hit.recording
    return [
        recording.pk,
        recording.title,
        recording.show.name if recording.show else "",
        recording.date,
        round(hit.start, 3),
        round(hit.end, 3),
        hit.speaker,
        hit.text,
        hit.kind,
        hit.spot.title if hit.spot else "",
        None if hit.score is None else round(hit.score, 3),
        site + hit.url,
    ]
