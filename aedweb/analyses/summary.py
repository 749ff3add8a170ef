"""What lists and charts show of a recording without reading its events."""

from collections.abc import Iterable, Sequence
from typing import Any

from detection.core.events import (
    FEMALE,
    MALE,
    MUSIC,
    REACTIONS,
    SILENCE,
    SPEECH,
    Event,
    Span,
    intersect_spans,
    spans_of,
    subtract_spans,
    total_seconds,
)
from detection.core.evidence import activity, runs

SPEECH_OVER_MUSIC = "speech_over_music"
STRIP_CELLS = 300
# A new threshold finds scraps of talk that have no words, in a transcript that is whole.
UNTRANSCRIBED_SHARE = 0.02


def summarise(
    events: Sequence[Event], duration: float, transcribed: Sequence[Span]
) -> dict[str, Any]:
    """The fields of a `Summary`."""
    spans = {label: spans_of(events, label) for label in {event.label for event in events}}
    spans[SPEECH_OVER_MUSIC] = intersect_spans(spans.get(SPEECH, []), spans.get(MUSIC, []))
    totals = {label: _seconds(found) for label, found in spans.items()}
    wordless = _seconds(subtract_spans(spans.get(SPEECH, []), transcribed))
    return {
        "transcribed": wordless <= UNTRANSCRIBED_SHARE * totals.get(SPEECH, 0),
        "totals": totals,
        "strip": strip(events, duration),
        "speech": totals.get(SPEECH, 0),
        "female": _seconds(x.span for x in events if x.label == SPEECH and x.gender == FEMALE),
        "male": _seconds(x.span for x in events if x.label == SPEECH and x.gender == MALE),
        "music": totals.get(MUSIC, 0),
        "music_under_speech": totals[SPEECH_OVER_MUSIC],
        "reactions": _seconds(spans_of(events, *REACTIONS)),
    }


def _seconds(spans: Iterable[Span]) -> float:
    return round(float(total_seconds(spans)), 3)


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
