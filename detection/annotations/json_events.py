"""Events and transcripts as JSON: any list of objects with times, alone or under a known key."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from detection.annotations import label_studio
from detection.annotations.columns import MAX_COLUMNS, Line, from_header
from detection.annotations.table import read_table
from detection.annotations.units import TableCollector
from detection.core.errors import AnnotationError

Object = dict[str, Any]
# Ours, then Podcasting 2.0's and Whisper's, whisper.cpp's, and other recognisers'.
_LISTS = ("events", "segments", "transcription", "utterances", "chunks")


def read(text: str, collector: TableCollector) -> None:
    try:
        document = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise AnnotationError(f"This JSON is damaged: {error}.") from error
    if not _holds_events(document):
        return label_studio.read_tasks(document, collector)
    document = document if isinstance(document, dict) else {"events": document}
    key = next(key for key in _LISTS if key in document)
    items = document[key]
    collector.format = "JSON events" if key == "events" else "JSON transcript"
    collector.place = "Event" if key == "events" else "Segment"
    if isinstance(items, list) and all(isinstance(item, list) for item in items):
        return read_table(_lines(items), collector)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise AnnotationError(f"The {key} of this JSON file are not a list of objects.")
    if isinstance(length := document.get("duration"), float | int):
        collector.duration = collector.duration or length
    events = [_flat(item) for item in items]
    if key != "events":
        _as_transcript(events)
    keys = list(dict.fromkeys(key for event in events for key in event))[:MAX_COLUMNS]
    if not from_header(keys):
        raise AnnotationError(f"The {key} of this JSON file have no start and end.")
    read_table(chain([(0, keys)], _lines(map(x.get, keys) for x in events)), collector)


def _holds_events(document: Any) -> bool:
    if isinstance(document, dict):
        return "events" in document or any(isinstance(document.get(key), list) for key in _LISTS)
    if not document or isinstance(document[0], list):
        return True
    return isinstance(document[0], dict) and bool(from_header([*_flat(document[0])]))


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


def _lines(rows: Iterable[Iterable[Any]]) -> Iterator[Line]:
    return (line for line in enumerate(([*map(_text, row)] for row in rows), 1) if any(line[1]))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(item for item in value if isinstance(item, str))
    return "" if value is None or isinstance(value, dict) else str(value).strip()
