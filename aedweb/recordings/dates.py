"""A recording's broadcast date, from its tags or its path. No date is better than a wrong one."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import PurePath

from aedweb.common.forms import broadcast_day

# FFmpeg gives ID3's and BWF's dates as "date". Its "creation_time" is when a file was encoded.
DATE_TAGS = ("date", "origination_date", "tdrl", "releasedate", "date_recorded", "date_released")
# What recorders write while their clock is not set.
UNSET = {date(1900, 1, 1), date(1904, 1, 1), date(1970, 1, 1), date(1980, 1, 1)}

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for spelling in (name, name[:3])
}
_Y, _M, _D = r"(?P<y>\d{4})", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)"
_NAMED = rf"(?<![a-z])(?P<m>{'|'.join(_NUMBERS)})"
_NTH, _GAP = rf"{_D}(?:st|nd|rd|th)?", r"[-_., ]{0,2}"
_SIGN, _SAME = r"(?P<sign>[-_.: ])", "(?P=sign)"
_TIME = r"(?:(?:[01]\d|2[0-3])(?:[0-5]\d){1,2})?"
# Likeliest first, so that the numbers around "2024-01-08" are not read as another date.
_FORMS = [
    [rf"{_Y}{_SIGN}(?P<m>\d\d){_SAME}(?P<d>\d\d)", rf"{_Y}(?P<m>\d\d)(?P<d>\d\d){_TIME}"],
    [rf"{_Y}(?P<sign>[-.]){_M}{_SAME}{_D}", rf"{_Y}年{_M}月{_D}"],
    [rf"{_NTH}{_GAP}{_NAMED}{_GAP}{_Y}", rf"{_NAMED}{_GAP}{_NTH}[-_., ]{{1,2}}{_Y}"],
    [rf"{a}(?P<sign>[-_.]){b}{_SAME}{_Y}" for a, b in ((_D, _M), (_M, _D))],
]
_PATTERNS = [[re.compile(rf"(?<!\d){form}(?!\d)") for form in group] for group in _FORMS]
_HASH = re.compile(r"(?=\d*[a-f])[0-9a-f]{8}(?:-?[0-9a-f]{4}){3,}")
_DAY_FOLDERS = re.compile(r"(?<![^/])(\d{4})[-/](\d\d)/(\d\d)(?=/)")


def date_of(tags: Mapping[str, str], path: PurePath) -> str | None:
    """The tags decide, then the name, then the nearest folder that holds a date."""
    parts = _DAY_FOLDERS.sub(r"\1-\2-\3", path.as_posix()).split("/")
    tagged = (_dates_in(tags.get(name, "").replace("/", "-")) - UNSET for name in DATE_TAGS)
    for found in (*(x for x in tagged if len(x) == 1), *map(_dates_in, reversed(parts))):
        if found:
            return str(found.pop()) if len(found) == 1 else None
    return None


def _dates_in(text: str) -> set[date]:
    """Every reading: "01-02-2024" has two."""
    text = _HASH.sub("", unicodedata.normalize("NFKC", text).lower())
    readings = ({day for pattern in group for day in _read(pattern, text)} for group in _PATTERNS)
    return next(filter(None, readings), set())


def _read(pattern: re.Pattern[str], text: str) -> Iterator[date]:
    for match in pattern.finditer(text):
        with suppress(ValueError):
            month = _NUMBERS.get(match["m"]) or int(match["m"])
            yield broadcast_day(date(int(match["y"]), month, int(match["d"])))
