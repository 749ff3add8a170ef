"""The part already analysed, kept in the job's scratch folder so that it ends with the job."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aedweb.analyses import summary
from aedweb.analyses.models import Analysis
from aedweb.jobs.models import State
from aedweb.jobs.run import scratch_folder
from detection.core.events import Event, Span

EVENTS_FILE = "partial-events.json"
STRIP_FILE = "partial-strip.json"


@dataclass(frozen=True)
class Partial:
    """The events, without speakers, of the first `seconds`."""

    seconds: float
    events: list[Event]

    def save(self, folder: Path, expected_duration: float | None) -> None:
        rows = [(e.span.start, e.span.end, e.label, e.score, e.gender) for e in self.events]
        _write(folder / EVENTS_FILE, [self.seconds, rows])
        duration = max(self.seconds, expected_duration or 0)
        _write(folder / STRIP_FILE, summary.strip(self.events, duration))


def partial_result(analysis: Analysis) -> Partial | None:
    if not (stored := _read(analysis, EVENTS_FILE)):
        return None
    seconds, rows = stored
    events = [
        Event(Span(start, end), label, score, gender=gender)
        for start, end, label, score, gender in rows
    ]
    return Partial(seconds, events)


def partial_strip(analysis: Analysis) -> list[dict[str, Any]]:
    return _read(analysis, STRIP_FILE) or []


def _write(path: Path, content: Any) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps(content, default=float))
    draft.replace(path)


def _read(analysis: Analysis, filename: str) -> Any:
    if analysis.job.state != State.RUNNING:
        return None
    try:
        return json.loads((scratch_folder(analysis.job) / filename).read_text())
    except FileNotFoundError:
        return None
