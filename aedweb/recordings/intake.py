"""Takes a file in: copied, hashed and probed, but not yet a recording."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile

from detection.core.errors import AudioError

TOO_LARGE = "This file is larger than the limit of 4 GB."


def sha256_of(file: File) -> str:
    if file.size > settings.MAX_UPLOAD_BYTES:
        raise AudioError(TOO_LARGE)
    digest = hashlib.sha256()
    for chunk in file.chunks(2**20):
        digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def scratch_copy(file: File, filename: str) -> Iterator[Path]:
    """A copy named "original" with the file's extension, which helps FFmpeg to guess its format."""
    suffix = Path(filename).suffix.lower()
    with tempfile.TemporaryDirectory(prefix="upload-", dir=settings.SCRATCH_DIR) as folder:
        path = Path(folder) / f"original{suffix if re.fullmatch(r'.[a-z0-9]{1,8}', suffix) else ''}"
        if isinstance(file, TemporaryUploadedFile):
            file_move_safe(file.temporary_file_path(), str(path))
        else:
            with path.open("wb") as copy:
                copy.writelines(file.chunks(2**20))
        yield path
