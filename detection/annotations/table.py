"""From a table's rows to annotation rows, wherever the table came from."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from detection.annotations.collector import UNLABELLED, Collector
from detection.annotations.columns import (
    HEADER_ROWS,
    Columns,
    Line,
    cell_at,
    count_times,
    find_label,
    from_header,
    is_picture,
    unit_of,
)
from detection.annotations.layout import SAMPLE_ROWS, from_content
from detection.annotations.recordings import is_file_name
from detection.annotations.spellings import Meaning, as_speaker, fold, usual_meaning
from detection.annotations.times import parse_time
from detection.annotations.voices import split_voice
from detection.core.errors import AnnotationError
from detection.core.events import Span

_TOTALS = {"total", "totals", "sum", "grand total", "summe", "gesamt"}
_DECORATION = re.compile(r"[-=:.…\s]*|```\w*")
# Not a spreadsheet's "#N/A", "#VALUE!" or "####", which are bad times.
_COMMENT = re.compile(r"#(?!N/A$|NV$|[A-Z/0]+[!?]$|#{3,}$)")
_DEFUSED = ("'=", "'+", "'-", "'@")


def read_table(lines: Iterator[Line], collector: Collector, *, label_runs_on: bool = False) -> None:
    """With `label_runs_on`, the words of a last-column label arrive as separate cells."""
    sample = list(islice(lines, SAMPLE_ROWS))
    if not sample:
        return
    header, columns, first = _with_header(sample) or _without_header(sample, collector)
    if any(map(math.isnan, columns.units.values())):
        raise AnnotationError("The times count samples or frames. Export them in seconds.")
    reader = _RowReader(columns, header, collector, label_runs_on)
    for (number, cells), following in pairwise(chain(sample[first:], lines, [(0, [])])):
        if following[0] or fold(next(filter(None, cells))) not in _TOTALS:
            reader.read(number, cells)


def has_header(sample: Sequence[Line]) -> bool:
    return _with_header(sample) is not None


def _with_header(sample: Sequence[Line]) -> tuple[list[str], Columns, int] | None:
    for position, (_, header) in enumerate(sample[:HEADER_ROWS]):
        body = [cells for _, cells in sample[position + 1 :]]
        if (
            header[0] == "#"
            and body
            and len(header) > len(body[0])
            and count_times(body[0][:2]) > 1
        ):
            header = header[1:]  # It makes the header a comment; it heads no column of numbers.
        if columns := from_header(header):
            has_units = bool(body) and _take_units(columns, body[0])
            if columns.label is None and columns.primary is None:
                columns.label = find_label(columns, header, body[has_units:])
            above = (i for i in range(position) if _times_in(columns, sample[i][1]) > 1)
            return header, columns, next(above, position + 1 + has_units)
    return None


def _take_units(columns: Columns, cells: list[str]) -> bool:
    """Whether this is a row of units below the header."""
    timed = columns.timed
    units = {index: unit_of(cell_at(cells, index)) for index in timed}
    if count_times(cells) or not all(units[i] or is_picture(cell_at(cells, i)) for i in timed):
        return False
    columns.units |= {index: unit for index, unit in units.items() if unit}
    return True


def _without_header(sample: Sequence[Line], collector: Collector) -> tuple[list[str], Columns, int]:
    timed = [cells for _, cells in sample if count_times(cells) > 1 and not _is_aside(cells)]
    others = [cells for _, cells in sample if not is_file_name(cells[0]) or any(cells[1:])]
    if not others:
        return [], Columns(start=1, end=2, label=3, recording=0), 0
    columns = from_content(timed)
    if columns is None or len(timed) * 10 < len(others):
        raise AnnotationError(
            f"{collector.place} {sample[0][0]}: no format is recognised, and no table of times"
            " follows. A table needs a start and an end (or a duration) in each row."
        )
    if _splits_decimals(timed):
        raise AnnotationError(
            "Commas seem to separate both the columns and the decimals. Use semicolons or tabs"
            " between columns, or add a header."
        )
    if columns.end is None:
        collector.warnings.append("No header: the second time is read as a duration.")
    width = min(map(len, timed))
    starts = (i for i, (_, cells) in enumerate(sample) if _starts_data(columns, cells, width))
    first = next(starts, 0)
    if first:
        # A header whose names we don't know can still say what the numbers count.
        _take_units(columns, sample[first - 1][1])
    return [], columns, first


def _times_in(columns: Columns, cells: list[str]) -> int:
    return count_times([cell_at(cells, index) for index in columns.timed])


def _splits_decimals(rows: Sequence[list[str]]) -> bool:
    """`0,5,2,25,music` has four whole numbers in a row."""
    return all(len(cells) > 4 and all(map(str.isdigit, cells[:4])) for cells in rows)


def _starts_data(columns: Columns, cells: list[str], width: int) -> bool:
    """One time in its place is enough, so that a bad first row is not taken for a title."""
    names_file = is_file_name(cell_at(cells, columns.recording)) and sum(map(bool, cells)) == 1
    if _is_aside(cells) or cells[0].endswith(":"):
        return False
    has_digits = any(cell_at(cells, index)[:1].isdigit() for index in columns.timed)
    is_full = sum(map(bool, cells)) >= max(width, 3)
    times = _times_in(columns, cells)
    return names_file or (times > 0 and len(cells) >= width) or (has_digits and is_full)


def _is_aside(cells: list[str]) -> bool:
    """Comments, rules, and the frequency line under an Audacity label."""
    is_comment = bool(_COMMENT.match(cells[0])) and (count_times(cells[1:]) < 2 or cells[0] == "#")
    return is_comment or cells[0] == "\\" or all(map(_DECORATION.fullmatch, cells))


class _RowReader:
    def __init__(
        self, columns: Columns, header: list[str], collector: Collector, label_runs_on: bool
    ) -> None:
        self.columns, self.header, self.collector = columns, header, collector
        self.runs_on = label_runs_on and columns.label == max(*columns.taken, len(header) - 1)
        self.timed = columns.timed

    def read(self, number: int, cells: list[str]) -> None:
        # Nearly every row is plain, and the closer look is slow.
        is_plain = cell_at(cells, self.columns.start)[:1].isdigit() and cells[0][:1] not in (
            "#",
            "\\",
        )
        if not is_plain and self._skips(cells):
            return
        if self.runs_on:
            cells = [*cells[: self.columns.label], " ".join(cells[self.columns.label :])]
        if self.header and any(cells[len(self.header) :]):
            cause = "there are more cells than column names. Quote values that hold a separator"
            self.collector.problem(number, cause)
        elif self.columns.recording is not None and not cell_at(cells, self.columns.recording):
            self.collector.problem(number, "the recording's name is missing")
        else:
            self._add(number, self._span(number, cells), cells)

    def _skips(self, cells: list[str]) -> bool:
        if any(parse_time(cell_at(cells, index)) is not None for index in self.timed):
            return _is_aside(cells)
        if cells == self.header or _is_aside(cells):
            return True
        # DCASE lists a recording in which nothing happens as a row without times or a label.
        recording = cell_at(cells, self.columns.recording)
        if recording and not any(cell_at(cells, i) for i in (*self.timed, self.columns.label)):
            self.collector.name_recording(recording)
            return True
        return False

    def _span(self, number: int, cells: list[str]) -> Span | None:
        def time(role: str, index: int | None) -> float | None:
            unit = self.columns.units.get(index, 1.0) if index is not None else 1.0
            return self.collector.time(number, role, cell_at(cells, index), unit)

        start = time("start", self.columns.start)
        if self.columns.duration is None or cell_at(cells, self.columns.end):
            return self.collector.between(number, start, time("end", self.columns.end))
        duration = time("duration", self.columns.duration)
        if start is None or duration is None:
            return None
        return Span(start, round(start + duration, 9))

    def _add(self, number: int, span: Span | None, cells: list[str]) -> None:
        columns = self.columns
        label, speaker = _text(cells, columns.label), _text(cells, columns.speaker)
        gender, recording = _text(cells, columns.gender), _text(cells, columns.recording)
        if columns.primary is not None:
            return self._add_two_labels(number, span, _text(cells, columns.primary), label, cells)
        if not (speaker or gender):
            label, speaker, gender = split_voice(label)
        if not label and (speaker or columns.label is None):
            label, speaker = speaker or UNLABELLED, as_speaker(speaker)
        score = parse_time(cell_at(cells, columns.score)) if columns.score is not None else None
        self.collector.add(
            number,
            span,
            label,
            speaker=speaker,
            gender=gender,
            recording=recording,
            score=1.0 if score is None else score,
        )

    def _add_two_labels(
        self, number: int, span: Span | None, primary: str, secondary: str, cells: list[str]
    ) -> None:
        recording, gender = (_text(cells, i) for i in (self.columns.recording, self.columns.gender))
        self.collector.name_recording(recording)
        if _says_something(primary):
            speaker = as_speaker(primary)
            self.collector.add(
                number, span, primary, speaker=speaker, gender=gender, recording=recording
            )
        if _says_something(secondary):
            self.collector.add(number, span, secondary, recording=recording)


def _says_something(label: str) -> bool:
    return bool(label.strip("-–")) and usual_meaning(label) != Meaning()


def _text(cells: list[str], index: int | None) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it, or R's word for empty."""
    text = cell_at(cells, index)
    if text in ("", "NA", "<NA>"):
        return ""
    return text[1:] if text.startswith(_DEFUSED) else text
