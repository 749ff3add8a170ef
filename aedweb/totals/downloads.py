"""Totals as files for a spreadsheet. Users' text stays text in both."""

from io import BytesIO
from typing import Any

from aedweb.totals.figures import Totals
from detection.exports.spreadsheet import to_csv

WIDE_COLUMNS = {"title", "show", "person"}


def as_csv(totals: Totals) -> str:
    return to_csv([totals.columns, *(list(row.values()) for row in totals.rows())])


def as_xlsx(totals: Totals) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def text(value: str) -> Any:
        # Left to itself, openpyxl takes "=..." for a formula.
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(f"By {totals.by}")
    sheet.freeze_panes = "A2"
    for number, name in enumerate(totals.columns, start=1):
        width = 40 if name in WIDE_COLUMNS else max(12, len(name) + 2)
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.append(totals.columns)
    for row in totals.rows():
        sheet.append([text(x) if x and isinstance(x, str) else x for x in row.values()])
    workbook.save(file := BytesIO())
    return file.getvalue()


# The byte order mark makes Excel read the CSV as UTF-8.
DOWNLOADS = {"csv": lambda totals: as_csv(totals).encode("utf-8-sig"), "xlsx": as_xlsx}
