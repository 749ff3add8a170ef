"""Brings the hot spots' rows in line with what was found, keeping their ids and people's edits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aedweb.analyses.matching import best_pairs
from aedweb.analyses.models import HotSpot, Speaker
from aedweb.analyses.rows import RowChanges, as_json, differs
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import PASSAGE, REACTION, TOKEN, Span
from detection.interpret.hot_spots import describe, find_hot_spots
from detection.interpret.passages import find_passages
from detection.interpret.talk import Talk
from detection.speech.sentences import TimedSentence

# A sentence that starts this close to the reaction is talk over it, not its cause.
PUNCH_LINE_SECONDS = 0.3
NOTICEABLE_DECIBELS = 1.5
_FIELDS = [field for field in HotSpot._meta.concrete_fields if field.name not in {"id", "speaker"}]


class HotSpotRows:
    """`speakers` are by title. `count` is that of the hot spots to show, without passages."""

    def __init__(self, recording: Recording, talk: Talk, speakers: Mapping[str, Speaker]) -> None:

        self._recording, self._talk, self._speakers = recording, talk, speakers
        self.changes = RowChanges(HotSpot, ["speaker_id", *(x.attname for x in _FIELDS)])
        stored = list(recording.hot_spots.all())
        spots = find_hot_spots(talk)
        rows = self._update([row for row in stored if row.kind == REACTION], spots)
        self.count = sum(not row.dismissed for row in rows)

        # An edited passage is not looked for again: the suggestions go round it.
        kept = [row for row in stored if row.kind == PASSAGE and row.is_edited]
        taken = [*(row.span for row in kept), *(Span(*row.anchor) for row in kept if row.anchor)]
        passages = find_passages(talk, spots, length=recording.passage_seconds, kept=taken)
        self._update([x for x in stored if x.kind == PASSAGE and not x.is_edited], passages)
        for row in kept:
            self._follow(row, None)

    def _update(self, stored: list[HotSpot], spots: Sequence[found.HotSpot]) -> list[HotSpot]:
        """Returns the rows as they will be."""
        matched = _match(spots, [row for row in stored if row.anchor and not row.added])
        rows = [
            self._follow(matched.get(index) or HotSpot(recording=self._recording), spot)
            for index, spot in enumerate(spots)
        ]
        for row in set(stored) - set(matched.values()):
            if row.is_edited:
                rows.append(self._follow(row, None))
            else:
                self.changes.gone.append(row.pk)
        return rows

    def _follow(self, row: HotSpot, spot: found.HotSpot | None) -> HotSpot:

        before = _values(row)
        if spot:
            _take(row, spot)
        elif row.kind == REACTION:
            row.detected = None
        if spot is None or spot.span != row.span:
            spot = describe(self._talk, row.span)
        self._fill(row, spot)
        speaker = self._speakers.get(spot.speaker)
        if row.pk is None:
            self.changes.new.append([speaker, *_stored_values(row)])
        elif _values(row) != before or differs(speaker, row.speaker_id):
            self.changes.changed.append([speaker, *_stored_values(row), row.pk])
        return row

    def _fill(self, row: HotSpot, spot: found.HotSpot) -> None:
        reactions = spot.reactions if row.kind == REACTION else ()
        row.text = spot.text
        row.reactions = [
            {"start": x.span.start, "end": x.span.end, "label": x.label, "score": x.score}
            for x in reactions
        ]
        row.reaction_labels = " ".join(sorted({event.label for event in reactions}))
        row.punch_line = _punch_line(spot, self._talk.lines_in(spot.span)) if reactions else None


def _take(row: HotSpot, spot: found.HotSpot) -> None:
    row.kind, row.detected = spot.kind, [spot.span.start, spot.span.end]
    if not row.is_edited:
        row.start, row.end, row.anchor = spot.span.start, spot.span.end, _anchor(spot)
        row.score, row.why = spot.score, ""
    row.why = row.why or spot.reason or _why(spot)


def _values(row: HotSpot) -> list[Any]:
    return [getattr(row, field.attname) for field in _FIELDS]


def _stored_values(row: HotSpot) -> list[Any]:
    pairs = zip(_FIELDS, _values(row), strict=True)
    return [as_json(x) if field.get_internal_type() == "JSONField" else x for field, x in pairs]


def _anchor(spot: found.HotSpot) -> list[float]:
    """Its reactions, which move less than the talk before them."""
    return [spot.reaction_start if spot.reactions else spot.span.start, spot.span.end]


def _match(spots: Sequence[found.HotSpot], rows: list[HotSpot]) -> dict[int, HotSpot]:
    new = np.array([_anchor(spot) for spot in spots]).reshape(-1, 2)
    old = np.array([row.anchor for row in rows]).reshape(-1, 2)
    shared = np.minimum.outer(new[:, 1], old[:, 1]) - np.maximum.outer(new[:, 0], old[:, 0])
    # An edited row comes first, or its hot spot would be listed twice.
    fits = shared + shared.max(initial=0) * np.array([row.is_edited for row in rows])
    return best_pairs((fits[i, j], i, rows[j]) for i, j in np.argwhere(shared > 0).tolist())


def _punch_line(spot: found.HotSpot, said: Sequence[TimedSentence]) -> list[int] | None:
    main = max(spot.reactions, key=lambda reaction: reaction.score * reaction.span.duration)
    place, end = None, 0
    for sentence in said:
        if sentence.span.start >= main.span.start - PUNCH_LINE_SECONDS:
            break
        if sentence.text and (start := spot.text.find(sentence.text, end)) >= 0:
            place = [start, end := start + len(sentence.text)]
    return place


def _why(spot: found.HotSpot) -> str:
    """The parts of the score, in words."""
    if abs(spot.loudness) < NOTICEABLE_DECIBELS:
        volume = "as loud as the talk"
    else:
        comparison = "over" if spot.loudness > 0 else "under"
        volume = f"{abs(spot.loudness):.0f} dB {comparison} the talk"
    reason = f"{spot.reaction_seconds:.1f} s of reaction, {volume}, {spot.strength:.0%} sure."
    if all(event.label == TOKEN for event in spot.reactions):
        return f"{reason} Tokens count for less than laughter or applause."
    return reason
