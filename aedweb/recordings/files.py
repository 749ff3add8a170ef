"""Files are written in the scratch folder and renamed into place, so none is seen half-written."""

import os
import shutil
import zipfile
from pathlib import Path

from django.core.files.storage import default_storage
from django.db.models.fields.files import FieldFile

from aedweb.recordings.models import Recording


def flush_to_disk(path: Path) -> None:
    """Slow for a large file, so it is done before the transaction that keeps the file."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def keep(draft: Path, recording: Recording, name: str) -> str:
    """Move a finished file into the recording's folder, and return its name in the storage."""
    stored = f"{recording.folder}/{name}"
    target = Path(default_storage.path(stored))
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft.chmod(0o600)
    draft.replace(target)
    return stored


def is_whole(file: FieldFile) -> bool:
    """Whether an .npz or .m4a file is there and not cut short, at the cost of a few reads."""
    if not file or not (path := Path(file.path)).is_file():
        return False
    return _is_whole_mp4(path) if path.suffix == ".m4a" else zipfile.is_zipfile(path)


def _is_whole_mp4(path: Path) -> bool:
    """Each box begins with its length and kind, and the last one ends with the file."""
    size, position, kinds = path.stat().st_size, 0, set()
    with path.open("rb") as file:
        while position < size:
            file.seek(position)
            length, kind = int.from_bytes(file.read(4)), file.read(4)
            kinds.add(kind)
            position += length or size
    return position == size and {b"moov", b"mdat"} <= kinds


def delete_folder(recording: Recording) -> None:
    shutil.rmtree(default_storage.path(recording.folder), ignore_errors=True)
