"""Praat TextGrids, long or short, through praatio."""

import re
from typing import Any

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from detection.annotations.rows import Collector, quoted
from detection.annotations.tiers import Interval, Tier
from detection.core.errors import AnnotationError

_HEADER = re.compile(r'\s*File type ?= ?"ooTextFile.*\s+.*"TextGrid".*\s+')
_DECLARED_SIZE = re.compile(
    r'"(?:IntervalTier|TextTier)"\s+(?:name ?= ?)?"(?:[^"]|"")*+"'
    r"(?:[^\d]{1,40}+[\d.e+-]++){2}[^\d]{1,60}+(\d{1,9})"
)
_TIME = re.compile(r"^([ \t]*+(?:xmin|xmax|number) ?= ?)(-[\d.]++\S*|[\d.]++e\S+)", re.MULTILINE)
_SOUND_LINES = re.compile(r'(?:[^"\n]*+(?:"(?:[^"]|""){0,20000}+"[ \t]*+)?\n)*+')


def recognises(text: str) -> bool:
    return bool(_HEADER.match(text[:1000]))


def read(text: str, collector: Collector) -> None:
    collector.format = "Praat TextGrid"
    for tier in _parse(text):
        name, entries = tier["name"], tier["entries"]
        if tier["class"] == "IntervalTier":
            collector.place = f"Tier {quoted(name)}, interval"
            kind = Tier(name, [label for _, _, label in entries])
            for number, (start, end, label) in enumerate(entries, 1):
                # Praat fills the time between intervals with empty ones.
                if label.strip():
                    kind.add(collector, Interval(number, collector.span(number, start, end), label))
        elif entries:
            collector.warnings.append(f"The tier {quoted(name)} holds points and is left out.")


def _parse(text: str) -> list[dict[str, Any]]:
    try:
        tiers = parseTextgridStr(_prepare(text), includeEmptyIntervals=True)["tiers"]
    except (PraatioException, IndexError, ValueError) as error:
        raise AnnotationError("This TextGrid is damaged: a field is missing.") from error
    # praatio stops without a word where a file is cut short or an entry is damaged.
    declared = [int(size) for size in _DECLARED_SIZE.findall(text)]
    if len(declared) != len(tiers):
        raise AnnotationError("This TextGrid is damaged: a tier's heading is incomplete.")
    for tier, size in zip(tiers, declared, strict=True):
        if len(tier["entries"]) != size:
            raise AnnotationError(
                f"This TextGrid is damaged or cut short: the tier {quoted(tier['name'])} declares"
                f" {size} entries and holds {len(tier['entries'])}."
            )
    return tiers


def _prepare(text: str) -> str:
    """praatio needs its exact line layout, and misreads signs and exponents in the long form."""
    text = text.rstrip() + "\n"
    # An open quote would make it swallow entries, and take quadratic time.
    if (sound := _SOUND_LINES.match(text)) and sound.end() < len(text):
        line = text.count("\n", 0, sound.end()) + 1
        raise AnnotationError(f"Line {line}: a text of this TextGrid is not properly closed.")
    body = re.sub(r"\n(?:[ \t]*+\n)+", "\n", _HEADER.sub("", text, count=1))
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + _TIME.sub(_plain_time, body)


def _plain_time(match: re.Match[str]) -> str:
    seconds = float(match[2])
    if seconds < 0:
        raise AnnotationError(f"This TextGrid has a negative time, {quoted(match[2])}.")
    return f"{match[1]}{abs(seconds):.12f}"
