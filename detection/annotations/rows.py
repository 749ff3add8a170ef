"""The rows of an annotation file, before their labels get a meaning, and the checks on each."""

import json
import re
import sys
import unicodedata
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from math import nan
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from detection.annotations.times import parse_time
from detection.annotations.vocabulary import fold
from detection.core.errors import AnnotationError
from detection.core.events import Span, merge_spans

Item = TypeVar("Item")
Kind = tuple[str, ...]
UNLABELLED = "unlabelled"
MAX_ROWS = 1_500_000
# Each different label, speaker or recording takes as much memory as a dozen rows.
MAX_KINDS = 250_000
_MAX_PROBLEMS = 5
# Dragging a region to the very start can leave it a hair below zero.
_SLACK = 0.01
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u200b\ufeff]")
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class Kinds:
    """The different combinations of texts, such as a label and a speaker, each with a number."""

    def __init__(self) -> None:
        self.listed: list[Kind] = []
        self._numbers: dict[Kind, int] = {}

    def number(self, kind: Kind) -> int:
        if (number := self._numbers.setdefault(kind, len(self.listed))) == len(self.listed):
            self.listed.append(kind)
        return number


class Packed(Sequence[Item]):
    """Rows or events as arrays, which take a tenth of the memory of their objects.

    `make` builds an item from its span, score, kind and line, each time that it is asked for.
    """

    __slots__ = ("ends", "kinds", "lines", "make", "numbers", "scores", "starts")

    def __init__(
        self, make: Callable[[Span, float, Kind, int], Item], kinds: Kinds | None = None
    ) -> None:
        self.make, self.kinds = make, kinds or Kinds()
        self.starts, self.ends, self.scores = array("d"), array("d"), array("d")
        self.numbers, self.lines = array("I"), array("I")

    def add(self, span: Span, score: float, kind: Kind, line: int = 0) -> None:
        self.starts.append(span.start)
        self.ends.append(span.end)
        self.scores.append(score)
        self.numbers.append(self.kinds.number(kind))
        self.lines.append(line)

    def take(self, places: np.ndarray) -> None:
        """Keeps only the items at these places, in this order."""
        for column in (self.starts, self.ends, self.scores, self.numbers, self.lines):
            np.asarray(column)[: len(places)] = np.asarray(column)[places]
            del column[len(places) :]

    def plain(self) -> Iterator[tuple[float, float, float, Kind]]:
        """Several times quicker than building the items."""
        kinds = map(self.kinds.listed.__getitem__, self.numbers)
        return zip(self.starts, self.ends, self.scores, kinds, strict=True)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Item]:
        kinds = map(self.kinds.listed.__getitem__, self.numbers)
        return map(self.make, map(Span, self.starts, self.ends), self.scores, kinds, self.lines)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        span, kind = Span(self.starts[place], self.ends[place]), self.numbers[place]
        return self.make(span, self.scores[place], self.kinds.listed[kind], self.lines[place])


class UnknownFormat(AnnotationError):
    """The file is in no format of annotations, as opposed to being a faulty one."""


class OtherJson(UnknownFormat):
    """Sound JSON about something else."""


@dataclass(frozen=True, slots=True)
class Row:
    """`label` is as written; where a file only names who speaks, it equals `speaker`.

    `tier` is set where the tier says what the row is, and the label is only its words or a mark.
    `line` is 0 in formats that have no lines to point at.
    """

    span: Span
    label: str
    speaker: str = ""
    gender: str = ""
    recording: str = ""
    score: float = 1.0
    tier: str = ""
    line: int = 0

    @property
    def key(self) -> str:
        """The name under which a mapping gives this row its meaning."""
        return f"{self.tier} (tier)" if self.tier else self.label


_STORED_FIELDS = attrgetter("span.start", "span.end", *(field.name for field in fields(Row)[1:]))


def _make_row(span: Span, score: float, kind: Kind, line: int) -> Row:
    label, speaker, gender, recording, tier = kind
    return Row(span, label, speaker, gender, recording, score, tier, line)


