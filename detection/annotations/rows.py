"""What an annotation file says, before its labels are given a meaning."""

from dataclasses import dataclass, replace

from detection.core.events import Span, merge_spans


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
