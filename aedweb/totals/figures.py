"""Minutes of each kind of sound, summed from each recording's summary, and as files."""

from collections.abc import Mapping
from functools import cached_property
from io import BytesIO
from typing import Any

from django import forms
from django.db.models import Count, F, QuerySet, Sum
from django.db.models.functions import Lower, Substr
from django.http import FileResponse

from aedweb.analyses.models import Person, Speaker
from aedweb.recordings.models import Recording
from aedweb.search.filters import Scope
from detection.core.errors import DetectionError
from detection.exports.rows import to_csv

Row = dict[str, Any]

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
COLUMNS = {
    "month": ["month", "recordings", *MINUTES],
    "show": ["show", "recordings", *MINUTES],
    "recording": ["recording", "title", "show", "date", *MINUTES],
    "person": ["person", "recordings", "speech_minutes"],
}
WIDE_COLUMNS = {"title", "show", "person"}


class Totals(Scope):
    """Of the analysed recordings in scope. Bad choices raise `DetectionError`."""

    by = forms.ChoiceField(choices=[(key, key) for key in COLUMNS], required=False)

    def __init__(self, choices: Mapping[str, Any], *, by_name: bool = False) -> None:
        super().__init__(choices, by_name=by_name)
        if not self.is_valid():
            raise DetectionError(self.causes())
        self.grouping: str = self.cleaned_data["by"] or "month"
        self.columns = COLUMNS[self.grouping]
        self._analysed = self.recordings().filter(summary__isnull=False)
        # An unnamed speaker is someone else in each recording, and so is in no row.
        named = Speaker.objects.shown().filter(person__isnull=False)
        self._named = named.filter(recording__in=self.recordings())

    def groups(self) -> QuerySet[Any, Any]:
        """In seconds, and not yet read, so that a page reads only its own. `row` presents one."""
        if self.grouping == "person":
            people = self._named.values("person")
            talk = people.annotate(recordings=Count("pk"), speech_minutes=Sum("seconds"))
            return talk.order_by("-speech_minutes", "person")
        if self.grouping == "recording":
            seconds = {column: total for column, (_, total) in MINUTES.items()}
            each = self._analysed.values(
                "id", "title", "show__name", date=Substr("aired", 1, 10), **seconds
            )
            return each.order_by(F("aired").asc(nulls_last=True), "id")
        if self.grouping == "show":
            shows = self._analysed.values("show_id", "show__name").annotate(**_sums())
            return shows.order_by(Lower("show__name").asc(nulls_last=True), "show_id")
        months = self._analysed.values(month=Substr("aired", 1, 7))
        return months.annotate(**_sums()).order_by(F("month").asc(nulls_last=True))

    def row(self, group: Mapping[str, Any]) -> Row:
        named = {
            "month": group.get("month") or UNDATED,
            "show": group.get("show__name") or "",
            "recording": group.get("id"),
            "person": "person" in group and self._labels.get(group["person"], ""),
        }
        row = _in_minutes(group) | named
        return {column: row[column] for column in self.columns}

    @cached_property
    def _labels(self) -> dict[int, str]:
        return Person.objects.listed().labels()

    def rows(self) -> list[Row]:
        return [self.row(group) for group in self.groups()]

    def overall(self) -> Row:
        if self.grouping == "person":
            recordings = Count("recording", distinct=True)
            talk = self._named.aggregate(recordings=recordings, speech_minutes=Sum("seconds"))
            return _in_minutes(talk)
        return _in_minutes(self._analysed.aggregate(**_sums()))

    def left_out(self) -> list[str]:
        """Sentences on the recordings that a reader might expect in the figures."""
        dated = self.cleaned_data["since"] or self.cleaned_data["until"]
        undated = Recording.objects.filter(self._chosen(show="show"), aired=None)
        counts = {
            "not analysed yet": self.recordings().filter(summary=None).count(),
            "without a date": undated.count() if dated else 0,
        }
        return [
            f"Left out: {count:,} recording{'s' * (count > 1)} {reason}."
            for reason, count in counts.items()
            if count
        ]


def _sums() -> dict[str, Any]:
    return {"recordings": Count("pk")} | {name: Sum(total) for name, (_, total) in MINUTES.items()}


def _in_minutes(group: Mapping[str, Any]) -> Row:
    # Subtracting rounded seconds can leave a trace below zero.
    minutes = {x: round(max(0.0, group[x] or 0.0) / 60, 2) for x in MINUTES if x in group}
    return {**group, **minutes}


def as_csv(totals: Totals) -> str:
    return to_csv([totals.columns, *(list(row.values()) for row in totals.rows())])


def _as_xlsx(totals: Totals) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def text(value: str) -> Any:
        # Left to itself, openpyxl takes "=..." for a formula.
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(f"By {totals.grouping}")
    sheet.freeze_panes = "A2"
    for number, name in enumerate(totals.columns, start=1):
        width = 40 if name in WIDE_COLUMNS else max(12, len(name) + 2)
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.append(totals.columns)
    for row in totals.rows():
        sheet.append([text(x) if x and isinstance(x, str) else x for x in row.values()])
    workbook.save(file := BytesIO())
    return file.getvalue()


def as_download(totals: Totals, format: str) -> FileResponse:
    # The byte order mark makes Excel read the CSV as UTF-8.
    content = as_csv(totals).encode("utf-8-sig") if format == "csv" else _as_xlsx(totals)
    name = f"totals-by-{totals.grouping}.{format}"
    return FileResponse(BytesIO(content), as_attachment=True, filename=name)
