"""What the Detectors page says about each detector and each unfinished training."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State
from aedweb.training.models import Trial
from detection.core.errors import ModelError
from detection.core.weights import Weights

ABOUT_ENGINES = {
    "neural": "The most accurate, and the only one that tells speakers apart. Learns any label.",
    "svm": "Seven signal features, one decision a second. Needs no download. Learns any label.",
    "bic": "Cuts at change points, then names each piece. Needs no download. Its labels are fixed.",
}
# Smaller changes of F1 are shown as none.
NOTICEABLE = 0.005


@dataclass(frozen=True)
class Card:
    """`labels` is empty if the detector's file is gone or damaged."""

    detector: Detector
    labels: tuple[str, ...]
    trial: Trial | None

    @property
    def about(self) -> str:
        return ABOUT_ENGINES[self.detector.engine]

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


def cards() -> list[Card]:
    detectors = Detector.objects.available().select_related("trial")
    return [
        Card(detector, _labels(detector), getattr(detector, "trial", None))
        for detector in detectors.prefetch_related("show_defaults__show")
    ]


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


def _labels(detector: Detector) -> tuple[str, ...]:
    try:
        return _labels_in(detector.path)
    except (ModelError, OSError):
        return ()


@lru_cache(maxsize=1000)
def _labels_in(path: Path) -> tuple[str, ...]:
    """A detector's file never changes, and unpacking it is slow."""
    return Weights.load(path).labels
