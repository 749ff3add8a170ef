"""The library's minutes of each kind of sound and its music log, as a page, CSV and Excel."""

from collections.abc import Mapping
from functools import cached_property
from io import BytesIO
from typing import Any

from django import forms
from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Lower, Substr
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from aedweb.analyses.models import Analysis, Event, Person, Speaker
from aedweb.common.errors import Refusal
from aedweb.common.formatting import percent
from aedweb.common.forms import ids_in, paged
from aedweb.common.throttle import Check, throttle
from aedweb.episodes.episode import Episode
from aedweb.recordings.air_time import MONTH, YEAR, day_of
from aedweb.recordings.models import Recording, Show
from aedweb.search.filters import Scope
from detection.core.errors import DetectionError
from detection.core.events import LABELS
from detection.exports.rows import MUSIC_COLUMNS, Row, music_rows, to_csv

UNDATED = "undated"
# For each column, its heading and the seconds that it sums.
MINUTES = {
    "audio_minutes": ("Audio", F("duration")),
    "speech_minutes": ("Speech", F("summary__speech")),
    "female_minutes": ("Women", F("summary__female")),
    "male_minutes": ("Men", F("summary__male")),
    "music_alone_minutes": ("Music alone", F("summary__music") - F("summary__music_under_speech")),
    "music_under_speech_minutes": ("Music under speech", F("summary__music_under_speech")),
    "reaction_minutes": ("Reactions", F("summary__reactions")),
}
SHARES = {"female_share": "female_minutes", "male_share": "male_minutes"}
COLUMNS = {
    "month": ["month", "recordings", *MINUTES, *SHARES],
    "year": ["year", "recordings", *MINUTES, *SHARES],
    "show": ["show", "recordings", *MINUTES, *SHARES],
    "recording": ["recording", "title", "show", "date", *MINUTES, *SHARES, "identifier"],
    "person": ["person", "recordings", "speech_minutes"],
    "sound": ["sound", "recordings", "plays", "minutes"],
}
# What tells the rows apart and orders them, where that is not the grouping itself.
_KEYS = {
    "show": ["folded_show", "show__name", "show_id"],
    "recording": ["aired", "id", "title", "show__name", "identifier"],
}
MOST_HOURS, MOST_RECORDINGS = 1000, 2000
TOO_LONG = (
    f"A music log covers at most {MOST_HOURS:,} hours or {MOST_RECORDINGS:,} recordings with music."
    " Choose fewer, or run “aedweb totals --music-log” on the server, which has no limit."
)
WITH_MUSIC = Q(summary__music__gt=0)
WIDE_COLUMNS = {"title", "show", "person", "sound", "sounds", "clock_start", "clock_end"}
# Twenty years of months, but only as many names as a chart can show.
PAGE_SIZES = {"month": 240, "year": 240}
PAGE_SIZE = 25
HEADINGS = {x: x.capitalize() for x in ("recordings", "plays", "minutes")}
HEADINGS |= {column: heading for column, (heading, _) in MINUTES.items()}
HEADINGS |= {share: f"{HEADINGS[column]}’s share" for share, column in SHARES.items()}


