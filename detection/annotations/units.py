"""What the bare numbers of a table count."""

import math
import re
from dataclasses import dataclass

from detection.annotations.times import UNITS
from detection.core.errors import AnnotationError

UNIT_HELP = (
    "what a table's times count, where it does not say: s, ms, samples@RATE (samples@48000)"
    " or frames@RATE (frames@25, also for timecodes)"
)
_SMALL = {"cs": 0.01, "us": 1e-6, "100ns": 1e-7}
_RATE = r"(\d{1,7}(?:[.,]\d{1,4})?)"
_KIND_FIRST = re.compile(rf"(sample|frame)s? ?[@:/ ] ?{_RATE}")
_RATE_FIRST = re.compile(rf"(?<![\d.,]){_RATE} ?(k?hz|fps)\b")


class UnitError(AnnotationError):
    """The file could be read if its times' unit were stated."""


@dataclass(frozen=True)
class Unit:
    """`seconds` is what 1 stands for: NaN for samples or frames at an unknown rate."""

    seconds: float
    is_frame: bool = False

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.seconds)


SECONDS = Unit(1.0)
MILLISECONDS = Unit(0.001)
COUNTS = Unit(math.nan)


def parse_unit(text: str) -> Unit:
    if unit := unit_in(text):
        return unit
    raise AnnotationError(
        f"“{text[:40]}” is not a unit of time. Write s, ms, samples@48000 or frames@25."
    )


def unit_in(text: str) -> Unit | None:
    """`ms`, `samples@48000`, or a rate as editors write it: `48000 Hz`, `25 fps`."""
    text = text[:80].strip().lower()
    if seconds := UNITS.get(text) or _SMALL.get(text):
        return Unit(seconds)
    if match := _KIND_FIRST.fullmatch(text):
        kind, written = match.groups()
    elif match := _RATE_FIRST.search(text):
        written, kind = match.groups()
    else:
        return None
    rate = float(written.replace(",", ".")) * (1000 if kind == "khz" else 1)
    is_frame = kind in ("frame", "fps")
    if is_frame and abs(rate - round(rate) / 1.001) < 0.005 and not rate.is_integer():
        rate = round(rate) / 1.001  # 29.97 and 23.976 are short for these.
    return Unit(1 / rate, is_frame) if rate >= 1 else None
