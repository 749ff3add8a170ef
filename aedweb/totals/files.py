"""Tables as CSV and Excel, and the music log of many recordings."""

from io import BytesIO
from typing import Any

from django.db.models import Q, QuerySet
from django.http import FileResponse, Http404, HttpRequest

from aedweb.analyses.models import Analysis
from aedweb.common.errors import Refusal
from aedweb.common.throttle import Check, throttle
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.exports import music
from detection.exports.rows import to_csv

MOST_HOURS, MOST_RECORDINGS = 1000, 2000
TOO_LONG = (
    f"A music log covers at most {MOST_HOURS:,} hours or {MOST_RECORDINGS:,} recordings with music."
    " Choose fewer, or run “aedweb totals --music-log” on the server, which has no limit."
)
WITH_MUSIC = Q(summary__music__gt=0)
WIDE_COLUMNS = {"title", "show", "person", "sound", "sounds", "clock_start", "clock_end"}


def music_log(recordings: QuerySet[Recording], check: Check = lambda: None) -> list[Any]:
    """A heading, and the pieces by clock time or else by date. The undated come last."""
    analyses = Analysis.objects.current().filter(recording__in=recordings.filter(WITH_MUSIC))
    rows, (day, clock) = [], map(music.COLUMNS.index, ("date", "clock_start"))
    for analysis in analyses.select_related("recording__show").order_by("recording_id").iterator():
        check()
        source = str(analysis.recording.show or ""), analysis.recording_id
        rows += [row + source for row in music.music_log(Episode(analysis).outline)]
    rows.sort(key=lambda row: str(row[clock] or row[day] or "undated"))
    return [(*music.COLUMNS, "show", "recording"), *rows]


def download_log(request: HttpRequest, chosen: QuerySet[Recording], format: str) -> Any:
    lengths = chosen.filter(WITH_MUSIC).values_list("duration", flat=True)
    if (hours := sum(filter(None, lengths)) / 3600) > MOST_HOURS or len(lengths) > MOST_RECORDINGS:
        raise Refusal(TOO_LONG)
    # An hour's log is about as much work as a second of media.
    return throttle(request, hours, lambda x: download("music-log", music_log(chosen, x), format))


def download(name: str, table: list[Any], format: str) -> FileResponse:
    if format not in ("csv", "xlsx"):
        raise Http404
    # The byte order mark makes Excel read the CSV as UTF-8.
    content = to_csv(table).encode("utf-8-sig") if format == "csv" else _as_xlsx(name, table)
    return FileResponse(BytesIO(content), as_attachment=True, filename=f"{name}.{format}")


def _as_xlsx(name: str, table: list[Any]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def text(value: str) -> Any:
        # Left to itself, openpyxl takes "=..." for a formula.
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(name.removeprefix("totals-").replace("-", " ").capitalize())
    sheet.freeze_panes = "A2"
    for number, column in enumerate(table[0], start=1):
        width = 30 if column in WIDE_COLUMNS else max(12, len(column) + 2)
        sheet.column_dimensions[get_column_letter(number)].width = width
    for row in table:
        sheet.append([text(x) if x and isinstance(x, str) else x for x in row])
    workbook.save(file := BytesIO())
    return file.getvalue()
