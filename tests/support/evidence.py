"""Evidence drawn by hand: scores and levels that say exactly what a test means."""

import numpy as np

from detection.core.detector import LabelRule, Rules
from detection.core.events import LABELS, SILENCE, Event, Span
from detection.core.evidence import Evidence, Scores, frames_of

HOP = 0.1
SOUNDS = tuple(label for label in LABELS if label != SILENCE)
RULES = Rules({label: LabelRule() for label in SOUNDS})


def event(start, end, label, score=0.9, speaker=""):
    return Event(Span(start, end), label, score, speaker)


def evidence_of(events, duration=120, levels=(), **fields):
    """Events sound at -20 dB over a room at -60 dB; `levels` holds (start, end, decibels)."""
    values = np.zeros((round(duration / HOP), len(SOUNDS)), np.float32)
    loudness = np.full(len(values), -60, np.float32)
    for item in events:
        values[frames_of(item.span, HOP), SOUNDS.index(item.label)] = item.score
        loudness[frames_of(item.span, HOP)] = -20
    for start, end, decibels in levels:
        loudness[frames_of(Span(start, end), HOP)] = decibels
    return Evidence(duration, Scores(SOUNDS, HOP, values), loudness, **fields)
