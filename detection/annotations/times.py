"""Times and their units, as people and spreadsheets write them."""

import math
import re
import unicodedata
from dataclasses import dataclass

from detection.core.errors import AnnotationError

UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek", "秒"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
}
UNIT_HELP = (
    "what a table's times count, where it does not say: s, ms, samples@RATE (samples@48000)"
    " or frames@RATE (frames@25, also for timecodes)"
)
_SMALL = {"cs": 0.01, "us": 1e-6, "100ns": 1e-7}
_RATE = r"(\d{1,7}(?:[.,]\d{1,4})?)"
_KIND_FIRST = re.compile(rf"(sample|frame)s? ?[@:/ ] ?{_RATE}")
_RATE_FIRST = re.compile(rf"(?<![\d.,]){_RATE} ?(k?hz|fps)\b")
_LATEST = 1e8
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)")
_SPELLED = re.compile(r"(?:(\d{1,4}) ?h ?)?(\d{1,4}) ?m(?:in)? ?(\d\d?(?:[.,]\d+)?) ?s?")
_NUMBER = re.compile(r"(-?[\d.,][\d.,' ]*(?:e[+-]?\d+)?) ?([^\W\d]*)")
_TIMECODE = re.compile(r"(\d\d?)[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d{2,3})")
_GROUPED = re.compile(r"(\d{1,3}(?:([., '])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def parse_time(text: str, unit: float = 1.0) -> float | None:
    """Seconds, or `None` if this is no time. A bare number counts `unit` seconds."""
    seconds: float | None
    try:
        seconds = float(text.replace(",", "."))
        seconds = seconds if unit == 1 else round(seconds * unit, 9)
    except ValueError:
        seconds = _parse_spelling(text, unit) if len(text) < 40 else None
    # The comparison also rules out NaN; Python alone reads "1_2" as twelve.
    return seconds if seconds is not None and abs(seconds) < _LATEST and "_" not in text else None


def _parse_spelling(text: str, unit: float) -> float | None:
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-")
    if clock := _CLOCK.fullmatch(text) or _SPELLED.fullmatch(text):
        hours, minutes, seconds = clock.groups("0")
        return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 9)
    number = _NUMBER.fullmatch(text)
    if not number or (number[2] and number[2] not in UNITS):
        return None
    digits = number[1].strip()
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        if not (grouped := _GROUPED.fullmatch(digits)):
            return None
        value = float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return round(value * UNITS.get(number[2], unit), 9)


def parse_timecode(text: str, rate: float) -> float | None:
    """Seconds for SMPTE's `h:mm:ss:ff`. A semicolon before the frames marks drop-frame counting."""
    if not (code := _TIMECODE.fullmatch(text)) or int(code[5]) >= (nominal := round(rate)):
        return None
    minutes = int(code[1]) * 60 + int(code[2])
    frames = (minutes * 60 + int(code[3])) * nominal + int(code[5])
    if code[4] == ";" and nominal in (30, 60):
        frames -= nominal // 15 * (minutes - minutes // 10)
        rate = nominal / 1.001
    return round(frames / rate, 9)


def is_timecode(text: str) -> bool:
    return bool(_TIMECODE.fullmatch(text))


def rough_time(text: str) -> float | None:
    """For finding a table's times before their unit is known; a timecode loses its frames."""
    seconds = parse_time(text)
    return parse_timecode(text, 1000) if seconds is None else seconds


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
