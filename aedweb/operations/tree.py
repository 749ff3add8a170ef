"""The recordings in a folder tree, each with the annotation files that bear its name."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from detection.annotations.recordings import (
    ANNOTATION_SUFFIXES,
    MEDIA_SUFFIXES,
    bare_name,
    namesakes,
)


class Entry(NamedTuple):
    media: Path
    truths: list[Path]


def scan(folder: Path, on_error: Callable[[OSError], None]) -> list[Entry]:
    """Annotations beside a recording win. Others pair only where the name is unambiguous."""
    paths = list(_files(folder, on_error))
    media = [path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES]
    truths = [p for suffix in ANNOTATION_SUFFIXES for p in paths if p.suffix.lower() == suffix]
    found = {}
    for recordings, files in namesakes(_named(media), _named(truths)):
        elsewhere = files if _share_a_folder(recordings) and _share_a_folder(files) else []
        for path in recordings:
            found[path] = [file for file in files if file.parent == path.parent] or elsewhere
    return [Entry(path, found.get(path, [])) for path in media]


def _files(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """In order, without hidden files or the site's own."""
    own = {settings.DATA_DIR, settings.MEDIA_ROOT}
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(x for x in folders if x[0] != "." and Path(parent, x) not in own)
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def _named(paths: Iterable[Path]) -> dict[Path, list[str]]:
    return {path: [bare_name(path.stem)] for path in paths}


def _share_a_folder(paths: list[Path]) -> bool:
    return len({path.parent for path in paths}) == 1
