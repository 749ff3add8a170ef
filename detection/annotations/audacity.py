"""Audacity labels, which DCASE's three columns and pyAudioAnalysis's segments also are."""

import re
from collections.abc import Iterator
from itertools import islice

from detection.annotations import delimited
from detection.annotations.clock import Clock
from detection.annotations.columns import Columns, Line
from detection.annotations.layout import SAMPLE_ROWS
from detection.annotations.rows import Annotations, Collector, lines_of
from detection.annotations.table_rows import RowReader
from detection.annotations.vocabulary import is_path

# Audacity quotes nothing, so a label may hold a stray quote that a CSV reader would trip on.
_LINE = re.compile(r"(?:[\d.,]+\t[\d.,]+(?:\t[^\t\n]*)?|\\\t.*| *)\n?")
# A whole number is a label only beside times with Audacity's own six decimals.
_LABELLED = re.compile(
    r"^[\d.,]+\t[\d.,]+\t[^\n]*?[^\W\d]|^[\d.,]+\t\d+[.,]\d{6}\t\d+$", re.MULTILINE
)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def recognises(text: str) -> bool:
    if not (all(_LINE.fullmatch(line) for line in lines_of(text)) and _LABELLED.search(text)):
        return False
    names_files = all(is_path(cells[-1]) for _, cells in islice(_lines(text), SAMPLE_ROWS))
    return not names_files and not delimited.has_other_columns(text)


def read(text: str, clock: Clock) -> Annotations:
    collector = Collector("Audacity labels")
    reader = RowReader(Columns(start=0, end=1, label=2), [], collector, clock)
    reader.prepare([cells for _, cells in islice(_lines(text), SAMPLE_ROWS)])
    for number, cells in _lines(text):
        reader.read(number, cells)
    return collector.finish()


def _lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(lines_of(text), 1):
        # A backslash line gives the frequency range of the label above it.
        if line.strip() and not line.startswith("\\"):
            start, end, *written = line.strip().split("\t")
            yield number, [start, end, _unquote("".join(written).strip())]


def _unquote(label: str) -> str:
    """Spreadsheets and R put quotes around labels when they save such a file."""
    match = _QUOTED.fullmatch(label)
    return match[1].replace('""', '"') if match else label