class _RecordingIds(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return Recording.objects.filter(pk__in=ids_in([value])).exists()


class Totals(Scope):
    """Of the analysed recordings in scope. Bad choices raise `DetectionError`."""

    by = forms.ChoiceField(choices=[(key, key) for key in COLUMNS], required=False)
    recording = _RecordingIds(required=False)
    # Unlike a range of days, these tell "1959" apart from the months of that year.
    year = month = forms.RegexField(r"^[0-9-]+\Z", required=False)

    def __init__(self, choices: Mapping[str, Any], *, by_name: bool = False) -> None:
        super().__init__(choices, by_name=by_name)
        if not self.is_valid():
            raise DetectionError(self.causes())
        self.grouping: str = self.cleaned_data["by"] or "month"
        self.columns = COLUMNS[self.grouping]

    def recordings(self) -> QuerySet[Recording]:
        periods = {"year": Substr("aired", 1, YEAR), "month": Substr("aired", 1, MONTH)}
        rows = super().recordings().annotate(**periods, folded_show=Lower("show__name"))
        return rows.filter(self._chosen(year="year", month="month", pk__in="recording"))

    def _sums(self) -> tuple[QuerySet[Any], dict[str, Any]]:
        """The rows to add up, and each column's sum."""
        chosen = self.recordings()
        if self.grouping == "person":
            # An unnamed speaker is someone else in each recording, and so is in no row.
            named = Speaker.objects.shown().filter(person__isnull=False, recording__in=chosen)
            talk = {"recordings": Count("recording", distinct=True)}
            return named, talk | {"speech_minutes": Sum("seconds")}
        if self.grouping == "sound":
            saved = Event.objects.shown().filter(correction=Event.ADDED).exclude(label__in=LABELS)
            plays = {"plays": Count("pk"), "minutes": Sum(F("end") - F("start"))}
            plays["recordings"] = Count("analysis", distinct=True)
            return saved.filter(analysis__recording__in=chosen).annotate(sound=F("label")), plays
        sums = {name: Sum(seconds) for name, (_, seconds) in MINUTES.items()}
        return chosen.exclude(summary=None), {"recordings": Count("pk"), **sums}

    def groups(self) -> QuerySet[Any, Any]:
        """In seconds, and not yet read, so that a page reads only its own. `row` presents one."""
        (rows, sums), keys = self._sums(), _KEYS.get(self.grouping, [self.grouping])
        order = [F("speech_minutes").desc()] if self.grouping == "person" else []
        order += [F(key).asc(nulls_last=True) for key in keys]
        return rows.values(*keys).annotate(**sums).order_by(*order)

    def row(self, group: Mapping[str, Any]) -> Row:
        row = _figures(group) | {
            "month": group.get("month") or UNDATED,
            "year": group.get("year") or UNDATED,
            "show": group.get("show__name") or "",
            "recording": group.get("id"),
            "date": day_of(group.get("aired")) or group.get("aired"),
            "person": "person" in group and self._labels.get(group["person"], ""),
        }
        return {column: row[column] for column in self.columns}

    @cached_property
    def _labels(self) -> dict[int, str]:
        return Person.objects.listed().labels()

    def rows(self) -> list[Row]:
        return [self.row(group) for group in self.groups()]

    def table(self) -> list[Any]:
        return [self.columns, *(row.values() for row in self.rows())]

    def download(self, format: str) -> FileResponse:
        return _as_file(f"totals-by-{self.grouping}", self.table(), format)

    def overall(self) -> Row:
        rows, sums = self._sums()
        return _figures(rows.aggregate(**sums))

    def left_out(self) -> list[str]:
        """Sentences on the recordings that a reader might expect in the figures."""
        days = [str(day) for name in ("since", "until") if (day := self.cleaned_data[name])]
        of_show = Recording.objects.filter(self._chosen(show="show"))
        vague = of_show.filter(aired__in=[day[:size] for day in days for size in (YEAR, MONTH)])
        counts = {
            "not analysed yet": self.recordings().filter(summary=None).count(),
            "without a date": of_show.filter(aired=None).count() if days else 0,
            "dated only by year or month": vague.exclude(pk__in=super().recordings()).count(),
        }
        return [
            f"Left out: {count:,} recording{'s' * (count > 1)} {reason}."
            for reason, count in counts.items()
            if count
        ]


def _figures(group: Mapping[str, Any]) -> Row:
    # Subtracting rounded seconds can leave a trace below zero.
    seconds = {x: max(0.0, group.get(x) or 0.0) for x in (*MINUTES, "minutes")}
    known = sum(seconds[x] for x in SHARES.values())
    shares = {share: round(seconds[x] / known, 4) if known else None for share, x in SHARES.items()}
    return {**group, **shares} | {x: round(total / 60, 2) for x, total in seconds.items()}


def music_log(recordings: QuerySet[Recording], check: Check = lambda: None) -> list[Any]:
    """A heading, and the pieces by clock time or else by date. The undated come last."""
    analyses = Analysis.objects.current().filter(recording__in=recordings.filter(WITH_MUSIC))
    rows, (day, clock) = [], map(MUSIC_COLUMNS.index, ("date", "clock_start"))
    for analysis in analyses.select_related("recording__show").order_by("recording_id").iterator():
        check()
        source = str(analysis.recording.show or ""), analysis.recording_id
        rows += [row + source for row in music_rows(Episode(analysis).outline)]
    rows.sort(key=lambda row: str(row[clock] or row[day] or "undated"))
    return [(*MUSIC_COLUMNS, "show", "recording"), *rows]


def download_log(request: HttpRequest, chosen: QuerySet[Recording], format: str) -> Any:
    lengths = chosen.filter(WITH_MUSIC).values_list("duration", flat=True)
    if (hours := sum(filter(None, lengths)) / 3600) > MOST_HOURS or len(lengths) > MOST_RECORDINGS:
        raise Refusal(TOO_LONG)
    # An hour's log is about as much work as a second of media.
    return throttle(request, hours, lambda x: _as_file("music-log", music_log(chosen, x), format))


def _as_file(name: str, table: list[Any], format: str) -> FileResponse:
    if format not in ("csv", "xlsx"):
        raise Http404
    # The byte order mark makes Excel read the CSV as UTF-8.
    content = to_csv(table).encode("utf-8-sig") if format == "csv" else _as_xlsx(name, table)
    return FileResponse(BytesIO(content), as_attachment=True, filename=f"{name}.{format}")


def _as_xlsx(name: str, table: list[Any]) -> bytes:
    import openpyxl

    def text(value: str) -> Any:
        # Left to itself, openpyxl takes "=..." for a formula.
        cell = openpyxl.cell.WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet(name.removeprefix("totals-").replace("-", " ").capitalize())
    sheet.freeze_panes = "A2"
    for number, column in enumerate(table[0], start=1):
        width = 30 if column in WIDE_COLUMNS else max(12, len(column) + 2)
        sheet.column_dimensions[openpyxl.utils.get_column_letter(number)].width = width
    for row in table:
        sheet.append([text(x) if x and isinstance(x, str) else x for x in row])
    workbook.save(file := BytesIO())
    return file.getvalue()


def totals(request: HttpRequest) -> HttpResponse:
    context = {"groupings": COLUMNS, "shows": Show.objects.values_list("pk", "name")}
    try:
        chosen = Totals(request.GET)
    except DetectionError as error:
        return render(request, "totals/totals.html", context | {"error": error}, status=400)
    page = paged(request, chosen.groups(), PAGE_SIZES.get(chosen.grouping, PAGE_SIZE))
    rows = [_listed(request, chosen, group) for group in page]
    by_sound = request.GET.copy()
    by_sound["by"] = "sound"
    context |= {
        "by": chosen.grouping,
        "page": page,
        "rows": rows,
        "headings": [HEADINGS[x] for x in chosen.columns if x in HEADINGS],
        "overall": _cells(chosen, chosen.overall()),
        "left_out": chosen.left_out(),
        "sounds": Totals(by_sound).rows(),
    }
    return render(request, "totals/totals.html", context)


def download(request: HttpRequest, format: str) -> Any:
    return Totals(request.GET).download(format)


def _cells(chosen: Totals, row: dict[str, Any]) -> list[str]:
    figures = ((x, row[x]) for x in chosen.columns if x in HEADINGS)
    return [percent(n, 1) if x in SHARES else f"{round(n, 1):,}" for x, n in figures]


def _listed(request: HttpRequest, chosen: Totals, group: dict[str, Any]) -> dict[str, Any]:
    """A row with its name, and where it leads: a period or a show opens as its recordings."""
    row, by = chosen.row(group), chosen.grouping
    name, query = row[by], dict(request.GET.lists(), by="recording", page=1)
    if by == "recording":
        name, url = row["title"], reverse("episodes:episode", args=[group["id"]])
    elif by == "person":
        url = reverse("people:person", args=[group["person"]])
    elif by == "sound":
        url = reverse("search:sounds", query=query | {"label": name})
    else:
        key = group["show_id" if by == "show" else by]
        url = reverse("totals:totals", query=query | {by: key}) if key else ""
        name = name if key else "No show" if by == "show" else "Undated"
    return group | row | {"name": name, "url": url, "cells": _cells(chosen, row)}
