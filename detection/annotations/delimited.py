"""Tables as text: Audacity labels, CSV, TSV, and columns between semicolons, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from detection.annotations.columns import (
    HEADER_ROWS,
    SAMPLE_ROWS,
    Columns,
    Line,
    count_times,
    from_header,
)
from detection.annotations.headerless import starts_with_span
from detection.annotations.rows import lines_of
from detection.annotations.table import RowReader, read_table
from detection.annotations.units import TableCollector
from detection.annotations.vocabulary import is_path
from detection.core.errors import AnnotationError

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SAMPLE_CHARACTERS = 50_000
# As people type a log: "0:00 - 1:30 music".
_RANGE = re.compile(r"^(\d[\d:.,]*+) *+(?:[-–—]|to) *+(\d[\d:.,]*+)(?= )(?: ++[-–—](?= ))?")
_NAME_SPACE = re.compile(
    r" (?=time\b|[(\[])|(?<=segment) |(?:(?<=ary)|(?<=event)) (?=label)", re.IGNORECASE
)
# Audacity quotes nothing, so a label may hold a stray quote that a CSV reader would trip on.
_AUDACITY_LINE = re.compile(r"(?:[\d.,]+\t[\d.,]+(?:\t[^\t\n]*)?|\\\t.*| *)\n?")
# A whole number is a label only beside times with Audacity's own six decimals.
_LABELLED = re.compile(
    r"^[\d.,]+\t[\d.,]+\t[^\n]*?[^\W\d]|^[\d.,]+\t\d+[.,]\d{6}\t\d+$", re.MULTILINE
)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def read(text: str, collector: TableCollector) -> None:
    if _is_audacity(text):
        collector.format = "Audacity labels"
        sample = [cells for _, cells in islice(_audacity_lines(text), SAMPLE_ROWS)]
        reader = RowReader(Columns(start=0, end=1, label=2), sample, collector, spaced=False)
        for number, cells in _audacity_lines(text):
            reader.read(number, cells)
    else:
        separator = _find_separator(text[:_SAMPLE_CHARACTERS])
        collector.format = f"Table with {_SEPARATORS[separator]}"
        read_table(_lines(text, separator), collector, spaced=separator == " ")


def _is_audacity(text: str) -> bool:
    """DCASE's three columns and pyAudioAnalysis's segments are the same format."""
    if not (all(map(_AUDACITY_LINE.fullmatch, lines_of(text))) and _LABELLED.search(text)):
        return False
    rows = [cells for _, cells in islice(_audacity_lines(text), SAMPLE_ROWS)]
    names_files = all(is_path(cells[-1]) for cells in rows)
    return not names_files and starts_with_span([x for x in rows if count_times(x) > 1])


def _audacity_lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(lines_of(text), 1):
        # A backslash line gives the frequency range of the label above it.
        if line.strip() and not line.startswith("\\"):
            start, end, *written = line.strip().split("\t")
            label = "".join(written).strip()
            # Spreadsheets and R put quotes around labels when they save such a file.
            in_quotes = _QUOTED.fullmatch(label)
            yield number, [start, end, in_quotes[1].replace('""', '"') if in_quotes else label]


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
    # A wrong separator, or the sample's cut, can leave a quote open.
    with suppress(AnnotationError):
        for _, cells in islice(_lines(sample, separator), 100):
            rows.append(cells)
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
