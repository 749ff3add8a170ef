"""The part already analysed, kept in the job's scratch folder so that it ends with the job."""

import json
from dataclasses import dataclass
from pathlib import Path

from aedweb.analyses.models import Analysis
from aedweb.jobs.models import State
from aedweb.jobs.run import scratch_folder
from detection.events import Event, Span

FILENAME = "partial.json"


@dataclass(frozen=True)
class Partial:
    """The events, without speakers, of the first `seconds`."""

    seconds: float
    events: list[Event]

    def save(self, folder: Path) -> None:
        rows = [(e.span.start, e.span.end, e.label, e.score, e.gender) for e in self.events]
        draft = folder / f"{FILENAME}.new"
        draft.write_text(json.dumps([self.seconds, rows], default=float))
        draft.replace(folder / FILENAME)


def partial_result(analysis: Analysis) -> Partial | None:
    if analysis.job.state != State.RUNNING:
        return None
    try:
        seconds, rows = json.loads((scratch_folder(analysis.job) / FILENAME).read_text())
    except FileNotFoundError:
        return None
    events = [
        Event(Span(start, end), label, score, gender=gender)
        for start, end, label, score, gender in rows
    ]
    return Partial(seconds, events)
