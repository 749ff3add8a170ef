"""From labels as people write them to our events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from detection.annotations.packed import Kind, Kinds, Packed
from detection.annotations.rows import Row
from detection.annotations.tiers import owner_of
from detection.annotations.vocabulary import Meaning, gender_of, usual_meaning
from detection.core.events import SPEECH, Event, Span

LabelMapping = Mapping[str, Meaning]

IGNORED = Meaning()
SPEAKER_NAME = Meaning((SPEECH,), names_speaker=True)


def suggest_mapping(rows: Iterable[Row]) -> dict[str, Meaning]:
    """A meaning for each `Row.key`, in order of appearance. Unknown labels are kept as written."""
    mapping: dict[str, Meaning] = {}
    for row in rows:
        if row.key not in mapping:
            mapping[row.key] = _suggest(row)
    return mapping


def _suggest(row: Row) -> Meaning:
    if row.tier:
        return usual_meaning(row.tier) or Meaning((SPEECH,))
    if row.label == row.speaker:
        return SPEAKER_NAME
    return usual_meaning(row.label) or Meaning((row.label,))


def to_events(rows: Iterable[Row], mapping: LabelMapping | None = None) -> list[Event]:
    """Sorted events, with the suggested meaning for whatever `mapping` leaves out.

    Nothing is merged or clipped, but words and phones inside an utterance are not speech again.
    Only speech keeps a speaker and a gender.
    """
    rows = list(rows)
    meanings = suggest_mapping(rows) | dict(mapping or {})
    events, on_tiers = [], []
    for row in rows:
        meaning = meanings[row.key]
        for label in meaning.labels:
            event = _event(row, label, meaning)
            if row.tier and label == SPEECH:
                on_tiers.append((event, row))
            else:
                events.append(event)
    on_tiers.sort(key=lambda pair: (pair[0].span.start, -pair[0].span.end))
    events += (event for event, _ in _outermost(on_tiers))
    return sorted(events, key=lambda event: (event.span.start, event.span.end, event.label))


def packed_events(rows: Packed[Row], *, by_recording: bool) -> dict[str, Packed[Event]]:
    """What `to_events` gives, for each recording or else under "", without an object a row.

    An event's kind is its label, speaker and gender.
    `rows` is emptied, to make room for the sorting.
    """
    samples = (rows.make(Span(0, 0), 1.0, kind, 0) for kind in rows.kinds.listed)
    meanings, kinds = suggest_mapping(samples), Kinds()
    tracks: dict[str, Packed[Event]] = defaultdict(lambda: Packed(_make_event, kinds))

    def add(event: Event, row: Row) -> None:
        kind = event.label, event.speaker, event.gender
        track = tracks[row.recording if by_recording else ""]
        track.add(event.span.start, event.span.end, event.score, kind)

    def speech_on_tiers() -> Iterator[tuple[Event, Row]]:
        on_tier = np.array([bool(kind[-1]) for kind in rows.kinds.listed], bool)
        places = np.flatnonzero(on_tier[np.asarray(rows.numbers)])
        starts, ends = np.asarray(rows.starts)[places], np.asarray(rows.ends)[places]
        for row in map(rows.__getitem__, places[np.lexsort((-ends, starts))]):
            if SPEECH in (meaning := meanings[row.key]).labels:
                yield _event(row, SPEECH, meaning), row

    for row in rows:
        meaning = meanings[row.key]
        for label in meaning.labels:
            if not (row.tier and label == SPEECH):
                add(_event(row, label, meaning), row)
    for pair in _outermost(speech_on_tiers()):
        add(*pair)
    rows.take(np.arange(0))
    order = {label: rank for rank, label in enumerate(sorted({x[0] for x in kinds.listed}))}
    ranks = np.array([order[kind[0]] for kind in kinds.listed], np.int32)
    for track in tracks.values():
        track.take(np.lexsort((ranks[np.asarray(track.numbers)], track.ends, track.starts)))
    return tracks


def _make_event(span: Span, score: float, kind: Kind, line: int) -> Event:
    return Event(span, kind[0], score, kind[1], kind[2])


def _outermost(speech: Iterable[tuple[Event, Row]]) -> Iterator[tuple[Event, Row]]:
    """Of speech by start, longest first.

    Without a speaker, tiers that are named for different people still stay apart.
    """
    reached: dict[tuple[str, ...], float] = {}
    for event, row in speech:
        voice = row.recording, event.speaker or owner_of(row.tier), event.gender
        if event.span.end > reached.get(voice, -1.0):
            reached[voice] = event.span.end
            yield event, row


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
