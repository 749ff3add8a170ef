"""What the cases of `python -m benchmarks.site` have in common: each yields figures."""

from typing import NamedTuple


class Figure(NamedTuple):
    """One row of the table. One that `missed` its limit makes the run end with status 1."""

    name: str
    value: float
    unit: str
    note: str = ""
    missed: bool = False
