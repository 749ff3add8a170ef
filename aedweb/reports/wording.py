"""What the figures are called, in the terminal, on the page and in downloads."""

from typing import NamedTuple

NAMES_SHOWN = 5
UNDEFINED = "undefined"
NOT_MEASURED = "not measured"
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
    "overlap": Protocol("Events by overlap (Petridis)", "events"),
    "segment": Protocol("Segment-based", "segments"),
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
