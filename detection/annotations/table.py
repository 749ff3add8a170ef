"""From a table's rows to annotation rows, wherever the table came from."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from detection.annotations.clock import Clock
from detection.annotations.columns import (
    HEADER_ROWS,
    Columns,
    Line,
    cell_at,
    count_times,
    from_header,
    is_picture,
    names_other_thing,
    unit_of,
)
from detection.annotations.layout import SAMPLE_ROWS, from_content, unexplained
from detection.annotations.other_columns import account_for_columns
from detection.annotations.recordings import is_file_name
from detection.annotations.rows import Collector, quoted
from detection.annotations.table_rows import RowReader, is_aside
from detection.annotations.vocabulary import fold, names_sound, usual_meaning
from detection.core.errors import AnnotationError

_TOTALS = {"total", "totals", "sum", "grand total", "summe", "gesamt"}
_LIKE_A_TIME = re.compile(r"-?\d+[:;.,]+\d[\d:;.,]*\D{0,3}$")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")


def read_table(
    lines: Iterator[Line], collector: Collector, clock: Clock, *, label_runs_on: bool = False
) -> None:
    """With `label_runs_on`, the words of a last-column label arrive as separate cells."""
    sample = list(islice(lines, SAMPLE_ROWS))
    if not sample:
        return
    found = _with_header(sample) or _without_header(sample, collector, label_runs_on)
    header, columns, first = found
    body = [
        line for line in sample[first:] if _times_in(columns, line[1]) and not is_aside(line[1])
    ]
    if header:
        account_for_columns(columns, header, body, collector)
    reader = RowReader(columns, header, collector, clock, label_runs_on=label_runs_on)
    reader.prepare([cells for _, cells in body])
    for (number, cells), following in pairwise(chain(sample[first:], lines, [(0, [])])):
        if following[0] or fold(next(filter(None, cells))) not in _TOTALS:
            reader.read(number, cells)
        elif _times_in(columns, cells) > 1:
            collector.warnings.append(f"{collector.place} {number} is a total, and is left out.")
    reader.finish()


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
            above = (i for i in range(position) if _times_in(columns, sample[i][1]) > 1)
            return header, columns, next(above, position + 1 + has_units)
    return None


def _take_units(columns: Columns, cells: list[str]) -> bool:
    """Whether this is a row of units below the header."""
    timed = columns.timed
    units = {index: unit_of(cell_at(cells, index)) for index in timed}
    has_numbers = any(cell_at(cells, i)[:1].isdigit() and not units[i] for i in timed)
    if (
        count_times(cells)
        or has_numbers
        or not all(units[i] or is_picture(cell_at(cells, i)) for i in timed)
    ):
        return False
    columns.units |= {index: unit for index, unit in units.items() if unit}
    return True


def _without_header(
    sample: Sequence[Line], collector: Collector, label_runs_on: bool
) -> tuple[list[str], Columns, int]:
    timed = [cells for _, cells in sample if count_times(cells) > 1 and not is_aside(cells)]
    others = [cells for _, cells in sample if not is_file_name(cells[0]) or any(cells[1:])]
    if not others:
        return [], Columns(start=1, end=2, label=3, recording=0), 0
    columns = from_content(timed, label_runs_on=label_runs_on)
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
    if numbers := unexplained(columns, timed):
        raise AnnotationError(
            f"Column {numbers[0] + 1} holds numbers too, and no header says what they are."
            " Add a first row that names the columns, such as start, end, label."
        )
    if columns.end is None:
        collector.warnings.append("No header: the second time is read as a duration.")
    width = min(map(len, timed))
    starts = (i for i, (_, cells) in enumerate(sample) if _starts_data(columns, cells, width))
    first = next(starts, 0)
    if first:
        # A header whose names we don't know can still say what the numbers count.
        _take_units(columns, sample[first - 1][1])
        _check_unknown_header(columns, sample[first - 1], timed, collector)
    return [], columns, first


def _check_unknown_header(
    columns: Columns, line: Line, rows: Sequence[list[str]], collector: Collector
) -> None:
    """Any list can hold two numbers. They are times only if names or values speak for it."""
    number, header = line
    names = [cell_at(header, index) for index in columns.timed]
    if not all(names) or count_times(header) or columns.units or len(header) < min(map(len, rows)):
        return
    are_whole = all(cell_at(cells, index).isdigit() for cells in rows for index in columns.timed)
    has_sounds = any(usual_meaning(cell_at(cells, columns.label)) for cells in rows)
    if any(map(names_other_thing, names)) or (are_whole and not has_sounds):
        raise AnnotationError(
            f"{collector.place} {number}: {quoted(names[0])} and {quoted(names[1])} do not name a"
            " start and an end. If they are, call them start and end."
        )


def _times_in(columns: Columns, cells: list[str]) -> int:
    return count_times([cell_at(cells, index) for index in columns.timed])


def _splits_decimals(rows: Sequence[list[str]]) -> bool:
    """`0,5,2,25,music` has four whole numbers in a row."""
    return all(len(cells) > 4 and all(map(str.isdigit, cells[:4])) for cells in rows)


def _starts_data(columns: Columns, cells: list[str], width: int) -> bool:
    """One time in its place is enough, so that a bad first row is not taken for a title."""
    names_file = is_file_name(cell_at(cells, columns.recording)) and sum(map(bool, cells)) == 1
    if is_aside(cells) or cells[0].endswith(":"):
        return False
    has_digits = any(cell_at(cells, index)[:1].isdigit() for index in columns.timed)
    is_full = sum(map(bool, cells)) >= max(width, 3)
    times = _times_in(columns, cells)
    start = cell_at(cells, columns.start)
    is_timed = bool(_LIKE_A_TIME.match(start)) and not _DATE.match(start)
    is_event = times > 0 and (len(cells) >= width or any(map(names_sound, cells)))
    return names_file or is_timed or is_event or (has_digits and is_full)
