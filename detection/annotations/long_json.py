"""JSON whose long lists stay text until they are gone through. Objects take ten times as much."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from detection.core.errors import AnnotationError

_WINDOW = 2**16
_MAX_HELD = 2**22
_SPACE = re.compile(r"[ \t\n\r]*")
_decode = json.JSONDecoder().raw_decode


class LongList:
    """Each of its `parts` is a slice of the text with several items, or one item that is long."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parts: list[Any] = []

    def __iter__(self) -> Iterator[Any]:
        for part in self.parts:
            yield from json.loads(f"[{self.text[part]}]") if isinstance(part, slice) else [part]

    def add(self, start: int, end: int) -> None:
        last = self.parts[-1] if self.parts else None
        if isinstance(last, slice) and end - last.start < _WINDOW:
            start = self.parts.pop().start
        self.parts.append(slice(start, end))


AnyList = list | LongList


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    return (x for x in (value if isinstance(value, AnyList) else ()) if isinstance(x, dict))


def loads(text: str) -> Any:
    """As `json.loads`, and raises what it does."""
    scanner = _Scanner(text)
    value = scanner.value()
    if scanner.peek():
        raise json.JSONDecodeError("Extra data", text, scanner.at)
    return value


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self._window, self._base, self._held = "", 0, 0

    def peek(self) -> str:
        if space := _SPACE.match(self.text, self.at):
            self.at = space.end()
        return self.text[self.at : self.at + 1]

    def value(self) -> Any:
        if (mark := self.peek()) not in ("[", "{"):
            value, self.at = _decode(self.text, self.at)
            return value
        if self.at - self._base + _WINDOW > len(self._window):
            self._window, self._base = self.text[self.at : self.at + 2 * _WINDOW], self.at
        # What does not end within the window is long or damaged, which its parts will show.
        with suppress(json.JSONDecodeError):
            value, end = _decode(self._window, self.at - self._base)
            self.at = self._base + end
            return value
        return self._list() if mark == "[" else self._object()

    def _take(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise json.JSONDecodeError(f"Expecting '{marks[0]}' delimiter", self.text, self.at)
        self.at += 1
        return mark

    def _starts(self, closing: str) -> Iterator[int]:
        self.at += 1
        if self.peek() == closing:
            self.at += 1
            return
        yield self.at
        while self._take("," + closing) == ",":
            yield self.at

    def _list(self) -> LongList:
        items = LongList(self.text)
        for start in self._starts("]"):
            value = self.value()
            if self.at - start > 2 * _WINDOW:
                items.parts.append(value)
            else:
                items.add(start, self.at)
        return items

    def _object(self) -> dict[str, Any]:
        members = {}
        for start in self._starts("}"):
            if self.peek() != '"':
                raise json.JSONDecodeError("Expecting a name in double quotes", self.text, self.at)
            key = self.value()
            self._take(":")
            members[key] = self.value()
            self._held += self.at - start if self.at - start <= 2 * _WINDOW else 0
            if self._held > _MAX_HELD:
                raise AnnotationError("This JSON has over 4 MB outside its long lists.")
        return members
