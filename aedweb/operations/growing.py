"""A file that was imported while it was still being written, and has grown since."""

import shutil
from pathlib import Path

import numpy as np
from django.core.files import File
from django.db import IntegrityError

from aedweb.analyses.actions import reanalyse
from aedweb.jobs.models import Job
from aedweb.operations.models import ImportedFile
from aedweb.recordings import files
from aedweb.recordings.models import Recording, new_folder
from detection.core.errors import AudioError

BLOCK_BYTES = 2**20
# A recorder goes back to its header to write lengths and an index: this share, up to these bytes.
HEADER_SHARE, HEADER_BYTES = 0.01, 2**14


def continues(whole: Path, part: Path, *, same_header: bool = False) -> bool:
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


def extend(recording: Recording, file: File, tags: dict[str, str]) -> bool:
    """Give the recording its whole file, unless the library has that already.

    What people decided is anchored in time, and so holds. The files move to a new folder, so
    that nothing which was made from the first part is taken for the whole.
    """
    from detection.audio.decode import probe

    if Recording.objects.filter(sha256=files.sha256_of(file)).exists():
        return False
    with files.scratch_copy(file, recording.filename) as draft:
        duration = probe(draft).duration
        # Of the copy, since the file may be growing again.
        with draft.open("rb") as copy:
            sha256 = files.sha256_of(File(copy))
        files.flush_to_disk(draft)
        facts = {"sha256": sha256, "size": draft.stat().st_size, "duration": duration, "tags": tags}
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
