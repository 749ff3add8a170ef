"""When a recording was broadcast, as tags, paths and people say. None is better than a wrong one.

An air time is ISO 8601 text by the broadcaster's clock, cut to its precision: "1959", "2024-03",
"2024-03-04" or "2024-03-04T13:00:00". So it sorts and groups as text.
"""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from pathlib import PurePath

from django import template
from django.db.models import Q
from django.utils.timezone import make_naive

from aedweb.common.forms import broadcast_day

YEAR, MONTH, DAY = 4, 7, 10
# FFmpeg gives ID3's and BWF's dates as "date". A whole "creation_time" is when a file was encoded.
DATE_TAGS = ("date", "origination_date", "tdrl", "releasedate", "date_recorded", "date_released")
YEAR_TAGS = ("year", "tyer")
# What recorders write while their clock is not set.
UNSET = ("1900-01-01", "1904-01-01", "1970-01-01", "1980-01-01")

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {x: n for n, name in enumerate(_MONTHS.split(), 1) for x in (name, name[:3])}
_NUMBERS["sept"] = 9
_Y, _M, _D = r"(?P<y>\d{4})", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)"
_NAMED = rf"(?<![a-z])(?P<m>{'|'.join(_NUMBERS)})(?![a-z])"
_NTH, _GAP, _APART = rf"{_D}(?:st|nd|rd|th)?(?: of)?", r"[-_., ]{0,2}", r"[-_., ]{1,2}"
_SIGN, _SAME = r"(?P<sign>[-_.: ])", "(?P=sign)"
# Neither the start of a word nor a quantity.
_END = r"(?![a-z\d]|[-_ ](?:min(?:ute)?s?|sec(?:ond)?s?|k|kb[a-z]*|k?hz)(?![a-z]))"
# Likeliest first, so that the numbers around "2024-01-08" are not read as another date.
_FORMS = [
    [rf"{_Y}{_SIGN}(?P<m>\d\d){_SAME}(?P<d>\d\d)", rf"{_Y}(?P<m>\d\d)(?P<d>\d\d)"],
    [rf"{_Y}(?P<sign>[-.]){_M}{_SAME}{_D}", rf"{_Y}年{_M}月{_D}"],
    [rf"{_NTH}{_GAP}{_NAMED}{_GAP}{_Y}", rf"{_NAMED}{_GAP}{_NTH}{_APART}{_Y}"],
    [rf"{a}(?P<sign>[-_.]){b}{_SAME}{_Y}" for a, b in ((_D, _M), (_M, _D))],
    [rf"{_Y}(?P<sign>[-_. ]?){_NAMED}{_SAME}{_D}{_END}"],
    [rf"{_NAMED}{_GAP}{_Y}{_END}", rf"{_Y}{_GAP}{_NAMED}", rf"{_Y}年{_M}月"],
    [rf"(?<![a-z]){_Y}[-_.](?P<m>\d\d)(?![-_.]\d){_END}"],
    [rf"(?<![a-z])(?<!\d[-_.]\d\d[-_.]){_Y}年?(?![-_.]\d\d?[-_.]\d){_END}"],
]
# In a name, these may be a year and a track.
_ONLY_TYPED = [rf"{_M}[-. ]{_Y}", rf"{_Y}[-. ]{_M}"]
_WHOLE = r"(?<!\d){}(?=(?:(?:[01]\d|2[0-3])(?:[0-5]\d){{1,2}})?(?!\d))"
# The hour, its minutes and seconds or a word that makes it one, "pm", and a zone.
_CLOCK = r"""(?>(?P<H>2[0-3]|[01]?\d)
    (?: (?P<mark>[-_.:h時\ ]?) (?P<M>[0-5]\d) (?:(?:(?P=mark)|[m分]) (?P<S>[0-5]\d) (?:\.\d+|s)?)?
      | (?=[_\ ]?(?:[ap]\.?m|h|uhr|時)) ) (?!\d) [時分秒]?
    (?: [_\ ]? (?:(?P<half>[ap])\.?m|hrs|h|uhr) (?![a-z]) )?
    (?: \ ? (?:(?P<utc>z|utc|gmt)(?![+-]\d)|utc|[a-z]{1,3}t) (?![a-z]) )? (?:\ ?[+-]\d[\d:]*)? )"""
