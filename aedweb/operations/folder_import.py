"""Takes a folder tree into the library, once or as it changes."""

import hashlib
import math
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.core.files import File
from django.db import IntegrityError

from aedweb.analyses.actions import reanalyse, submit
from aedweb.jobs.models import Job
from aedweb.operations.models import ImportedFile
from aedweb.recordings import files
from aedweb.recordings.dates import date_of
from aedweb.recordings.models import Recording, new_folder
from detection.annotations.chapters import clean_chapters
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
BLOCK_BYTES = 2**20
# A recorder goes back to its header to write lengths and an index: this share, up to these bytes.
HEADER_SHARE, HEADER_BYTES = 0.01, 2**14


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
    for recordings, notes in namesakes(_named(media), _named(truths)):
        elsewhere = notes if _share_a_folder(recordings) and _share_a_folder(notes) else []
        for path in recordings:
            found[path] = [file for file in notes if file.parent == path.parent] or elsewhere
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
        row.filter(aired=None).update(aired=date_of(recording.tags or read_tags(path), place))
        row.update(source=source)
    return recording, outcome


def _take_in(path: Path, place: Path, source: str, show: str) -> tuple[Recording, str]:
    from detection.audio.media import read_tags

    tags, earlier = read_tags(path), Recording.objects.filter(source=source).first()
    with path.open("rb") as opened:
        file, title = File(opened, name=str(place)), tags.get("title", "")
        if earlier and earlier.has_original:
            if _continues(earlier.original_path(), path, same_header=True):
                # It is being copied here once more.
                return earlier, "skipped"
            if _continues(path, earlier.original_path()) and _extend(earlier, file, tags):
                earlier.refresh_from_db()
                return earlier, "updated"
        recording, created = submit(file, title=title, show=show, bulk=True, source=source)
    return recording, "queued" if created else "skipped"


def fingerprint_of(path: Path) -> str:
    """Changes whenever the file is written, moved or replaced."""
    status = path.stat()
    identity = ascii((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(identity.encode()).hexdigest()


def watch(
    look: Callable[[], list[FoundRecording]], settle: float, take: Callable[[FoundRecording], bool]
) -> None:
    """Offers each recording to `take` once its files have not changed for `settle` seconds.

    One that is not taken is offered again. Looking again and again also works on network shares.
    """
    due: dict[tuple[str, ...], float] = {}
    while True:
        started = time.monotonic()
        entries = {_state_of(entry): entry for entry in look()}
        now = time.monotonic()
        due = {state: due.get(state, now + settle) for state in entries if state}
        for state in due:
            # Taking in the files before it may have taken long.
            if due[state] <= now and _state_of(entries[state]) == state:
                due[state] = math.inf if take(entries[state]) else now + settle
        time.sleep(max(POLL_SECONDS, (now - started) / LOOKING_SHARE))


def _state_of(entry: FoundRecording) -> tuple[str, ...]:
    """Empty if a file has just gone."""
    with suppress(OSError):
        return tuple(map(fingerprint_of, (entry.media, *entry.truths)))
    return ()


def _continues(whole: Path, part: Path, *, same_header: bool = False) -> bool:
    """Zeros in `part` count as unwritten, since some programs set the file's size first."""
    if whole.stat().st_size < part.stat().st_size:
        return False
    written = changed = 0
    with whole.open("rb") as new, part.open("rb") as old:
        while changed <= HEADER_BYTES and (block := old.read(BLOCK_BYTES)):
            before = np.frombuffer(block, np.uint8)
            after = np.frombuffer(new.read(len(block)).ljust(len(block), b"\0"), np.uint8)
            written += int(np.count_nonzero(before))
            changed += int(np.count_nonzero(before[before != after]))
    return changed <= (0 if same_header else min(HEADER_BYTES, HEADER_SHARE * written))


def _extend(recording: Recording, file: File, tags: dict[str, str]) -> bool:
    """Give a recording that was imported half written its whole file, unless the library has it.

    What people decided is anchored in time, and so holds. The files move to a new folder, so
    that nothing which was made from the first part is taken for the whole.
    """
    from detection.audio.decode import probe
    from detection.audio.media import read_chapters

    if Recording.objects.filter(sha256=files.sha256_of(file)).exists():
        return False
    with files.scratch_copy(file, recording.filename) as draft:
        duration = probe(draft).duration
        # Of the copy, since the file may be growing again.
        with draft.open("rb") as copy:
            sha256 = files.sha256_of(File(copy))
        files.flush_to_disk(draft)
        facts = {"sha256": sha256, "size": draft.stat().st_size, "duration": duration, "tags": tags}
        facts["given_chapters"] = clean_chapters(read_chapters(draft))
        moved = Recording(pk=recording.pk, folder=new_folder())
        try:
            with files.adding(moved):
                row = Recording.objects.locked().filter(pk=recording.pk, folder=recording.folder)
                if not list(row):
                    raise AudioError("Its first part has just changed. Import it again.")
                original = files.keep(draft, moved, draft.name)
                row.update(folder=moved.folder, original=original, playback="", peaks="", **facts)
                _start_again(recording, moved, draft.parent)
        except IntegrityError:
            # Another import was quicker.
            return False
    return True


def _start_again(part: Recording, moved: Recording, scratch: Path) -> None:
    ImportedFile.objects.filter(recording=part).delete()
    made_from_part = ("make_playback", "render_video")
    Job.objects.filter(name__in=made_from_part, arguments__recording_id=part.pk).delete()
    analyses = list(part.analyses.all())
    part.analyses.filter(is_current=False).delete_with_jobs()
    for analysis in analyses:
        # The first part's result is shown until the new one is there.
        if analysis.is_current and files.is_whole(analysis.evidence):
            copy = Path(shutil.copy(analysis.evidence.path, scratch))
            analysis.evidence = files.keep(copy, moved, analysis.evidence_name)
            analysis.save(update_fields=["evidence"])
        shows = analysis.is_current or (analysis.takes_over and not analysis.finished_at)
        if shows or not (analysis.detector.retired and analysis.finished_at):
            reanalyse(part, analysis.detector, take_over=shows, bulk=True)
    # The break may have cut a word in two.
    if pieces := list(part.transcript_pieces.exclude(spans=[]).values_list("spans", "pk")):
        _, last = max(pieces, key=lambda piece: piece[0][-1])
        part.transcript_pieces.filter(pk=last).update(outdated=True)
    files.delete_on_commit(part.folder)
