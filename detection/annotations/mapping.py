"""From labels as people write them to our events."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from detection.annotations.rows import Kind, Kinds, Packed, Row
from detection.annotations.tiers import owner_of
from detection.annotations.vocabulary import Meaning, gender_of, usual_meaning
from detection.core.events import SPEECH, Event, Span

LabelMapping = Mapping[str, Meaning]

IGNORED = Meaning()
SPEAKER_NAME = Meaning((SPEECH,), names_speaker=True)


def default_meaning(row: Row) -> Meaning:
    """Unknown labels are kept as written."""
    if row.tier:
        return usual_meaning(row.tier) or Meaning((SPEECH,))
    if row.label == row.speaker:
        return SPEAKER_NAME
    return usual_meaning(row.label) or Meaning((row.label,))


def to_events(rows: Iterable[Row], mapping: LabelMapping | None = None) -> list[Event]:
    """Sorted events, with the default meaning for whatever `mapping` leaves out.

    Nothing is merged or clipped, but words and phones inside an utterance are not speech again.
    Only speech keeps a speaker and a gender.
    """
    events = (event for event, _ in _events(list(rows), mapping or {}))
    return sorted(events, key=lambda event: (event.span.start, event.span.end, event.label))


def packed_events(rows: Packed[Row], *, by_recording: bool) -> dict[str, Packed[Event]]:
    """What `to_events` gives, for each recording or else under "", without an object a row.

    An event's kind is its label, speaker and gender.
    `rows` is emptied, to make room for the sorting.
    """
    kinds = Kinds()
    tracks: dict[str, Packed[Event]] = defaultdict(lambda: Packed(_make_event, kinds))
    for event, recording in _events(rows, {}):
        kind = event.label, event.speaker, event.gender
        tracks[recording if by_recording else ""].add(event.span, event.score, kind)
    rows.take(np.arange(0))
    order = {label: rank for rank, label in enumerate(sorted({x[0] for x in kinds.listed}))}
    ranks = np.array([order[kind[0]] for kind in kinds.listed], np.int32)
    for track in tracks.values():
        track.take(np.lexsort((ranks[np.asarray(track.numbers)], track.ends, track.starts)))
    return tracks


def _make_event(span: Span, score: float, kind: Kind, line: int) -> Event:
    return Event(span, kind[0], score, kind[1], kind[2])


def _events(rows: Sequence[Row], mapping: LabelMapping) -> Iterator[tuple[Event, str]]:
    """Each with its recording. Speech on tiers comes last, by start and longest first."""
    meanings, on_tiers = dict(mapping), array("d")
    for place, row in enumerate(rows):
        meaning = meanings.get(row.key) or meanings.setdefault(row.key, default_meaning(row))
        for label in meaning.labels:
            if row.tier and label == SPEECH:
                on_tiers.extend((row.span.start, row.span.end, place))
            else:
                yield _event(row, label, meaning), row.recording
    starts, ends, places = np.reshape(on_tiers, (-1, 3)).T
    reached: dict[tuple[str, ...], float] = {}
    for row in (rows[int(x)] for x in places[np.lexsort((-ends, starts))]):
        event = _event(row, SPEECH, meanings[row.key])
        # Without a speaker, tiers that are named for different people still stay apart.
        voice = row.recording, event.speaker or owner_of(row.tier), event.gender
        if event.span.end > reached.get(voice, -1.0):
            reached[voice] = event.span.end
            yield event, row.recording


def _event(row: Row, label: str, meaning: Meaning) -> Event:
    if label != SPEECH:
        return Event(row.span, label, row.score)
    speaker = row.speaker or ((row.tier or row.label) if meaning.names_speaker else "")
    return Event(row.span, label, row.score, speaker, meaning.gender or gender_of(row.gender))


def mapping_to_json(mapping: LabelMapping) -> dict[str, Any]:
    return {
        key: {"labels": list(each.labels), "gender": each.gender, "speaker": each.names_speaker}
        for key, each in mapping.items()
    }


def mapping_from_json(data: Mapping[str, Any]) -> dict[str, Meaning]:
    return {
        key: Meaning(tuple(each["labels"]), each["gender"], each["speaker"])
        for key, each in data.items()
    }