# What follows a day in a name is its time only if it is no running number, year or length.
_TIME = rf"""(?: (?:t|[-_.,@/日\ ]{{0,3}}(?:at[-_\ ])?) (?=
        (?:\d\d|[5-9])[:h]\d\d(?!m) | (?:0[5-9]|1\d)h\d\dm | (?:1[3-9]|2\d)h | \d\d?時
      | [\d.:-]{{1,8}}[_\ ]?[ap]\.?m(?![a-z]) | \d\d(?P<same>[-_.\ ]?)\d\d(?P=same)\d\d
      | (?!00|19\d|20\d) (?:\d\d[-_.]\d[05] | \d{{3}}[05](?!\d|[-_\ ]+[a-z]))
      | \d\d[-_.]?[03]0(?!\d) )
    | (?:[-_/\ ][a-z][a-z\d]*){{1,3}} (?<![-_]of) (?:[-_/]|\ (?=\d+[hap]))  # a station's name
      (?=(?:\d\d[-_.h]?[03]0(?:[-_.]?\d\d)?|\d\d?[ap]m)\.\w+$)
    | [-_/]?(?=(?!00)\d{{4}}(?!\d|[-_\ ]+[a-z])) | t?(?=\d{{4}}) ) {_CLOCK} {_END}"""
_NUMBERED = re.compile(
    r"(?:(?<![a-z])(?:eps?|[eé]pisod[eio]+|folge|e|no|nr|number|part|pt|track|take|tape|reel|disc"
    r"|side|vol|chapter|season|series|issue|lesson|lecture|id|img|mvi|dsc|top|op|zoom|tascam)|#)"
    r"[-_.# ]{0,2}\d{1,4}(?!\d|st|nd|rd|th|年|[-_. ]\d\d?[-_. ]\d)"
)
_HASH = re.compile(r"(?=\d*[a-f])[0-9a-f]{8}(?:-?[0-9a-f]{4}){3,}")
_WEEKDAY = r"(?<![a-z])(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?(?![a-z])"
_FOLDERS = re.compile(rf"(?<![^/])\d{{4}}(?:[-/](?:\d\d?|{_NAMED})){{1,2}}(?=/)")

register = template.Library()


def day_of(aired: str | None) -> date | None:
    return date.fromisoformat(aired[:DAY]) if aired and len(aired) >= DAY else None


@register.filter
def spelled_out(aired: str | None) -> str:
    """Such as "Mar 2024" or "4 Mar 2024, 13:00"."""
    if not aired or len(aired) == YEAR:
        return aired or ""
    day = day_of(aired)
    month = f"{date.fromisoformat(aired[:MONTH] + '-01'):%b %Y}"
    clock = f", {datetime.fromisoformat(aired):%H:%M}" if len(aired) > DAY else ""
    return f"{day.day} {month}{clock}" if day else month


def within(since: date | None, until: date | None) -> Q:
    """A year or a month lies within the days only if all of it does."""
    # A year starts on its 1 January, and a month on its first day.
    chosen = Q(aired__gte=re.sub("(-01)+$", "", str(since))) if since else Q()
    if until:
        after = min(until, date.max - timedelta(days=1)) + timedelta(days=1)
        unfinished = [str(after)[:YEAR], str(after)[:MONTH]]
        chosen &= Q(aired__lt=str(after)) & ~Q(aired__in=unfinished)
    return chosen


