"""Takes a folder tree into the library, once or as it changes."""

import math
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import IntegrityError

from aedweb.analyses.actions import facts_of, reanalyse, submit
from aedweb.jobs.models import Job
from aedweb.operations.models import ImportedFile
from aedweb.recordings import files
from aedweb.recordings.air_time import date_of
from aedweb.recordings.models import Recording, fingerprint_of, new_folder
from detection.annotations import recordings as pairing
from detection.core.errors import AudioError

POLL_SECONDS = 1.0
# Looking at a large tree may take this share of the time.
LOOKING_SHARE = 0.1
BLOCK_BYTES = 2**20
_HIDDEN = re.compile(r"(?i)\.|[#@$](eadir|recycle|(recently-)?snapshot)\b|lost\+found|~snapshot")
# Each recording, with the annotation files that bear its name.
Found = dict[Path, list[Path]]


def scan(folder: Path, on_error: Callable[[OSError], None]) -> Found:
    """Annotations beside a recording win. Others pair only where the name is unambiguous."""
    paths = list(_files(folder, on_error))
    media = [path for path in paths if path.suffix.lower() in pairing.MEDIA_SUFFIXES]
    truths = [p for end in pairing.ANNOTATION_SUFFIXES for p in paths if p.suffix.lower() == end]
    found: Found = {path: [] for path in media}
    named = ({path: [pairing.bare_name(path.stem)] for path in side} for side in (media, truths))
    for recordings, notes in pairing.namesakes(*named):
        is_clear = all(len({path.parent for path in side}) == 1 for side in (recordings, notes))
        elsewhere = notes if is_clear else []
        for path in recordings:
            found[path] = [file for file in notes if file.parent == path.parent] or elsewhere
    return found


def _files(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """In order, without hidden files, the site's own, or a file server's bins and snapshots."""
    own = {settings.DATA_DIR, settings.MEDIA_ROOT}
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(x for x in folders if not (_HIDDEN.match(x) or Path(parent, x) in own))
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def import_file(path: Path, root: Path, show: str, in_place: bool) -> tuple[Recording, str]:
    """Its recording, and whether that was "queued", "updated", "moved" or "skipped"."""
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
        tags = read_tags(path)
        share = next(folder for folder in path.parents if folder == root or folder.is_mount())
        earlier = Recording.objects.filter(source=source).first()
        if earlier and (outcome := _follow(earlier, path)):
            recording = Recording.objects.get(pk=earlier.pk)
        else:
            file = files.refer_to(path, bytes(share)) if in_place else path
            title = tags.get("title", "")
            recording, new = submit(
                file, title=title, show=show, bulk=True, place=place, source=source
            )
            outcome = "queued" if new else "skipped"
        ImportedFile.objects.get_or_create(
            fingerprint=fingerprint, defaults={"recording": recording}
        )
    row = Recording.objects.filter(pk=recording.pk)
    if not recording.source:
        # It was uploaded, or imported by 0.1, so its path is news.
        aired = date_of(recording.tags or read_tags(path), place, recording.aired)
        row.filter(aired=recording.aired).update(aired=aired)
        row.update(source=source)
    elif recording.source != source and recording.in_place and recording.reference.file == path:
        row.update(source=source)
        outcome = "moved"
    return recording, outcome


def _follow(earlier: Recording, path: Path) -> str:
    """The outcome, if the file is more of the one that was here, or is being copied here again.

    A copy is about to be replaced, so all of it is compared. Of a file in place, a sample is left.
    """
    if earlier.in_place:
        old, new = bytes(earlier.reference.sample), files.sample_of(path, earlier.size)
        lengths, before = (len(new), path.stat().st_size), (len(old), earlier.size)
        is_part = bool(new) and lengths < before and old.startswith(new)
        has_grown = bool(old) and lengths > before and new.startswith(old)
    elif earlier.has_original:
        is_part = _continues(earlier.original_path(), path, same_header=True)
        has_grown = not is_part and _continues(path, earlier.original_path())
    else:
        return ""
    return "skipped" if is_part else "updated" if has_grown and _extend(earlier, path) else ""


def watch(look: Callable[[], Found], settle: float, take: Callable[..., bool]) -> None:
    """Offers each recording to `take` once its files have not changed for `settle` seconds.

    One that is not taken is offered again. Looking again and again also works on network shares.
    """
    due: dict[tuple[str, ...], float] = {}
    while True:
        started = time.monotonic()
        entries = {_state_of(*entry): entry for entry in look().items()}
        now = time.monotonic()
        due = {state: due.get(state, now + settle) for state in entries if state}
        for state in due:
            # Taking in the files before it may have taken long.
            if due[state] <= now and _state_of(*entries[state]) == state:
                due[state] = math.inf if take(*entries[state]) else now + settle
        time.sleep(max(POLL_SECONDS, (now - started) / LOOKING_SHARE))


def _state_of(media: Path, truths: list[Path]) -> tuple[str, ...]:
    """Empty if a file has just gone."""
    with suppress(OSError):
        return tuple(map(fingerprint_of, (media, *truths)))
    return ()


def _continues(whole: Path, part: Path, *, same_header: bool = False) -> bool:
    """Zeros in `part` count as unwritten, since some programs set the file's size first."""
    if whole.stat().st_size < part.stat().st_size:
        return False
    written = changed = 0
    with whole.open("rb") as new, part.open("rb") as old:
        while changed <= files.HEADER_BYTES and (block := old.read(BLOCK_BYTES)):
            before = np.frombuffer(block, np.uint8)
            after = np.frombuffer(new.read(len(block)).ljust(len(block), b"\0"), np.uint8)
            written += int(np.count_nonzero(before))
            changed += int(np.count_nonzero(before[before != after]))
    return changed <= (0 if same_header else min(files.HEADER_BYTES, files.HEADER_SHARE * written))


def _extend(recording: Recording, path: Path) -> bool:
    """Give a recording that was imported half written its whole file, unless the library has it.

    What people decided is anchored in time, and so holds. The files move to a new folder, so
    that nothing which was made from the first part is taken for the whole.
    """
    file = files.refer_to(path, recording.reference.share) if recording.in_place else path
    if Recording.objects.filter(sha256=files.sha256_of(file)).exists():
        return False
    with files.scratch_copy(file, recording.filename) as draft:
        # Of the copy, since the file may be growing again.
        sha256, facts = files.sha256_of(file if recording.in_place else draft), facts_of(draft)
        moved = Recording(pk=recording.pk, folder=new_folder())
        # Another import may be quicker.
        with suppress(IntegrityError), files.adding(moved):
            row = Recording.objects.locked().filter(pk=recording.pk, folder=recording.folder)
            if not list(row):
                raise AudioError("Its first part has just changed. Import it again.")
            row.update(folder=moved.folder, sha256=sha256, playback="", peaks="", **facts)
            files.keep_original(draft, moved, file)
            _start_again(recording, moved, draft.parent)
            return True
    return False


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
