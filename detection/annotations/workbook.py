"""Tables in Excel workbooks.

openpyxl holds every style, and something of every row, even when it only reads. So it serves here
only for what it knows of formats and dates.
"""

import datetime
import io
import posixpath
import re
import sys
from collections.abc import Iterator
from itertools import islice

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import from_excel, from_ISO8601

from detection.annotations.headers import MAX_COLUMNS, SAMPLE_ROWS, Line, count_times, find_header
from detection.annotations.rows import UnknownFormat, quoted
from detection.annotations.streaming import Tag, read_tags
from detection.annotations.table import read_table
from detection.annotations.units import TableCollector
from detection.core.archive import Zip, ZipError, open_zip
from detection.core.errors import AnnotationError
from detection.core.events import clock as position

MAX_UNPACKED_BYTES = 60 * 2**20
_MAX_SHEETS = 100
_MAX_CELLS = 1_000_000
# A cell takes up to six tags. This also bounds the parts that hold no cells, such as styles.
_MAX_TAGS = 6 * _MAX_CELLS
# Excel's own limits are below this, for a cell's characters and for styles.
_EXCEL_LIMIT = 2**16
_CHUNK = 2**18
_CELL = re.compile(rb"[<:]c[\s>/]")
_TOO_LARGE = "This workbook unpacks to over 60 MB. Save the table as CSV."


def read(data: bytes, collector: TableCollector) -> None:
    try:
        with open_zip(io.BytesIO(data)) as archive:
            _read_sheets(_Workbook(archive), collector)
    except ZipError as error:
        raise AnnotationError(f"This is not an xlsx workbook that can be read. {error}") from error
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise UnknownFormat("This zip file is not an xlsx workbook, or is damaged.") from error


