"""From labels as people write them to our events."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from detection.annotations.rows import Row
from detection.annotations.tiers import owner_of
from detection.annotations.vocabulary import Meaning, gender_of, usual_meaning
from detection.core.events import SPEECH, Event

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
    events += _outermost(on_tiers)
    return sorted(events, key=lambda event: (event.span.start, event.span.end, event.label))


def _outermost(speech: list[tuple[Event, Row]]) -> Iterator[Event]:
    """Without a speaker, tiers that are named for different people still stay apart."""
    reached: dict[tuple[str, ...], float] = {}
    for event, row in sorted(speech, key=lambda pair: (pair[0].span.start, -pair[0].span.end)):
        voice = row.recording, event.speaker or owner_of(row.tier), event.gender
        if event.span.end > reached.get(voice, -1.0):
            reached[voice] = event.span.end
            yield event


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