def date_of(tags: Mapping[str, str], path: PurePath, known: str | None = None) -> str | None:
    """The tags decide, then the name, then the nearest folder, but any day beats a month or year.

    What is chosen, or `known` already, is made as precise as those that agree with it can.
    """
    parts = _FOLDERS.sub(lambda x: x[0].replace("/", "-"), _folded(path.as_posix())).split("/")
    named = [_dates_in(part) for part in reversed(parts)]
    # Any of a path's years may be a title's or a backup's.
    years = {x for each in named for x in each if len(x) == YEAR}
    tagged = [said for name in DATE_TAGS + YEAR_TAGS if len(said := _in_tag(tags, name)) == 1]
    found = [*tagged, *filter(None, [*(each - years for each in named), years])]
    first = {known} if known else max(found, key=lambda x: len(min(x)[:DAY]), default=set())
    if len(first) != 1:
        return None
    # A file in a day's folder, or in a station's within that, may be named by its time.
    found += [_dates_in("/".join(parts[-depth:])) for depth in (2, 3)]
    sure = (min(each) for each in (first, *found) if len(each) == 1)
    return max((x for x in sure if x.startswith(min(first))), key=len)


def typed_air_time(typed: str) -> str | None:
    """Raises `ValueError` unless all of the text is one air time, or empty."""
    text, found = " ".join(_folded(typed).replace("/", "-").split()), set()
    for form in (x for group in (*_FORMS, _ONLY_TYPED) for x in group):
        if match := re.search(_WHOLE.format(form), text):
            rest = text.replace(match[0], "", 1)
            clock = re.fullmatch(rf"(?:[-_.,@t日\ ]|at)*(?:{_CLOCK})?(?:[.,\ ]|on)*", rest, re.X)
            if clock and ("d" in match.groupdict() or not clock["H"]):
                found |= _read(match, clock)
    if len(found) > 1:
        readings = " or ".join(map(spelled_out, sorted(found)))
        raise ValueError(f"“{typed}” may be {readings}. Write the month's name.")
    if typed.strip() and not found:
        examples = "1959, March 2024 or 4 March 2024 13:00, with the year in four digits"
        raise ValueError(f"“{typed}” is no date that can be read. Write it like {examples}.")
    return min(found, default=None)


def _folded(text: str) -> str:
    return re.sub(_WEEKDAY, "", unicodedata.normalize("NFKC", text).lower())


def _in_tag(tags: Mapping[str, str], name: str) -> set[str]:
    """BWF keeps the time apart. Programs write midnight where they have none."""
    clock = tags.get("origination_time") or tags.get("creation_time", "")
    text = _folded(f"{tags.get(name, '')} {clock if len(clock) <= 8 else ''}").replace("/", "-")
    text = re.sub(r"[t ]00\W00(?!\W(?!00)\d).*", "", text)
    return {x for x in _dates_in(text) if not x.startswith(UNSET)}


def _dates_in(text: str) -> set[str]:
    """Every reading: "01-02-2024" has two. Of a day that is named twice, the earlier counts."""
    text, found = _NUMBERED.sub("|", _HASH.sub("|", text)), set[str]()
    for group in _FORMS:
        for match in (x for form in group for x in re.finditer(_WHOLE.format(form), text)):
            with suppress(ValueError):
                found |= _read(match, re.match(_TIME, text[match.end() :], re.X))
        if found:
            break
    return {min(x for x in found if x[:DAY] == each[:DAY]) for each in found}


def _read(match: re.Match[str], clock: re.Match[str] | None) -> set[str]:
    """Empty if the calendar has no such day. One that nobody can have meant raises `ValueError`."""
    parts = match.groupdict()
    month = _NUMBERS.get(parts.get("m", "")) or int(parts.get("m", 1))
    try:
        day = date(int(parts["y"]), month, int(parts.get("d", 1)))
    except ValueError:
        return set()
    aired = str(broadcast_day(day))[: DAY if "d" in parts else MONTH if "m" in parts else YEAR]
    # Recorders name a file by its day again, as in "150118".
    if len(aired) < DAY or not (clock and clock["H"]) or clock[0].startswith(f"/{day:%y%m%d}"):
        return {aired}
    hour, minute, second = (int(clock[part] or 0) for part in "HMS")
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    moment = datetime.combine(day, time(hour, minute, second))
    # UTC is no broadcaster's clock, and the site's own is the likeliest.
    return {(make_naive(moment.replace(tzinfo=UTC)) if clock["utc"] else moment).isoformat()}
