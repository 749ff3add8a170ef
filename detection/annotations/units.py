"""What the bare numbers of a table count. Those that cannot be seconds are refused."""

import operator
import re
from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import nan
from statistics import median

import numpy as np

from detection.annotations import times
from detection.annotations.rows import MAYBE_THOUSANDS, Annotations, Collector, Row, quoted
from detection.annotations.times import MILLISECONDS, SECONDS, Unit, UnitError, parse_time
from detection.annotations.vocabulary import usual_meaning
from detection.core.events import APPLAUSE, LAUGHTER, TOKEN

_DAY = 24 * 3600
# Typical lengths, in seconds, that no real table reaches.
_TOO_LONG = {LAUGHTER: 40.0, TOKEN: 20.0, APPLAUSE: 150.0}
_TOO_LONG_A_WORD = 8.0
# For whole numbers. Speech, music and chapters can last minutes; other sounds seldom do.
_TOO_LONG_TO_LAST = 1000.0
_TOO_LONG_TO_OCCUR = 200.0
# For times with decimals. A log of several days has short rows; milliseconds make them long.
_TOO_LONG_PAST_A_DAY = 100.0
_TOO_MANY_RECORDINGS_LONG = 10
_TOO_SHORT = 0.1
_TYPICALLY_TOO_SHORT = 0.05
_SET_ASIDE = "The times have decimals, so they are read as seconds and not in the stated unit."
_FRACTIONAL = re.compile(r"\d*[.,]0*[1-9]\d*")