@dataclass(frozen=True)
class Annotations:
    """Rows in the file's order.

    `recordings` holds every recording that the file names, also those without a row; it is empty
    if the file names none. `approximate` is set where a format only says roughly when.
    `unannotated` marks the time that the file says nobody annotated, which is not to be scored.
    `takes_unit` is set where the times are bare numbers, whose unit a person can state.
    """

    format: str
    rows: Sequence[Row]
    recordings: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    approximate: bool = False
    unannotated: tuple[Row, ...] = ()
    takes_unit: bool = False

    def of_recording(self, name: str) -> "Annotations":
        rows = tuple(row for row in self.rows if row.recording == name)
        unannotated = tuple(row for row in self.unannotated if row.recording == name)
        return replace(self, rows=rows, recordings=(name,), unannotated=unannotated)

    @property
    def unannotated_spans(self) -> list[Span]:
        return merge_spans(row.span for row in self.unannotated)

    def to_bytes(self) -> bytes:
        """They load several times faster than the file parses."""
        stored = dict(vars(self))
        for name in ("rows", "unannotated"):
            stored[name] = list(zip(*map(_STORED_FIELDS, stored[name]), strict=True)) or [[], []]
        return zlib.compress(json.dumps(stored).encode(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Annotations":
        stored = json.loads(zlib.decompress(data))
        for name in ("rows", "unannotated"):
            starts, ends, *others = stored[name]
            stored[name] = tuple(map(Row, map(Span, starts, ends), *others))
        return cls(**stored | {name: tuple(stored[name]) for name in ("recordings", "warnings")})


def lasting(start: float, duration: float) -> Span:
    return Span(start, round(start + duration, 9))


def lines_of(text: str) -> Iterator[str]:
    """One at a time: a list or a StringIO of a large file takes several times its size."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def tidy(text: str) -> str:
    """Text as it looks: composed, without control characters or spaces around it."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text))
    # Rows repeat a few names, which then take memory once.
    return sys.intern(text.strip())


def quoted(text: str) -> str:
    text = " ".join(tidy(text[:200]).split())
    return f"“{text[:40]}…”" if len(text) > 40 else f"“{text}”"


class Collector:
    """Gathers rows and bad rows; `finish` gives the first or reports the second.

    A reader sets the `format`, and `place`, which is what its positions are called in a message.
    `recording` is given to rows that name none of their own.
    """

    def __init__(self) -> None:
        self.format, self.place, self.recording = "", "Line", ""
        self.approximate = False
        self.rows = Packed(_make_row)
        self.warnings: list[str] = []
        self.problems: list[str] = []
        self._unannotated: list[Row] = []
        self._recordings: dict[str, None] = {}
        self._decimal_marks: set[str] = set()
        self._maybe_thousands: dict[str, tuple[int, str]] = {}

    def problem(self, position: int, cause: str) -> None:
        self.problems.append(f"{self.place} {position}: {cause}.")
        if len(self.problems) > _MAX_PROBLEMS:
            raise AnnotationError("\n".join([*self.problems[:-1], "More rows are bad."]))

    def name_recording(self, name: str) -> str:
        """Notes that the file covers it, and gives its tidied name."""
        if name and (name := tidy(name)):
            self._recordings[name] = None
            if len(self._recordings) > MAX_KINDS:
                raise AnnotationError(f"A file may name {MAX_KINDS:,} recordings. Split it.")
        return name

    def time(self, position: int, role: str, value: object, unit: float = 1.0) -> float:
        """Seconds. A bad time is noted and gives NaN, so that a reader can go on to find more."""
        text = "" if value is None else str(value)
        seconds = parse_time(text, unit)
        if seconds is None:
            found = f"{quoted(text)} is not a time" if text.strip() else "is missing"
            self.problem(position, f"the {role} {found} (write 83.5, 1:23.5 or 0:01:23.500)")
        elif seconds < -_SLACK:
            self.problem(position, f"the {role} {quoted(text)} is negative")
        else:
            self._note_marks(position, text, unit)
            return max(0.0, seconds)
        return nan

    def _note_marks(self, position: int, text: str, unit: float) -> None:
        if unit < 1 and MAYBE_THOUSANDS.fullmatch(text):
            self.problem(position, f"{quoted(text)} is ambiguous in this unit. Leave out the mark")
        if len(self._maybe_thousands) == 1 and "," not in text and self._decimal_marks == {"."}:
            return  # Nothing new, as in nearly every row.
        mark = "," if text.rfind(",") > text.rfind(".") else "." if "." in text else ""
        if mark not in self._maybe_thousands and MAYBE_THOUSANDS.fullmatch(text):
            self._maybe_thousands[mark] = (position, text)
        if mark and ":" not in text:
            self._decimal_marks.add(mark)

    def span(self, position: int, start: object, end: object) -> Span:
        first, last = self.time(position, "start", start), self.time(position, "end", end)
        return self.between(position, first, last)

    def between(self, position: int, start: float, end: float) -> Span:
        if end < start:
            self.problem(position, f"the end ({end:g} s) is before the start ({start:g} s)")
        return Span(start, end)

    def add(
        self,
        position: int,
        span: Span,
        label: str,
        score: float = 1.0,
        recording: str = "",
        speaker: str = "",
        gender: str = "",
        tier: str = "",
    ) -> None:
        recording = self.name_recording(recording or self.recording)
        line = min(max(position, 0), 2**32 - 1) if self.place in ("Line", "Row") else 0
        voice = speaker and tidy(speaker), gender and tidy(gender)
        self.rows.add(span, score, (tidy(label), *voice, recording, tier and tidy(tier)), line)
        if len(self.rows) > MAX_ROWS or len(self.rows.kinds.listed) > MAX_KINDS:
            raise AnnotationError(
                f"A file may have {MAX_ROWS:,} rows, with {MAX_KINDS:,} different combinations of"
                " label, speaker and recording. Split it."
            )

    def add_unannotated(self, span: Span, recording: str = "") -> None:
        recording = self.name_recording(recording or self.recording)
        self._unannotated.append(Row(span, UNLABELLED, recording=recording))

    def finish(self) -> Annotations:
        if not self._recordings:
            self.name_recording(self.recording)
        self._check_decimal_marks()
        if self.problems:
            raise AnnotationError("\n".join(self.problems))
        # Where nothing is labelled, the spans themselves are what was marked.
        rows, kinds = self.rows, self.rows.kinds.listed
        if not any(label for label, *_ in kinds):
            kinds[:] = [(UNLABELLED, *others) for _, *others in kinds]
        is_labelled = np.array([bool(kind[0]) for kind in kinds], bool)[np.asarray(rows.numbers)]
        if left_out := len(rows) - np.count_nonzero(is_labelled):
            rows.take(np.flatnonzero(is_labelled))
            self.warnings.append(f"Rows without a label, left out: {left_out}.")
        if not rows:
            self.warnings.append("The file holds no events.")
        self._warn_of_near_spellings(kinds)
        recordings, warnings = tuple(self._recordings), tuple(dict.fromkeys(self.warnings))
        return Annotations(
            self.format, rows, recordings, warnings, self.approximate, tuple(self._unannotated)
        )

    def _check_decimal_marks(self) -> None:
        """Beside 999.5, the time 1,200 could be twenty minutes or just over a second."""
        if len(self._decimal_marks) > 1 and self._maybe_thousands:
            position, text = self._maybe_thousands.get(",") or self._maybe_thousands["."]
            cause = "is ambiguous, because the file mixes decimal points and decimal commas"
            self.problem(position, f"{quoted(text)} {cause}. Use one, and no thousands marks")

    def _warn_of_near_spellings(self, kinds: list[Kind]) -> None:
        spellings = defaultdict(list)
        for label in dict.fromkeys(label for label, *_, tier in kinds if label and not tier):
            spellings[fold(label) or label].append(quoted(label))
        alike = [" and ".join(each[:3]) for each in spellings.values() if len(each) > 1]
        if alike:
            self.warnings.append(f"Labels that differ only in spelling: {'; '.join(alike[:5])}.")
