"""What the figures are called, in the terminal, on the page and in downloads."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from detection.evaluation.bootstrap import LEAST_RECORDINGS, LEAST_UNITS, RECORDINGS

NAMES_SHOWN = 5
UNDEFINED = "undefined"
NOT_MEASURED = "not measured"
POOLED, AVERAGE = "(pooled)", "(class average)"
TOO_LITTLE = "too little to tell"
RATIO_NAMES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "f05": "F0.5",
    "error_rate": "Error rate",
}
KIND_NAMES = {"hit": "Hit", "miss": "Miss", "false_alarm": "False alarm"}


class Protocol(NamedTuple):
    title: str
    unit: str


class Measure(NamedTuple):
    title: str
    ratio: str


PROTOCOLS = {
    "segment": Protocol("Segment-based", "segments"),
    "overlap": Protocol("Events by overlap (Petridis)", "events"),
    "collar": Protocol("Collar-based", "events"),
}
MEASURES = {
    "frames": Measure("Eight-class frame accuracy (Sumi)", "accuracy"),
    "diarization": Measure("Diarization error rate", "error_rate"),
    "gender": Measure("Gender accuracy", "accuracy"),
}


def figure(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3f}"


def some(names: list[str]) -> str:
    shown = ", ".join(f"“{name}”" for name in names[:NAMES_SHOWN])
    return f"{shown} and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else shown


def interval(ends: list[float] | None) -> str:
    return "" if ends is None else f"{ends[0]:.3f} to {ends[1]:.3f}".replace("-", "−")


def resampling(bootstrap: Mapping[str, Any]) -> str:
    """One sentence on what the intervals rest on."""
    count, unit = bootstrap["units"], bootstrap["unit"]
    if count < LEAST_UNITS:
        return "There is too little audio to tell how certain the figures are."
    if unit == RECORDINGS:
        return f"The 95% intervals come from a seeded bootstrap over {count:,} recordings."
    return (
        f"The 95% intervals come from a seeded bootstrap over {count} blocks of time, since there"
        f" are fewer than {LEAST_RECORDINGS} recordings; they speak only for audio like this."
    )
