"""Events and transcripts as JSON: any list of objects with times, alone or under a known key."""

from collections.abc import Iterator
from typing import Any

from detection.annotations.clock import Clock
from detection.annotations.columns import MAX_COLUMNS, Line, from_header
from detection.annotations.rows import Annotations, Collector
from detection.annotations.table import read_table
from detection.core.errors import AnnotationError

Object = dict[str, Any]
# Ours, then Podcasting 2.0's and Whisper's, whisper.cpp's, and other recognisers'.
_LISTS = ("events", "segments", "transcription", "utterances", "chunks")


def recognises(document: Any) -> bool:
    if isinstance(document, dict):
        return "events" in document or any(isinstance(document.get(key), list) for key in _LISTS)
    if not document or isinstance(document[0], list):
        return True
    return isinstance(document[0], dict) and bool(from_header([*_flat(document[0])]))


def read(document: Any, clock: Clock) -> Annotations:
    key = next(key for key in _LISTS if key in document) if isinstance(document, dict) else "events"
    items = document[key] if isinstance(document, dict) else document
    collector = Collector(
        *("JSON events", "Event") if key == "events" else ("JSON transcript", "Segment")
    )
    if isinstance(items, list) and all(isinstance(item, list) for item in items):
        rows = enumerate(([_text(value) for value in item] for item in items), 1)
        read_table(((number, row) for number, row in rows if any(row)), collector, clock)
        return collector.finish()
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise AnnotationError(f"The {key} of this JSON file are not a list of objects.")
    if isinstance(document, dict) and isinstance(length := document.get("duration"), float | int):
        clock.duration = clock.duration or length
    events = [_flat(item) for item in items]
    if key != "events":
        _as_transcript(events)
    keys = list(dict.fromkeys(key for event in events for key in event))[:MAX_COLUMNS]
    if events and not from_header(keys):
        raise AnnotationError(f"The {key} of this JSON file have no start and end.")
    read_table(_lines(keys, events), collector, clock)
    return collector.finish()


def _flat(item: Object) -> Object:
    """Times can lie one level down. Words with times of their own only repeat their segment."""
    flat: Object = {}
    for key, value in item.items():
        if isinstance(value, dict):
            if key in ("timestamps", "segment"):
                flat |= value
        elif key == "timestamp" and isinstance(value, list) and len(value) == 2:
            flat["start"], flat["end"] = value
        elif not isinstance(value, list) or key not in ("words", "tokens", "chars"):
            flat[key] = value
    return flat


def _as_transcript(segments: list[Object]) -> None:
    """A segment's text is words, however short. In Podcasting 2.0 a name holds until the next."""
    speaker = None
    for segment in segments:
        if "text" in segment:
            segment["transcript"] = segment.pop("text")
        if "body" in segment:
            speaker = segment["speaker"] = segment.get("speaker") or speaker


def _lines(keys: list[str], events: list[Object]) -> Iterator[Line]:
    if keys:
        yield 0, keys
    for number, event in enumerate(events, 1):
        if event and any(cells := [_text(event.get(key)) for key in keys]):
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(item for item in value if isinstance(item, str))
    return "" if value is None or isinstance(value, dict) else str(value).strip()
