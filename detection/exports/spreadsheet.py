"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    """Pass numbers as numbers: only strings get the apostrophe that stops a formula."""
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(map(_defuse, row) for row in rows)
    return output.getvalue()


def _defuse(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
