"""XML as a stream of tags. A tree would take thirty times the size of its file."""

from collections.abc import Iterator
from typing import IO, NamedTuple, NoReturn
from xml.parsers import expat

from detection.core.errors import AnnotationError

_CHUNK = 2**16
# The parser holds an unfinished tag, the open tags and every name that it has seen.
_LONGEST_TAG = 2**20
_MAX_DEPTH = 100
_MAX_NAMES = 10_000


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
