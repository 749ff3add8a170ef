"""Events and transcripts as JSON: any list of objects with times, alone or under a known key."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from detection.annotations import label_studio
from detection.annotations.headers import MAX_COLUMNS, Line, from_header
from detection.annotations.rows import Collector
from detection.annotations.streaming import AnyList, Object, load_json, objects_in
from detection.annotations.table import read_table
from detection.annotations.units import TableCollector
from detection.annotations.vocabulary import said_in
from detection.core.errors import AnnotationError
from detection.core.events import Span
from detection.core.transcript import UNSPACED_LETTERS

# Ours, then Podcasting 2.0's and Whisper's, whisper.cpp's, and other recognisers'.
_LISTS = ("events", "segments", "transcription", "utterances", "chunks")
_UNTIMED_LETTERS = 100
_WORD_START = re.compile(rf"(?<![^ ])|[{UNSPACED_LETTERS}](?<=\w)")


def read(text: str, collector: TableCollector) -> None:
    if not _holds_events(document := load_json(text)):
        tasks = objects_in(document if isinstance(document, AnyList) else [document])
        return label_studio.read_tasks(tasks, collector)
    document = document if isinstance(document, dict) else {"events": document}
    key = next(key for key in _LISTS if key in document)
    items = document[key]
    collector.format = "JSON events" if key == "events" else "JSON transcript"
    collector.place = "Event" if key == "events" else "Segment"
    if isinstance(items, AnyList) and all(isinstance(item, list) for item in items):
        return read_table(_lines(items), collector)
    if not isinstance(items, AnyList) or not all(isinstance(item, dict) for item in items):
        raise AnnotationError(f"The {key} of this JSON file are not a list of objects.")
    if isinstance(length := document.get("duration"), float | int):
        collector.duration = collector.duration or length

    def events() -> Iterator[Object]:
        return map(_flat, items) if key == "events" else _as_transcript(map(_flat, items))

    keys: list[str] = []
    for event in events():
        keys += islice((x for x in event if x not in keys), MAX_COLUMNS - len(keys))
    if not from_header(keys):
        raise AnnotationError(f"The {key} of this JSON file have no start and end.")
    read_table(chain([(0, keys)], _lines(map(x.get, keys) for x in events())), collector)


def read_lines(text: str, collector: Collector) -> Iterator[tuple[Span, str, str]]:
    """Each segment's time, words and speaker. Where words have times, it comes in parts."""
    items, collector.place = load_json(text), "Segment"
    if isinstance(items, dict):
        items = _first(items, *_LISTS[1:])
    segments = (_flat(item) | {"words": item.get("words")} for item in objects_in(items))
    for number, segment in enumerate(_as_transcript(segments), 1):
        if not (said := said_in(_text(_first(segment, "transcript", "body")))):
            continue
        first = _first(segment, "start", "startTime", "from")
        span = collector.span(number, first, _first(segment, "end", "endTime", "to"))
        speaker, start, end = _text(segment.get("speaker")), 0, 0
        # Only the segment's text has the spaces, and the words that could not be timed.
        for word in objects_in(segment["words"]):
            written = _text(_first(word, "word", "text"))
            at = said.find(written, end, end + len(written) + _UNTIMED_LETTERS)
            if written and at >= 0 and None not in (word.get("start"), word.get("end")):
                if _WORD_START.match(said, at):
                    yield span, said[start:at], speaker
                    span, start = collector.span(number, word["start"], word["end"]), at
                end = at + len(written)
        yield span, said[start:], speaker


def _first(item: Object, *keys: str) -> Any:
    return next((item[key] for key in keys if key in item), None)


def _holds_events(document: Any) -> bool:
    if isinstance(document, dict):
        return "events" in document or any(isinstance(document.get(key), AnyList) for key in _LISTS)
    first: Any = next(iter(document), [])
    has_times = isinstance(first, dict) and bool(from_header([*_flat(first)]))
    return has_times or isinstance(first, list)


def _flat(item: Object) -> Object:
    """Times can lie one level down. Words with times of their own only repeat their segment."""
    flat: Object = {}
    for key, value in item.items():
        if isinstance(value, dict):
            if key in ("timestamps", "segment"):
                flat |= value
        elif key == "timestamp" and isinstance(value, list) and len(value) == 2:
            flat["start"], flat["end"] = value
        elif not isinstance(value, AnyList) or key not in ("words", "tokens", "chars"):
            flat[key] = value
    return flat


def _as_transcript(segments: Iterable[Object]) -> Iterator[Object]:
    """A segment's text is words, however short. In Podcasting 2.0 a name holds until the next."""
    speaker = None
    for segment in segments:
        if "text" in segment:
            segment["transcript"] = segment.pop("text")
        if "body" in segment:
            speaker = segment["speaker"] = segment.get("speaker") or speaker
        yield segment


def _lines(rows: Iterable[Iterable[Any]]) -> Iterator[Line]:
    for number, row in enumerate(rows, 1):
        if any(cells := [*map(_text, islice(row, MAX_COLUMNS + 1))]):
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, AnyList):
        return "+".join(item for item in value if isinstance(item, str))
    return "" if value is None or isinstance(value, dict) else str(value).strip()
