"""The one place where zips are read: systems' outputs, workbooks, arrays and backups.

`zipfile` unpacks bzip2 and LZMA, and whatever is read without a size, before it looks at a member's
stated size. So those methods are refused, and an opened member must be read in pieces.
"""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from detection.core.errors import DetectionError

File = Path | IO[bytes]
# Its entries take up to ten times as much in memory.
_MAX_DIRECTORY_BYTES = 6 * 2**20
_MAX_READ_BYTES = 64 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError)
# Only while opening. Later the others would be the caller's own, such as a full disk.
_BAD_HEADER = (*_DAMAGE, struct.error, NotImplementedError, OSError, OverflowError, ValueError)


class ZipError(DetectionError):
    """A zip is damaged, encrypted or too large."""


@contextmanager
def _naming_damage(errors: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise ZipError(f"This zip is damaged: {str(error) or 'it ends too early'}.") from error


class Zip:
    """`sizes` has each file's unpacked size, for the caller to hold to its own limit."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        members = [x for x in archive.infolist() if not x.filename.endswith("/")]
        self.sizes = {member.filename: member.file_size for member in members}
        if len(self.sizes) < len(members):
            raise ZipError("This zip holds two files of the same name.")

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Raises `KeyError` if there is no such file."""
        member = self._archive.getinfo(name)
        if member.flag_bits & 1:
            raise ZipError("This zip is encrypted. Pack it again without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ZipError("This zip is packed by an unusual method. Pack it again with Deflate.")
        with _naming_damage(_BAD_HEADER):
            file = self._archive.open(member)
        with _naming_damage(_DAMAGE), file:
            yield file

    def read(self, name: str) -> bytes:
        if self.sizes[name] > _MAX_READ_BYTES:
            raise ZipError(f"{name} in this zip unpacks to over {_MAX_READ_BYTES // 2**20} MB.")
        with self.open(name) as file:
            return file.read(self.sizes[name] + 1)


@contextmanager
def open_zip(file: File, *, any_number: bool = False) -> Iterator[Zip]:
    """`any_number` of files is for a backup, which grows with its site."""
    if isinstance(file, Path):
        with file.open("rb") as opened, open_zip(opened, any_number=any_number) as archive:
            yield archive
        return
    with _naming_damage(_BAD_HEADER):
        # Nothing public tells the directory's size before all of it is in memory.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES and not any_number:  # type: ignore[attr-defined]
            raise ZipError("This zip holds too many files.")
        listed = zipfile.ZipFile(file)
    with listed:
        yield Zip(listed)
