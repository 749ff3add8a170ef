"""Which sound classes the ground truth allows for each group of frames."""

from collections.abc import Collection, Sequence

import numpy as np

from detection.core.events import LAUGHTER, MUSIC, SILENCE, SPEECH, TOKEN, Event, spans_of
from detection.core.scores import activity
from detection.engines.bic.classes import CLASSES, COARSE, SCORED_LABELS, SoundClass
from detection.features.cepstra import HOP


def allowed_classes(events: Sequence[Event], covered: Collection[str], length: int) -> np.ndarray:
    """Flags shaped (groups, `CLASSES`).

    Several classes remain where the truth is silent on a label or a voice's gender. A laugh or a
    token counts as that alone, whatever it is mixed with.
    """
    lanes = {label: activity(spans_of(events, label), HOP, length) for label in SCORED_LABELS}
    return np.column_stack([_allowed(sound, events, covered, lanes) for sound in CLASSES])


def _allowed(
    sound: SoundClass,
    events: Sequence[Event],
    covered: Collection[str],
    lanes: dict[str, np.ndarray],
) -> np.ndarray:
    length = len(lanes[SPEECH])
    if TOKEN in sound.labels:
        return lanes[TOKEN]
    judged: tuple[str, ...] = SCORED_LABELS
    if sound in COARSE:
        judged = (SPEECH, MUSIC)
    elif LAUGHTER in sound.labels:
        judged = (LAUGHTER,)
    allowed = np.ones(length, bool)
    for label in judged:
        if label in covered:
            allowed &= lanes[label] == (label in sound.labels)
    if sound.gender:
        others = (
            e.span for e in events if e.label == SPEECH and e.gender not in ("", sound.gender)
        )
        allowed &= ~activity(others, HOP, length)
    if SILENCE in sound.labels:
        allowed &= ~activity((e.span for e in events if e.label != SILENCE), HOP, length)
    return allowed
