"""Tables in Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl

from detection.annotations.columns import MAX_COLUMNS, SAMPLE_ROWS, Line, count_times, find_header
from detection.annotations.rows import quoted
from detection.annotations.table import read_table
from detection.annotations.units import TableCollector
from detection.core.clock import clock as position
from detection.core.errors import AnnotationError

MAX_UNPACKED_BYTES = 60 * 2**20
_MAX_SHEETS = 100
_EXCEL_ROWS = 2**20
_EXCEL_COLUMNS = 2**14
_MAX_CELLS = 1_000_000
# A cell takes up to six tags. This also bounds the parts that hold no cells, such as styles.
_MAX_TAGS = 6 * _MAX_CELLS
_CHUNK = 2**18
_CELL, _ROW = (re.compile(rb"[<:]%s[\s>/]" % tag) for tag in (b"c", b"row"))


def read(data: bytes, collector: TableCollector) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which we don't read.
            _read_sheets(_open(data), collector)
    except AnnotationError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes it raise.
        cause = "This zip file is not an xlsx workbook, is damaged, or declares XML entities."
        raise AnnotationError(cause) from error


def _open(data: bytes) -> list[Any]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise AnnotationError("This workbook unpacks to over 60 MB. Save the table as CSV.")
        _check_size(archive)
    sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    if len(sheets) > _MAX_SHEETS:
        raise AnnotationError(f"This workbook has over {_MAX_SHEETS} sheets. Save one as CSV.")
    return [sheet for sheet in sheets if sheet.sheet_state == "visible"]


def _check_size(archive: zipfile.ZipFile) -> None:
    """Counts tags in the raw XML, because openpyxl builds a whole row before it can be stopped."""
    tags = cells = in_row = 0
    for member in archive.infolist():
        with archive.open(member) as part:
            while chunk := part.read(_CHUNK):
                found = len(_CELL.findall(chunk))
                tags, cells = tags + chunk.count(b"<"), cells + found
                in_row = 0 if _ROW.search(chunk) else in_row + found
                if in_row > _EXCEL_COLUMNS:
                    raise AnnotationError(
                        "A row of this workbook has more cells than Excel allows."
                    )
                if cells > _MAX_CELLS or tags > _MAX_TAGS:
                    raise AnnotationError("This workbook has over a million cells. Save it as CSV.")


def _read_sheets(sheets: list[Any], collector: TableCollector) -> None:
    """Several sheets with tables are several recordings, named after the sheets."""
    tops = [(sheet, list(_lines(sheet, SAMPLE_ROWS))) for sheet in sheets]
    tables = (
        [sheet for sheet, top in tops if find_header(top)]
        or [sheet for sheet, top in tops if any(count_times(cells) > 1 for _, cells in top)]
        or [sheet for sheet, top in tops if top][:1]
    )
    collector.format, collector.place = "Excel workbook", "Row"
    collector.warnings += [
        f"The sheet {quoted(sheet.title)} has no header like the others, and is left out."
        for sheet, top in tops
        if sheet not in tables and sum(count_times(cells) > 1 for _, cells in top) > 1
    ]
    for sheet in tables:
        if len(tables) > 1:
            collector.recording, collector.place = sheet.title, f"Sheet {quoted(sheet.title)}, row"
        read_table(_lines(sheet, _EXCEL_ROWS), collector)


def _lines(sheet: Any, limit: int) -> Iterator[Line]:
    # Some writers declare a smaller sheet than they fill.
    sheet.reset_dimensions()
    for number, row in enumerate(islice(sheet.iter_rows(max_col=MAX_COLUMNS), limit), 1):
        cells = ["" if cell.value is None else _text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return str(value).strip()
    # Excel takes a typed "1:30" for hours and minutes. Read what the cell shows, as in a CSV.
    shows_seconds = "s" in cell.number_format.lower()
    return position(value.total_seconds() / (1 if shows_seconds else 60), 3)
