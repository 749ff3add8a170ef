"""What lists and charts show of an analysis without reading its events."""

from collections.abc import Sequence
from typing import Any

from aedweb.analyses.models import SPEECH_OVER_MUSIC
from detection.core.events import (
    MUSIC,
    REACTIONS,
    SILENCE,
    SPEECH,
    Event,
    intersect_spans,
    spans_of,
    total_seconds,
)
from detection.core.scores import activity, runs

STRIP_CELLS = 300


def totals(events: Sequence[Event]) -> dict[str, float]:
    spans = {label: spans_of(events, label) for label in {event.label for event in events}}
    spans[SPEECH_OVER_MUSIC] = intersect_spans(spans.get(SPEECH, []), spans.get(MUSIC, []))
    return {label: round(float(total_seconds(found)), 3) for label, found in spans.items()}


def strip(events: Sequence[Event], duration: float) -> list[dict[str, Any]]:
    """For each label, its `runs` as [first, past the last] of `STRIP_CELLS` equal cells.

    Reactions come last, so that they are drawn on top.
    """
    labels = {event.label for event in events} - {SILENCE}
    hop = max(duration, 1e-3) / STRIP_CELLS
    return [
        {"label": label, "runs": runs(activity(spans_of(events, label), hop, STRIP_CELLS)).tolist()}
        for label in sorted(labels, key=lambda label: (label in REACTIONS, label))
    ]
