"""What an annotation file says, before its labels are given a meaning."""

import re
from dataclasses import dataclass, replace

from detection.core.events import SPEECH, Event, Span, merge_spans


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


@dataclass(frozen=True)
class Annotations:
    """Rows in the file's order.

    `recordings` holds every recording that the file names, also those without a row; it is empty
    if the file names none. `approximate` is set where a format only says roughly when.
    `unannotated` marks the time that the file says nobody annotated, which is not to be scored.
    `takes_unit` is set where the times are bare numbers, whose unit a person can state.
    """

    format: str
    rows: tuple[Row, ...]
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


# A speaker and a gender inside one name, for formats that have no field for them.

_VOICE = re.compile(r"speech(?:: (.{1,200}?))?(?: \((male|female)\))?")


def join_voice(event: Event) -> str:
    """`speech: Ana (female)` for speech, and the plain label for anything else."""
    if event.label != SPEECH:
        return event.label
    speaker = f": {event.speaker}" if event.speaker else ""
    return f"{SPEECH}{speaker} ({event.gender})" if event.gender else f"{SPEECH}{speaker}"


def split_voice(name: str) -> tuple[str, str, str]:
    """The label, speaker and gender of a name that `join_voice` may have made."""
    match = _VOICE.fullmatch(name)
    return (SPEECH, match[1] or "", match[2] or "") if match else (name, "", "")
