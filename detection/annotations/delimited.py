"""Tables as text: CSV, TSV, and columns between semicolons, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from detection.annotations.clock import Clock
from detection.annotations.columns import HEADER_ROWS, Line, count_times, from_header
from detection.annotations.layout import SAMPLE_ROWS, from_content
from detection.annotations.rows import Annotations, Collector, lines_of
from detection.annotations.table import read_table
from detection.core.errors import AnnotationError

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SAMPLE_CHARACTERS = 50_000
# As people type a log: "0:00 - 1:30 music".
_RANGE = re.compile(r"^(\d[\d:.,]*+) *+(?:[-–—]|to) *+(\d[\d:.,]*+)(?= )(?: ++[-–—](?= ))?")
_NAME_SPACE = re.compile(
    r" (?=time\b|[(\[])|(?<=segment) |(?:(?<=ary)|(?<=event)) (?=label)", re.IGNORECASE
)


def read(text: str, clock: Clock) -> Annotations:
    separator = _find_separator(text[:_SAMPLE_CHARACTERS])
    collector = Collector(f"Table with {_SEPARATORS[separator]}")
    read_table(_lines(text, separator), collector, clock, label_runs_on=separator == " ")
    return collector.finish()


def has_other_columns(text: str) -> bool:
    """Whether tab-separated rows without a header hold something else than start, end, label."""
    rows = [line.split("\t") for line in text[:_SAMPLE_CHARACTERS].split("\n")[:SAMPLE_ROWS]]
    columns = from_content([row for row in rows if count_times(row) > 1 and row[0] != "\\"])
    return columns is not None and (columns.start, columns.end) != (0, 1)


def _find_separator(sample: str) -> str:
    """The first that splits out a header, or else about as many rows with times as any other."""
    rows = {separator: _sample_rows(sample, separator) for separator in _SEPARATORS}
    for separator, sampled in rows.items():
        if any(map(from_header, sampled[:HEADER_ROWS])):
            return separator
    timed = {each: sum(count_times(row) > 1 for row in sampled) for each, sampled in rows.items()}
    return next(each for each, count in timed.items() if count * 2 >= max(timed.values()))


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    rows = []
    try:
        for _, cells in islice(_lines(sample, separator), 100):
            rows.append(cells)
    except AnnotationError:
        pass  # A wrong separator, or the sample's cut, can leave a quote open.
    return rows


def _lines(text: str, separator: str) -> Iterator[Line]:
    lines = lines_of(text)
    source = map(_spaced, lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            if reader.line_num > number and _swallows_rows(row, separator):
                raise AnnotationError(f"Line {number}: a quotation mark is never closed.")
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise AnnotationError(f"Line {number}: this is not a table row ({error}).") from error


def _spaced(line: str) -> str:
    """Between spaces, the words of a column's name such as `Start time (ms)` stay together."""
    line = _RANGE.sub(r"\1 \2", line.replace("\t", " ").strip())
    return line if re.search(r"\d", line) else _NAME_SPACE.sub("_", line)


def _swallows_rows(row: list[str], separator: str) -> bool:
    inner_lines = (line for cell in row for line in cell.split("\n")[1:])
    return separator == " " or any(count_times(line.split(separator)) > 1 for line in inner_lines)
