"""Pairing files and recordings by name, for the readers, `evaluate` and `import` alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar
from urllib.parse import unquote

This = TypeVar("This")
That = TypeVar("That")

_MEDIA = """3gp aac ac3 aif aifc aiff amr ape au avi bwf caf eac3 flac flv m2ts m4a m4b m4v mka mkv
mov mp2 mp3 mp4 mpeg mpg mts mxf oga ogg ogv opus sph ts w64 wav weba webm wma wmv wv"""
# Likeliest first: text may be show notes, and subtitles are only approximate.
_ANNOTATIONS = "tsv trs textgrid eaf csv xlsx segments lab txt json rttm vtt srt"
MEDIA_SUFFIXES = {f".{ending}" for ending in _MEDIA.split()}
ANNOTATION_SUFFIXES = [f".{ending}" for ending in _ANNOTATIONS.split()]
# Only these are cut off, because names such as "2024.05.01" or "ep.12" have dots of their own.
_EXTENSION = re.compile(rf"\.({'|'.join(_MEDIA.split() + _ANNOTATIONS.split())})$")


def is_file_name(text: str) -> bool:
    return bool(_EXTENSION.search(text.casefold()))


def bare_name(name: str) -> str:
    """A name without folders, extension, case or the choice between spaces and underscores."""
    last = re.split(r"[/\\]", unquote(name).strip())[-1]
    folded = unicodedata.normalize("NFC", last).casefold()
    return re.sub(r"[\s_]+", "_", _EXTENSION.sub("", folded))


def namesakes(
    these: Mapping[This, Sequence[str]], those: Mapping[That, Sequence[str]]
) -> Iterator[tuple[list[This], list[That]]]:
    """The things on each side that go by one name. The closest likeness comes first, and wins.

    Each thing is given with its names, the most telling first.
    """
    these, those = dict(these), dict(those)
    ranks = max(map(len, (*these.values(), *those.values())), default=0)
    for rank in range(ranks):
        for key in (str, bare_name, _without_upload_prefix):
            left, right = _grouped(these, rank, key), _grouped(those, rank, key)
            for name in left:
                if name in right:
                    yield left[name], right[name]
                    for this in left[name]:
                        del these[this]
                    for that in right[name]:
                        del those[that]


def match_recording(recordings: Sequence[str], names: Iterable[str]) -> str | None:
    """The one of `recordings` that goes by any of `names`; `None` if none or several do."""
    groups = namesakes({name: [name] for name in names}, {name: [name] for name in recordings})
    _, matches = next(groups, ([], []))
    return matches[0] if len(matches) == 1 else None


def _grouped(
    things: Mapping[This, Sequence[str]], rank: int, key: Callable[[str], str]
) -> dict[str, list[This]]:
    groups = defaultdict(list)
    for thing, names in things.items():
        if name := next(filter(None, reversed(names[: rank + 1])), ""):
            groups[key(name)].append(thing)
    return groups


def _without_upload_prefix(name: str) -> str:
    """Label Studio puts eight hex digits before the name of an uploaded file."""
    return re.sub(r"^[0-9a-f]{8}-", "", bare_name(name))
