"""Files are written in the scratch folder and renamed into place, so none is seen half-written."""

import os
import shutil
from pathlib import Path

from django.core.files.storage import default_storage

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


def delete_folder(recording: Recording) -> None:
    shutil.rmtree(default_storage.path(recording.folder), ignore_errors=True)
