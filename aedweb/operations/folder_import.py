"""Takes a folder tree into the library, once or as it changes."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File

from aedweb.analyses.actions import submit
from aedweb.operations.growing import continues, extend
from aedweb.operations.models import ImportedFile
from aedweb.recordings.dates import date_of
from aedweb.recordings.models import Recording
from detection.annotations.recordings import (
    ANNOTATION_SUFFIXES,
    MEDIA_SUFFIXES,
    bare_name,
    namesakes,
)
from detection.core.errors import AudioError

POLL_SECONDS = 1.0
# Looking at a large tree may take this share of the time.
LOOKING_SHARE = 0.1


class FoundRecording(NamedTuple):
    """A recording, with the annotation files that bear its name."""

    media: Path
    truths: list[Path]


def scan(folder: Path, on_error: Callable[[OSError], None]) -> list[FoundRecording]:
    """Annotations beside a recording win. Others pair only where the name is unambiguous."""
    paths = list(_files(folder, on_error))
    media = [path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES]
    truths = [p for suffix in ANNOTATION_SUFFIXES for p in paths if p.suffix.lower() == suffix]
    found = {}
    for recordings, files in namesakes(_named(media), _named(truths)):
        elsewhere = files if _share_a_folder(recordings) and _share_a_folder(files) else []
        for path in recordings:
            found[path] = [file for file in files if file.parent == path.parent] or elsewhere
    return [FoundRecording(path, found.get(path, [])) for path in media]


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


def import_file(path: Path, root: Path, show: str) -> tuple[Recording, str]:
    """Its recording, and whether that was "queued", "updated" or "skipped"."""
    from detection.audio.media import read_tags

    # Opening a pipe would wait for ever.
    if not path.is_file():
        path.stat()
        raise AudioError("This is not a file.")
    fingerprint = fingerprint_of(path)
    # Folders above the root, such as a backup's, say nothing about the broadcast.
    place = path.relative_to(root.parent)
    source = str(path).encode(errors="replace").decode()
    known = ImportedFile.objects.filter(fingerprint=fingerprint).first()
    if known and known.recording.has_original:
        recording, outcome = known.recording, "skipped"
    else:
        recording, outcome = _take_in(path, place, source, show)
        ImportedFile.objects.get_or_create(
            fingerprint=fingerprint, defaults={"recording": recording}
        )
    if not recording.source:
        # It was uploaded, or imported by 0.1, so its path is news.
        row = Recording.objects.filter(pk=recording.pk)
        row.filter(date=None).update(date=date_of(recording.tags or read_tags(path), place))
        row.update(source=source)
    return recording, outcome


def _take_in(path: Path, place: Path, source: str, show: str) -> tuple[Recording, str]:
    from detection.audio.media import read_tags

    tags, earlier = read_tags(path), Recording.objects.filter(source=source).first()
    with path.open("rb") as opened:
        file, title = File(opened, name=str(place)), tags.get("title", "")
        if earlier and earlier.has_original:
            if continues(earlier.original_path(), path, same_header=True):
                # It is being copied here once more.
                return earlier, "skipped"
            if continues(path, earlier.original_path()) and extend(earlier, file, tags):
                earlier.refresh_from_db()
                return earlier, "updated"
        recording, created = submit(
            file, title=title, show=show, bulk=True, source=source, tags=tags
        )
    return recording, "queued" if created else "skipped"


def fingerprint_of(path: Path) -> str:
    """Changes whenever the file is written, moved or replaced."""
    status = path.stat()
    identity = ascii((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(identity.encode()).hexdigest()


class Watch:
    """Offers each recording once it and its annotations have not changed for `settle` seconds.

    It looks at the tree again and again, which also works on network shares.
    """

    def __init__(self, folder: Path, settle: float, on_error: Callable[[OSError], None]) -> None:
        self._folder, self._settle, self._on_error = folder, settle, on_error
        self._first_seen: dict[tuple[str, ...], float] = {}
        self._offered: set[tuple[str, ...]] = set()
        self._unreadable: set[str] = set()

    def __iter__(self) -> Iterator[FoundRecording]:
        while True:
            started = time.monotonic()
            settled = self._settled()
            looking = time.monotonic() - started
            for state, entry in settled.items():
                # Taking in the files before it may have taken long.
                if _state_of(entry) == state:
                    self._offered.add(state)
                    yield entry
            time.sleep(max(POLL_SECONDS, looking / LOOKING_SHARE))

    def offer_again(self, entry: FoundRecording) -> None:
        self._offered.discard(state := _state_of(entry))
        self._first_seen.pop(state, None)

    def _settled(self) -> dict[tuple[str, ...], FoundRecording]:
        entries = {_state_of(entry): entry for entry in scan(self._folder, self._report_once)}
        now = time.monotonic()
        self._first_seen = {state: self._first_seen.get(state, now) for state in entries if state}
        self._offered &= entries.keys()
        return {
            state: entries[state]
            for state, since in self._first_seen.items()
            if now - since >= self._settle and state not in self._offered
        }

    def _report_once(self, error: OSError) -> None:
        if error.filename not in self._unreadable:
            self._unreadable.add(error.filename)
            self._on_error(error)


def _state_of(entry: FoundRecording) -> tuple[str, ...]:
    """Empty if a file has just gone."""
    with suppress(OSError):
        return tuple(map(fingerprint_of, (entry.media, *entry.truths)))
    return ()
