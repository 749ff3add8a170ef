"""XML and JSON, a piece at a time: as trees they take ten to thirty times their file's size."""

import json
from array import array
from collections.abc import Iterator
from contextlib import suppress
from json.decoder import JSONArray, JSONObject  # type: ignore[attr-defined]
from typing import IO, Any, NamedTuple, NoReturn
from xml.parsers import expat

from detection.annotations.rows import MAX_ROWS
from detection.core.errors import AnnotationError

_CHUNK = 2**16
# The XML parser holds an unfinished tag, the open tags and every name that it has seen.
_LONGEST_TAG = 2**20
_MAX_DEPTH = 100
_MAX_NAMES = 10_000
# In characters of JSON.
_LONG = 2**13
_MAX_HELD = 2**22
# What a member of an object takes beside its value, at least.
_NAME = 8
_decode = json.JSONDecoder().raw_decode


class Tag(NamedTuple):
    """`name` has no prefix, and starts with a slash in an end tag. `text` is what follows."""

    name: str
    attributes: dict[str, str]
    text: str


def read_tags(file: IO[bytes] | IO[str]) -> Iterator[Tag]:
    names: dict[str, str] = {}
    found: list[tuple[str, dict[str, str], list[str]]] = []
    depth = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > _MAX_DEPTH or len(names) > _MAX_NAMES:
            raise AnnotationError("This XML is nested too deeply, or has too many kinds of tag.")
        found.append((name.rpartition(":")[2], attributes, []))

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        found.append(("/" + name.rpartition(":")[2], {}, []))

    parser = expat.ParserCreate(intern=names)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: found[-1][2].append(text)
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
    parser.SkippedEntityHandler = _refuse_declaration
    waiting, is_last = 0, False
    while not is_last:
        chunk, before = file.read(_CHUNK), len(found)
        is_last = not chunk
        try:
            parser.Parse(chunk, is_last)
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise AnnotationError(f"This XML is damaged: {error}.") from error
        if (waiting := waiting + len(chunk) if len(found) == before else 0) > _LONGEST_TAG:
            raise AnnotationError("This XML has a tag or a text of over 1 MB.")
        # The last tag's text may go on in the next chunk.
        ready = slice(None if is_last else -1)
        yield from (Tag(name, attributes, "".join(text)) for name, attributes, text in found[ready])
        del found[ready]


def _refuse_declaration(*_: object) -> NoReturn:
    raise AnnotationError("This XML declares entities or defaults, which are never expanded.")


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
Object = dict[str, Any]


def objects_in(value: Any) -> Iterator[Object]:
    return (x for x in (value if isinstance(value, AnyList) else ()) if isinstance(x, dict))


def load_json(text: str) -> Any:
    """Long lists stay text until they are gone through.

    The standard library does the parsing: ijson and msgspec refuse the NaN that Python writes.
    """
    decoder = json.JSONDecoder()
    decoder.scan_once = _Scanner().value  # type: ignore[attr-defined]
    try:
        return decoder.decode(text)
    except (RecursionError, ValueError) as error:
        raise AnnotationError(f"This JSON is damaged: {error}.") from error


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
