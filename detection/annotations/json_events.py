"""Events as JSON: what `aedweb analyze` writes, or any list of objects with times."""

from collections.abc import Iterator
from typing import Any

from detection.annotations.collector import Collector
from detection.annotations.columns import Line, from_header
from detection.annotations.rows import Annotations
from detection.annotations.table import read_table
from detection.core.errors import AnnotationError

_MAX_KEYS = 30


def recognises(document: Any) -> bool:
    if isinstance(document, dict):
        return "events" in document
    return not document or (isinstance(document[0], dict) and bool(from_header([*document[0]])))


def read(document: Any) -> Annotations:
    events = document["events"] if isinstance(document, dict) else document
    if not isinstance(events, list) or not all(isinstance(event, dict) for event in events):
        raise AnnotationError("The events of this JSON file are not a list of objects.")
    collector = Collector("JSON events", "Event")
    keys = list(dict.fromkeys(key for event in events for key in event))[:_MAX_KEYS]
    if events and not from_header(keys):
        raise AnnotationError("The events of this JSON file have no start and end.")
    read_table(_lines(keys, events), collector)
    return collector.finish()


def _lines(keys: list[str], events: list[dict[str, Any]]) -> Iterator[Line]:
    if keys:
        yield 0, keys
    for number, event in enumerate(events, 1):
        if event and any(cells := [_text(event.get(key)) for key in keys]):
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(item for item in value if isinstance(item, str))
    return "" if value is None or isinstance(value, dict) else str(value).strip()
