"""Where a recording stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from aedweb.analyses.models import Analysis, Summary
from aedweb.jobs.models import Job, State
from aedweb.recordings.models import Recording

_RELATED = (
    "job",
    "detector",
    "recording__summary",
    "recording__playback_job",
    "recording__words_job",
    "recording__transcript_job",
)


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
    def summary(self) -> Summary | None:
        return self.current.recording.summary if self.current else None

    @property
    def words_job(self) -> Job | None:
        return self.current.recording.words_job if self.current else None

    @property
    def transcription(self) -> Job | None:
        """Of the two, the one that says most about where the words stand."""
        jobs = filter(None, (self.transcript_job, self.words_job))
        return max(jobs, key=lambda job: (job.state == State.RUNNING, job.active), default=None)

    @property
    def transcript_job(self) -> Job | None:
        return self.current.recording.transcript_job if self.current else None


def statuses(recordings: Sequence[Recording]) -> dict[int, Status]:
    """By the recordings' ids, in one query."""
    current: dict[int, Analysis] = {}
    pending: dict[int, list[Analysis]] = {}
    analyses = Analysis.objects.filter(recording__in=[recording.pk for recording in recordings])
    for analysis in analyses.select_related(*_RELATED):
        if analysis.is_current:
            current[analysis.recording_id] = analysis
        elif analysis.finished_at is None:
            pending.setdefault(analysis.recording_id, []).append(analysis)
    return {
        recording.pk: Status(
            current.get(recording.pk),
            max(pending.get(recording.pk, []), key=_urgency, default=None),
        )
        for recording in recordings
    }


def status_of(recording: Recording) -> Status:
    return statuses([recording])[recording.pk]


def _urgency(analysis: Analysis) -> tuple[bool, bool]:
    return analysis.job.state == State.RUNNING, analysis.job.active
