"""What lists show of a recording without its events: where it stands, its totals and its strip."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from aedweb.analyses.models import Analysis
from aedweb.jobs.models import Job, State
from aedweb.jobs.run import scratch_folder
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import Event, Span, spans_of, subtract_spans, total_seconds
from detection.core.evidence import activity, runs

SPEECH_OVER_MUSIC = "speech_over_music"
STRIP_CELLS = 300
# A new threshold finds scraps of talk that have no words, in a transcript that is whole.
UNTRANSCRIBED_SHARE = 0.02


def event_rows(events: Sequence[Event]) -> list[list[Any]]:
    """For the episode page. Lists instead of objects, which would be three times the size."""
    rows = ((round(x.span.start, 3), round(x.span.end, 3), x) for x in events)
    return [[start, end, x.label, round(x.score, 2), x.speaker, x.gender] for start, end, x in rows]


def save_partial(folder: Path, seconds: float, events: list[Event], duration: float | None) -> None:
    """The events of the first `seconds`. In the job's scratch folder, they end with the job."""
    result = {"seconds": seconds, "events": event_rows(events)}
    parts = {"result": result, "strip": strip(events, max(seconds, duration or 0))}
    for part, content in parts.items():
        (draft := folder / "partial.new").write_text(json.dumps(content, default=float))
        draft.replace(folder / f"partial-{part}")


def load_partial(analysis: Analysis, part: Literal["result", "strip"]) -> Any:
    if analysis.job.state != State.RUNNING:
        return None
    try:
        return json.loads((scratch_folder(analysis.job) / f"partial-{part}").read_text())
    except FileNotFoundError:
        return None


@dataclass(frozen=True)
class Status:
    """`current` is the result on show. `pending` is queued, running, failed or cancelled."""

    current: Analysis | None
    pending: Analysis | None

    @property
    def job(self) -> Job | None:
        analysis = self.pending or self.current
        return analysis.job if analysis else None

    @property
    def state(self) -> str:
        return self.job.state if self.job else State.CANCELLED

    @property
    def words_job(self) -> Job | None:
        return self.current.recording.words_job if self.current else None

    @property
    def transcription(self) -> Job | None:
        """Of the two, the one that says most about where the words stand."""
        jobs = (self.current.recording.transcript_job, self.words_job) if self.current else ()
        return max(filter(None, jobs), key=_urgency, default=None)


def statuses(recordings: Sequence[Recording]) -> dict[int, Status]:
    """By the recordings' ids, in one query."""
    current, pending = {}, {}
    related = "recording__summary", "recording__words_job", "recording__transcript_job"
    analyses = Analysis.objects.filter(recording__in=recordings)
    analyses = analyses.select_related("job", "detector", *related)
    for analysis in sorted(analyses, key=lambda x: (_urgency(x.job), -x.pk)):
        if analysis.is_current:
            current[analysis.recording_id] = analysis
        elif not analysis.finished_at:
            pending[analysis.recording_id] = analysis
    return {x.pk: Status(current.get(x.pk), pending.get(x.pk)) for x in recordings}


def status_of(recording: Recording) -> Status:
    return statuses([recording])[recording.pk]


def _urgency(job: Job) -> tuple[bool, bool]:
    return job.state == State.RUNNING, job.active


def summarise(
    events: Sequence[Event], duration: float, transcribed: Sequence[Span]
) -> dict[str, Any]:
    """The fields of a `Summary`."""
    spans = {label: spans_of(events, label) for label in {event.label for event in events}}
    speech, talk = spans.get(found.SPEECH, []), [x for x in events if x.label == found.SPEECH]
    spans[SPEECH_OVER_MUSIC] = found.intersect_spans(speech, spans.get(found.MUSIC, []))
    totals = {label: _seconds(own) for label, own in spans.items()}
    wordless = _seconds(subtract_spans(speech, transcribed))
    return {
        "transcribed": wordless <= UNTRANSCRIBED_SHARE * totals.get(found.SPEECH, 0),
        "totals": totals,
        "strip": strip(events, duration),
        "speech": totals.get(found.SPEECH, 0),
        "female": _seconds(x.span for x in talk if x.gender == found.FEMALE),
        "male": _seconds(x.span for x in talk if x.gender == found.MALE),
        "music": totals.get(found.MUSIC, 0),
        "music_under_speech": totals[SPEECH_OVER_MUSIC],
        "reactions": _seconds(spans_of(events, *found.REACTIONS)),
    }


def _seconds(spans: Iterable[Span]) -> float:
    return round(float(total_seconds(spans)), 3)


def strip(events: Sequence[Event], duration: float) -> list[dict[str, Any]]:
    """For each label, its `runs` as [first, past the last] of `STRIP_CELLS` equal cells.

    Reactions come last, so that they are drawn on top.
    """
    labels = {event.label for event in events} - {found.SILENCE}
    hop = max(duration, 1e-3) / STRIP_CELLS
    return [
        {"label": label, "runs": runs(activity(spans_of(events, label), hop, STRIP_CELLS)).tolist()}
        for label in sorted(labels, key=lambda label: (label in found.REACTIONS, label))
    ]
