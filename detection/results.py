"""The TSV and JSON that `aedweb analyze` writes."""

import csv
from collections.abc import Iterable
from typing import IO, Any

from detection.core.events import Event, HotSpot
from detection.core.evidence import Evidence
from detection.pipeline import Findings


def write_tsv(events: Iterable[Event], file: IO[str]) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(["onset", "offset", "event_label", "speaker", "gender", "score"])
    for event in events:
        times = f"{event.span.start:.3f}", f"{event.span.end:.3f}"
        writer.writerow([*times, event.label, event.speaker, event.gender, f"{event.score:.3f}"])


def to_json(evidence: Evidence, findings: Findings) -> dict[str, Any]:
    return {
        "duration": round(evidence.duration, 3),
        "warnings": list(evidence.warnings),
        "events": [event_json(event) for event in findings.events],
        "hot_spots": [hot_spot_json(spot) for spot in findings.hot_spots],
    }


def event_json(event: Event) -> dict[str, Any]:
    return {
        "start": event.span.start,
        "end": event.span.end,
        "label": event.label,
        "score": event.score,
        "speaker": event.speaker,
        "gender": event.gender,
    }


def hot_spot_json(spot: HotSpot) -> dict[str, Any]:
    return {
        "start": spot.span.start,
        "reaction_start": spot.reaction_start,
        "end": spot.span.end,
        "score": spot.score,
        "reactions": list(dict.fromkeys(reaction.label for reaction in spot.reactions)),
        "text": spot.text,
        "speaker": spot.speaker,
    }
