"""What `analyze` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detection.core.evidence import Evidence
from detection.core.transcript import Transcript
from detection.exports.rows import Row, event_row, hot_spot_row, word_row
from detection.pipeline import Findings

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`events`, `hot_spots` and `words` are lists of flat dictionaries, ready for a DataFrame."""

    path: Path
    evidence: Evidence
    transcript: Transcript
    findings: Findings
    warnings: tuple[str, ...] = ()

    @property
    def duration(self) -> float:
        return round(self.evidence.duration, 3)

    @property
    def language(self) -> str:
        return self.transcript.language

    @cached_property
    def events(self) -> list[Row]:
        return [event_row(event) for event in self.findings.events]

    @cached_property
    def hot_spots(self) -> list[Row]:
        return [hot_spot_row(spot) for spot in self.findings.hot_spots]

    @cached_property
    def words(self) -> list[Row]:
        return [word_row(word) for word in self.transcript.words]

    def to_dict(self) -> Row:
        """What `aedweb analyze --format json` writes."""
        return {
            "duration": self.duration,
            "warnings": list(self.warnings),
            "events": self.events,
            "hot_spots": self.hot_spots,
        }

    def timeline(self) -> "Figure":
        """A Plotly figure with a lane for each label and speaker, and one for the hot spots."""
        from detection.exports.figure import timeline

        findings = self.findings
        return timeline(self.path.name, self.duration, findings.events, findings.hot_spots)

    def __repr__(self) -> str:
        return (
            f"<Result of {self.path.name}: {self.duration:g} s, {len(self.events)} events, "
            f"{len(self.hot_spots)} hot spots, {len(self.words)} words>"
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """A notebook shows the timeline."""
        return {"text/plain": repr(self), **self.timeline()._repr_mimebundle_(**options)}
