"""The recordings in a folder tree, each with the annotation files that bear its name."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from detection.annotations.recordings import bare_name

_MEDIA = """3gp aac ac3 aif aifc aiff amr ape au avi bwf caf eac3 flac flv m2ts m4a m4b m4v mka mkv
mov mp2 mp3 mp4 mpeg mpg mts mxf oga ogg ogv opus sph ts w64 wav weba webm wma wmv wv"""
# Likeliest first: text may be show notes, and subtitles are only approximate.
_TRUTH = "tsv trs textgrid eaf csv xlsx segments lab txt json rttm vtt srt"
MEDIA_SUFFIXES = {f".{ending}" for ending in _MEDIA.split()}
TRUTH_SUFFIXES = [f".{ending}" for ending in _TRUTH.split()]


class Entry(NamedTuple):
    media: Path
    truths: list[Path]


def scan(folder: Path, on_error: Callable[[OSError], None]) -> list[Entry]:
    """Annotations beside a recording win. Others pair only where the name is unambiguous."""
    paths = list(_files(folder, on_error))
    media = [path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES]
    namesakes = _by_name(media)
    truths = _by_name(p for suffix in TRUTH_SUFFIXES for p in paths if p.suffix.lower() == suffix)
    entries = []
    for path in media:
        name = bare_name(path.stem)
        found = [truth for truth in truths[name] if truth.parent == path.parent]
        if not found and _share_a_folder(namesakes[name]) and _share_a_folder(truths[name]):
            found = truths[name]
        entries.append(Entry(path, found))
    return entries


def _files(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """In order, without hidden files or the site's own."""
    own = {settings.DATA_DIR, settings.MEDIA_ROOT}
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(x for x in folders if x[0] != "." and Path(parent, x) not in own)
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def _by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[bare_name(path.stem)].append(path)
    return groups


def _share_a_folder(paths: list[Path]) -> bool:
    return len({path.parent for path in paths}) == 1
