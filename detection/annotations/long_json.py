"""JSON whose long lists stay text until they are gone through. Objects take ten times as much.

The standard library does the parsing. ijson and msgspec refuse the NaN that Python's tools write.
"""

import json
from array import array
from collections.abc import Iterator
from contextlib import suppress
from json.decoder import JSONArray, JSONObject  # type: ignore[attr-defined]
from typing import Any

from detection.annotations.rows import MAX_ROWS
from detection.core.errors import AnnotationError

_LONG = 2**13
_MAX_HELD = 2**22
# What a member of an object takes beside its value, at least.
_NAME = 8
_decode = json.JSONDecoder().raw_decode


class LongList:
    def __init__(self, text: str) -> None:
        self._text, self._starts = text, array("I")

    def __iter__(self) -> Iterator[Any]:
        return (_Scanner().value(self._text, start)[0] for start in self._starts)

    def add(self, text: str, start: int) -> tuple[None, int]:
        """Checks an item, and keeps only its place."""
        if len(self._starts) > MAX_ROWS:
            raise AnnotationError(f"A list in JSON may have {MAX_ROWS:,} rows. Split the file.")
        self._starts.append(start)
        return None, _Scanner().value(text, start)[1]


AnyList = list | LongList


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    return (x for x in (value if isinstance(value, AnyList) else ()) if isinstance(x, dict))


def loads(text: str) -> Any:
    """As `json.loads`, and raises what it does."""
    decoder = json.JSONDecoder()
    decoder.scan_once = _Scanner().value  # type: ignore[attr-defined]
    return decoder.decode(text)


class _Scanner:
    """Each method gives the value that starts at a place, and where it ends."""

    _held = 0

    def value(self, text: str, start: int) -> tuple[Any, int]:
        if not text.startswith(("[", "{"), start):
            return _decode(text, start)
        # What does not end this soon is long or damaged, which its parts will show.
        with suppress(json.JSONDecodeError):
            value, length = _decode(text[start : start + _LONG])
            return value, start + length
        if text[start] == "{":
            return JSONObject((text, start + 1), True, self._member, None, None)
        items = LongList(text)
        return items, JSONArray((text, start + 1), items.add)[1]

    def _member(self, text: str, start: int) -> tuple[Any, int]:
        value, end = self.value(text, start)
        self._held += _NAME + min(end - start, _LONG)
        if self._held > _MAX_HELD:
            raise AnnotationError("This JSON has over 4 MB outside its long lists.")
        return value, end