class _Workbook:
    """`sheets` has the part of each visible sheet, by its title."""

    def __init__(self, archive: Zip) -> None:
        if sum(archive.sizes.values()) > MAX_UNPACKED_BYTES:
            raise AnnotationError(_TOO_LARGE)
        self._archive, self._text_bytes = archive, 0
        self._check_size()
        main = dict(self._related("").values())["officeDocument"]
        related = self._related(main)
        self.sheets: dict[str, str] = {}
        for number, sheet in enumerate(self._all(main, "sheet")):
            if number == _MAX_SHEETS:
                raise AnnotationError(f"This workbook has over {number} sheets. Save one as CSV.")
            kind, part = related[{x.rpartition(":")[2]: y for x, y in sheet.items()}["id"]]
            if kind == "worksheet" and sheet.get("state", "visible") == "visible":
                self.sheets[sheet["name"]] = part
        if len(set(self.sheets.values())) < len(self.sheets):
            raise ValueError("Sheets share their cells.")
        parts = dict(related.values())
        self._formats = self._read_formats(parts.get("styles"))
        shared = self._tags(parts.get("sharedStrings"))
        self._strings = [self._counted(_text(shared, "/si")) for x in shared if x.name == "si"]

    def _check_size(self) -> None:
        """Counting in the raw XML refuses a hundred times sooner than reading would."""
        tags = cells = 0
        for name in self._archive.sizes:
            with self._archive.open(name) as part:
                while chunk := part.read(_CHUNK):
                    tags, cells = tags + chunk.count(b"<"), cells + len(_CELL.findall(chunk))
                    if cells > _MAX_CELLS or tags > _MAX_TAGS:
                        cause = "This workbook has over a million cells. Save it as CSV."
                        raise AnnotationError(cause)

    def _counted(self, text: str) -> str:
        """A shared text counts for each cell that repeats it."""
        self._text_bytes += sys.getsizeof(text) - sys.getsizeof("")
        if self._text_bytes > MAX_UNPACKED_BYTES:
            raise AnnotationError(_TOO_LARGE)
        return text

    def _tags(self, part: str | None) -> Iterator[Tag]:
        if part:
            with self._archive.open(part) as file:
                yield from read_tags(file)

    def _all(self, part: str | None, name: str) -> Iterator[dict[str, str]]:
        return islice((x.attributes for x in self._tags(part) if x.name == name), _EXCEL_LIMIT)

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one refers to, by id."""
        folder, name = posixpath.split(part)
        return {
            each["Id"]: (
                posixpath.basename(each["Type"]),
                posixpath.normpath(posixpath.join(folder, each["Target"])).lstrip("/"),
            )
            for each in self._all(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        }

    def _read_formats(self, part: str | None) -> dict[int, str]:
        """The format of each style that shows a number as a time or a date."""
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        styles, section = list[str](), ""
        for name, attributes, _ in self._tags(part):
            if name.lstrip("/") in ("numFmts", "cellXfs"):
                section = name
            elif (section, name) == ("numFmts", "numFmt") and len(codes) < _EXCEL_LIMIT:
                codes[attributes["numFmtId"]] = attributes["formatCode"][:255]
            elif (section, name) == ("cellXfs", "xf") and len(styles) < _EXCEL_LIMIT:
                styles.append(codes.get(attributes.get("numFmtId", "0"), ""))
        dated = set(filter(is_date_format, set(styles)))
        return {style: code for style, code in enumerate(styles) if code in dated}

    def lines(self, title: str) -> Iterator[Line]:
        """The size that a sheet declares is ignored: some writers fill more, and some far less."""
        tags = self._tags(self.sheets[title])
        number = column = 0
        cells: dict[int, str] = {}
        for name, attributes, _ in tags:
            if name == "row":
                number, column, cells = int(float(attributes.get("r", number + 1))), 0, {}
            elif name == "c":
                column = coordinate_to_tuple(at)[1] if (at := attributes.get("r")) else column + 1
                if (text := _text(tags, "/c")) and column <= MAX_COLUMNS:
                    cells[column] = self._counted(self._shown(text, attributes)).strip()
            elif name == "/row" and (last := max((x for x in cells if cells[x]), default=0)):
                yield number, [cells.get(each, "") for each in range(1, last + 1)]

    def _shown(self, text: str, cell: dict[str, str]) -> str:
        kind, code = cell.get("t", "n"), self._formats.get(int(cell.get("s") or 0), "")
        if kind == "s":
            return self._strings[int(text)]
        if kind == "b":
            return str(bool(int(text)))
        if kind == "d":
            return _as_time(from_ISO8601(text), code)
        if kind != "n":
            return text
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        try:
            moment = code and from_excel(number, timedelta=is_timedelta_format(code))
        except (OverflowError, ValueError):
            return "#VALUE!"
        return _as_time(moment, code) if code else str(number)


def _text(tags: Iterator[Tag], until: str) -> str:
    """A cell's value or its runs of text, without their phonetic readings."""
    text, is_reading = "", False
    for name, _, following in tags:
        if name == until:
            break
        if name in ("rPh", "/rPh"):
            is_reading = name == "rPh"
        elif name in ("v", "t") and not is_reading and len(text := text + following) > _EXCEL_LIMIT:
            raise AnnotationError("A cell of this workbook has more text than Excel allows.")
    return text.replace("_x005F_", "_")


def _as_time(value: object, code: str) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return str(value)
    # Excel takes a typed "1:30" for hours and minutes. Read what the cell shows, as in a CSV.
    return position(value.total_seconds() / (1 if "s" in code.lower() else 60), 3)


def _read_sheets(book: _Workbook, collector: TableCollector) -> None:
    """Several sheets with tables are several recordings, named after the sheets."""
    headed, timed = [], {}
    for title in book.sheets:
        if top := list(islice(book.lines(title), SAMPLE_ROWS)):
            headed += [title] if find_header(top) else []
            timed[title] = sum(count_times(cells) > 1 for _, cells in top)
    tables = headed or [title for title in timed if timed[title]] or list(timed)[:1]
    collector.format, collector.place = "Excel workbook", "Row"
    collector.warnings += [
        f"The sheet {quoted(title)} has no header like the others, and is left out."
        for title in timed
        if title not in tables and timed[title] > 1
    ]
    for title in tables:
        if len(tables) > 1:
            collector.recording, collector.place = title, f"Sheet {quoted(title)}, row"
        read_table(book.lines(title), collector)