class TableCollector(Collector):
    """`asked` is the unit that a person stated, and `duration` the audio's length if known.

    A unit that the file states wins over `asked`.
    """

    def __init__(self, asked: Unit | None, duration: float | None) -> None:
        super().__init__()
        self.asked, self.duration = asked, duration
        self._used_asked = self._assumed_seconds = False
        self._all_whole = True
        self._seconds_a_word = array("d")

    def check_unit(self, starts: list[str], others: list[str], *, are_durations: bool) -> None:
        """Sets the stated unit aside for a table whose decimals show that it is in seconds.

        One unit is stated for a whole folder, or for both sides of a comparison.
        """
        texts = list(filter(_FRACTIONAL.fullmatch, starts + others))
        if not texts or self.asked is None or self.asked == SECONDS:
            return
        if self.asked != MILLISECONDS and all(map(MAYBE_THOUSANDS.fullmatch, texts)):
            return
        firsts, seconds = ([parse_time(text) or 0.0 for text in each] for each in (starts, others))
        typical = median(seconds if are_durations else map(operator.sub, seconds, firsts))
        if self.asked.is_frame or 0 < typical * self.asked.seconds < _TYPICALLY_TOO_SHORT:
            self.asked = None
            self.warnings.append(_SET_ASIDE)

    def time_in_unit(self, position: int, role: str, text: str, own: Unit | None) -> float:
        """As `time`, for a column that may have its `own` unit."""
        if len(text) > 9 and times.is_timecode(text):
            return self._timecode(position, text, own)
        if own and own.is_known:
            return self.time(position, role, text, own.seconds)
        # "1:23" and "83 s" carry their unit.
        is_bare = ":" not in text and text[-1:].isdigit()
        if is_bare and self.asked:
            self._used_asked = True
            return self.time(position, role, text, self.asked.seconds)
        if is_bare and own:
            raise UnitError("The times count samples or frames. State the unit with its rate.")
        seconds = self.time(position, role, text)
        if is_bare:
            self._assumed_seconds = True
            # Counts can be written 1500.0, but only seconds are given more decimals.
            self._all_whole = self._all_whole and seconds.is_integer() and ".00" not in text
        return seconds

    def _timecode(self, position: int, text: str, own: Unit | None) -> float:
        unit = own if own and own.is_frame else self.asked
        if not (unit and unit.is_frame):
            raise UnitError(
                f"{self.place} {position}: {quoted(text)} is a frame timecode, and the file"
                " does not give the frame rate. State the unit, such as frames@25."
            )
        self._used_asked |= unit is self.asked
        if (seconds := times.parse_timecode(text, 1 / unit.seconds)) is None:
            self.problem(position, f"{quoted(text)} has more frames than a second holds")
        return nan if seconds is None else seconds

    def note_words(self, seconds: float, text: str) -> None:
        """How long words take tells their unit. Scripts without spaces count by characters."""
        self._seconds_a_word.append(seconds / max(len(text.split()), len(text) / 4))

    def finish(self) -> Annotations:
        annotations = super().finish()
        rows, warnings = self.rows, annotations.warnings
        if self._used_asked and self.asked != SECONDS:
            longest = self._lengths().max(initial=0.0)
            if 0 < longest < _TOO_SHORT:
                raise UnitError(
                    f"In the stated unit no row lasts over {longest * 1000:.3g} ms."
                    " State the unit s if the times are seconds."
                )
        if self._assumed_seconds and rows and (doubt := self._doubt()):
            raise UnitError(
                f"The times do not look like seconds: {doubt}. State their unit: ms, samples@48000,"
                " frames@25, or s if they are seconds."
            )
        if self.asked and rows and not self._used_asked:
            warnings += ("The file gives its own unit of time, so the stated one is not used.",)
        takes_unit = self._assumed_seconds or self._used_asked
        return replace(annotations, warnings=warnings, takes_unit=takes_unit)

    def _lengths(self) -> np.ndarray:
        return np.asarray(self.rows.ends) - np.asarray(self.rows.starts)

    def _doubt(self) -> str:
        """Why the times cannot be seconds; empty if they can."""
        last = max(self.rows.ends)
        if self.duration and last <= self.duration + 1:
            return ""
        if last > _DAY and (self._all_whole or np.median(self._lengths()) > _TOO_LONG_PAST_A_DAY):
            return f"they reach {last:.0f}, which is over 24 hours"
        if self._seconds_a_word and np.median(self._seconds_a_word) > _TOO_LONG_A_WORD:
            return f"a word would take {np.median(self._seconds_a_word):.0f} s"
        if doubt := _overlong_reactions(self.rows, 1 if self._all_whole else 10):
            return doubt
        if not self._all_whole:
            return ""
        if self.duration and last > _TOO_MANY_RECORDINGS_LONG * self.duration:
            return f"they reach {last:.0f}, in a recording of {self.duration:.0f} s"
        return _overlong_rows(self.rows)


def _labels(row: Row) -> tuple[str, ...]:
    meaning = usual_meaning(row.tier or row.label)
    return meaning.labels if meaning else ()


def _overlong_reactions(rows: Sequence[Row], leeway: float) -> str:
    sample = rows[:: 1 + len(rows) // 2000]
    for label, limit in _TOO_LONG.items():
        lengths = [row.span.duration for row in sample if _labels(row) == (label,)]
        if lengths and median(lengths) > limit * leeway:
            return f"{label.replace('_', ' ')} would last {median(lengths):.0f} s at a time"
    return ""


def _overlong_rows(rows: Sequence[Row]) -> str:
    spans = sorted({row.span for row in rows[:2000]})
    if len(spans) == 1 and spans[0].start == 0 and _labels(rows[0]):
        return ""  # One label for a whole recording.
    lengths = [span.duration for span in spans if span.duration]
    are_chapters = len(spans) > 1 and all(a.end == b.start for a, b in pairwise(spans))
    lasts = are_chapters or not lengths or all(map(_labels, rows[:2000]))
    typical = median(lengths or [b.start - a.start for a, b in pairwise(spans)] or [0.0])
    if typical >= (_TOO_LONG_TO_LAST if lasts else _TOO_LONG_TO_OCCUR):
        return f"they are whole numbers, and a typical row would take {typical / 60:.0f} minutes"
    return ""
