"""Brings the hot spots' rows in line with what was found, keeping their ids and people's edits."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from aedweb.analyses.matching import best_pairs
from aedweb.analyses.models import HotSpot, Speaker
from aedweb.analyses.rows import RowChanges, as_json
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import TOKEN, Span
from detection.transcript.sentences import Sentence

# A sentence that starts this close to the reaction is talk over it, not its cause.
PUNCH_LINE_SECONDS = 0.3
NOTICEABLE_DECIBELS = 1.5
_FIELDS = [field for field in HotSpot._meta.concrete_fields if field.name not in {"id", "speaker"}]


class HotSpotRows:
    """`describe` tells what a span holds, and `said` its sentences. `speakers` are by title."""

    def __init__(
        self,
        recording: Recording,
        speakers: Mapping[str, Speaker],
        describe: Callable[[Span], found.HotSpot],
        said: Callable[[Span], Sequence[Sentence]],
    ) -> None:
        self._recording, self._speakers = recording, speakers
        self._describe, self._said = describe, said
        self._stored = list(recording.hot_spots.all())
        self.changes = RowChanges(HotSpot, ["speaker_id", *(x.attname for x in _FIELDS)])

    def update(self, kind: str, spots: Sequence[found.HotSpot]) -> list[HotSpot]:
        """Returns the rows of this kind as they will be."""
        stored = [row for row in self._stored if row.kind == kind]
        matched = _match(spots, [row for row in stored if row.anchor and not row.added])
        rows = [
            self._follow(matched.get(index) or HotSpot(recording=self._recording, kind=kind), spot)
            for index, spot in enumerate(spots)
        ]
        for row in sorted(set(stored) - set(matched.values()), key=lambda row: row.pk):
            if row.is_edited:
                rows.append(self._follow(row, None))
            else:
                self.changes.gone.append(row.pk)
        return rows

    def _follow(self, row: HotSpot, spot: found.HotSpot | None) -> HotSpot:
        before = _values(row)
        row.detected = spot and [spot.span.start, spot.span.end]
        if spot and not row.is_edited:
            row.start, row.end, row.anchor = spot.span.start, spot.span.end, _anchor(spot)
            row.score, row.why = spot.score, ""
        if spot and not row.why:
            row.why = spot.reason or _why(spot)
        if spot is None or spot.span != row.span:
            spot = self._describe(row.span)
        self._fill(row, spot)
        speaker = self._speakers.get(spot.speaker)
        if row.pk is None:
            self.changes.new.append([speaker, *_stored_values(row)])
        elif _values(row) != before or differs(speaker, row.speaker_id):
            self.changes.changed.append([speaker, *_stored_values(row), row.pk])
        return row

    def _fill(self, row: HotSpot, spot: found.HotSpot) -> None:
        row.text = spot.text
        row.reactions = [
            {"start": x.span.start, "end": x.span.end, "label": x.label, "score": x.score}
            for x in spot.reactions
        ]
        row.reaction_labels = " ".join(sorted({event.label for event in spot.reactions}))
        row.punch_line = _punch_line(spot, self._said(spot.span)) if spot.reactions else None


def differs(speaker: Speaker | None, stored_id: int | None) -> bool:
    """A speaker who has no row yet differs from every stored one, and from none."""
    return stored_id is not None if speaker is None else speaker.pk != (stored_id or -1)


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


def _punch_line(spot: found.HotSpot, said: Sequence[Sentence]) -> list[int] | None:
    main = max(spot.reactions, key=lambda reaction: reaction.score * reaction.span.duration)
    place, end = None, 0
    for sentence in said:
        if sentence.span.start >= main.span.start - PUNCH_LINE_SECONDS:
            break
        if (start := spot.text.find(sentence.text, end)) >= 0:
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
