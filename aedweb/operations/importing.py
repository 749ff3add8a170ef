"""Takes one file of a folder tree into the library, with what its tags and its path say."""

import hashlib
from pathlib import Path

from django.core.files import File

from aedweb.analyses.actions import Submission, submit
from aedweb.operations.models import ImportedFile
from aedweb.recordings.dates import date_of
from aedweb.recordings.models import Recording
from detection.core.errors import AudioError


def import_file(path: Path, root: Path, show: str) -> Submission:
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
        submission = Submission(known.recording, created=False)
    else:
        submission = _submit(path, place, source, show)
        defaults = {"recording": submission.recording}
        ImportedFile.objects.get_or_create(fingerprint=fingerprint, defaults=defaults)
    if not (recording := submission.recording).source:
        # It was uploaded, or imported by 0.1, so its path is news.
        row = Recording.objects.filter(pk=recording.pk)
        row.filter(date=None).update(date=date_of(recording.tags or _tags(path), place))
        row.update(source=source)
    return submission


def fingerprint_of(path: Path) -> str:
    """Changes whenever the file is written, moved or replaced."""
    status = path.stat()
    identity = ascii((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(identity.encode()).hexdigest()


def _submit(path: Path, place: Path, source: str, show: str) -> Submission:
    tags = _tags(path)
    with path.open("rb") as opened:
        file = File(opened, name=str(place))
        title = tags.get("title", "")
        return submit(file, title=title, show=show, bulk=True, source=source, tags=tags)


def _tags(path: Path) -> dict[str, str]:
    from detection.audio.tags import read_tags

    return read_tags(path)
