"""What the Detectors page says about each detector and each unfinished training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import prefetch_related_objects

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State
from aedweb.training.models import Trial
from detection.adapt import NOTICEABLE

ABOUT_ENGINES = {
    "neural": "The most accurate, and the only one that tells speakers apart. Learns any label.",
    "svm": "Seven signal features, one decision a second. Needs no download. Learns any label.",
    "bic": "Cuts at change points, then names each piece. Needs no download. Its labels are fixed.",
}


@dataclass(frozen=True)
class Card:
    detector: Detector
    trial: Trial | None

    @property
    def about(self) -> str:
        return ABOUT_ENGINES[self.detector.engine]

    @property
    def labels(self) -> list[str]:
        """None if the detector's file is gone."""
        return list(self.detector.rules.labels) if self.detector.path.exists() else []

    @property
    def shows(self) -> list[Any]:
        return [default.show for default in self.detector.show_defaults.all()]

    @property
    def rows(self) -> list[dict[str, Any]]:
        changes = self.trial.changes if self.trial else []
        return [change | {"gain": _gain(change)} for change in changes]

    @property
    def got_worse(self) -> bool:
        return sum(row["gain"] or 0 for row in self.rows) < -NOTICEABLE


def cards(detectors: Sequence[Detector]) -> list[Card]:
    prefetch_related_objects(detectors, "trial", "show_defaults__show")
    return [Card(detector, getattr(detector, "trial", None)) for detector in detectors]


def job_text(job: Job) -> str:
    if job.state == State.RUNNING:
        return f"{job.stage or 'Starting'}… {job.progress:.0%}"
    if job.state == State.FAILED:
        return job.error
    return "Waiting for a worker…" if job.active else "Cancelled."


def _gain(change: dict[str, Any]) -> float | None:
    if not change["events"] or change["after"] is None:
        return None
    gain = change["after"] - (change["before"] or 0)
    return 0.0 if abs(gain) < NOTICEABLE else gain
