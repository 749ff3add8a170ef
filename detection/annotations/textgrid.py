"""Praat TextGrids, long or short.

As in Praat, only numbers and quoted texts count, so the long form's names are mere comments.
praatio needs one exact layout, misreads exponents, and stops without a word at damage.
"""

import re
from collections.abc import Iterator
from itertools import islice

from detection.annotations.rows import Collector, Row, quoted
from detection.annotations.tiers import Tier
from detection.core.errors import AnnotationError

_HEADER = re.compile(r'\s*File type ?= ?"ooTextFile.*\s+.*"TextGrid"')
_VALUE = re.compile(r'"((?:[^"]++|"")*+)"(?!\S)|(?<![^\s=])(-?[\d.]\S*)|(")')
# The number of values in an entry, for each class of tier.
_WIDTHS = {"IntervalTier": 3, "TextTier": 2}


def recognises(text: str) -> bool:
    return bool(_HEADER.match(text[:1000]))


def read(text: str, collector: Collector) -> None:
    collector.format = "Praat TextGrid"
    # After the file's type, class, start, end and number of tiers.
    values = islice(_values(text), 5, None)
    for kind in values:
        try:
            name, _, _, size = islice(values, 4)
            count = _WIDTHS[kind] * int(size)
            fields = list(islice(values, count))
        except (KeyError, ValueError) as error:
            cause = "a tier's heading is incomplete, or its number of entries is wrong"
            raise AnnotationError(f"This TextGrid is damaged: {cause}.") from error
        if len(fields) < count:
            raise AnnotationError(f"This TextGrid is cut short, in the tier {quoted(name)}.")
        if kind == "IntervalTier":
            collector.place, tier = f"Tier {quoted(name)}, interval", Tier(name, fields[2::3])
            intervals = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
            for number, (start, end, label) in enumerate(intervals, 1):
                # Praat fills the time between intervals with empty ones.
                if label:
                    tier.add(collector, Row(collector.span(number, start, end), label, line=number))
        elif fields:
            collector.warnings.append(f"The tier {quoted(name)} holds points and is left out.")


def _values(text: str) -> Iterator[str]:
    for match in _VALUE.finditer(text):
        if match[3]:
            line = text.count("\n", 0, match.start()) + 1
            raise AnnotationError(f"Line {line}: a text of this TextGrid is not properly closed.")
        yield match[2] or match[1].replace('""', '"').strip()
