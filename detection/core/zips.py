"""The one place where zips are read: systems' outputs, workbooks, arrays and backups.

`zipfile` alone believes the sizes that a zip states, and unpacks a block whole before it looks at
them. Here a member never gives more than its stated size, and is unpacked a piece at a time.
"""

import bz2
import io
import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import IO, Any

from detection.core.errors import DetectionError

File = Path | IO[bytes]
_PIECE = 2**20
# Its entries take up to ten times as much in memory.
_MAX_DIRECTORY_BYTES = 6 * 2**20
_MAX_READ_BYTES = 64 * 2**20
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError)


class ZipError(DetectionError):
    """A zip is damaged, encrypted or too large."""


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, NotImplementedError, OverflowError, ValueError) as error:
        raise ZipError(f"This zip is damaged: {str(error) or 'it ends too early'}.") from error


class Zip:
    """`sizes` has each file's unpacked size, for the caller to hold to its own limit."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        members = [x for x in archive.infolist() if not x.filename.endswith("/")]
        self.sizes = {member.filename: member.file_size for member in members}
        if len(self.sizes) < len(members):
            raise ZipError("This zip holds two files of the same name.")

    def open(self, name: str) -> IO[bytes]:
        """Raises `KeyError` if there is no such file."""
        member = self._archive.getinfo(name)
        if member.flag_bits & 1:
            raise ZipError("This zip is encrypted. Pack it again without a password.")
        if member.compress_type not in _METHODS:
            raise ZipError("This zip is packed by an unusual method. Pack it again with Deflate.")
        with _naming_damage():
            return io.BufferedReader(_Member(self._unpacking(member), member), 2**16)

    def read(self, name: str) -> bytes:
        if self.sizes[name] > _MAX_READ_BYTES:
            raise ZipError(f"{name} in this zip unpacks to over {_MAX_READ_BYTES // 2**20} MB.")
        with self.open(name) as file:
            return file.read(self.sizes[name] + 1)

    def _unpacking(self, member: zipfile.ZipInfo) -> Any:
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return self._archive.open(member)
        as_stored = copy(member)
        as_stored.compress_type, as_stored.file_size = zipfile.ZIP_STORED, member.compress_size
        del as_stored.CRC
        packed = self._archive.open(as_stored)
        if member.compress_type == zipfile.ZIP_BZIP2:
            return bz2.BZ2File(packed)
        # Section 5.8.8 of the zip specification.
        bits, window = struct.unpack("<4xBI", packed.read(9))
        options = {"lc": bits % 9, "lp": bits // 9 % 5, "pb": bits // 45}
        options |= {"id": lzma.FILTER_LZMA1, "dict_size": min(window, _MAX_READ_BYTES)}
        return lzma.LZMAFile(packed, format=lzma.FORMAT_RAW, filters=[options])


class _Member(io.RawIOBase):
    def __init__(self, source: IO[bytes], member: zipfile.ZipInfo) -> None:
        self._source, self._member = source, member
        self._left, self._crc = member.file_size, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _naming_damage():
            piece = self._source.read(min(len(buffer), self._left, _PIECE))
            self._left, self._crc = self._left - len(piece), zlib.crc32(piece, self._crc)
            if not piece if self._left else self._crc != self._member.CRC:
                raise ValueError(f"{self._member.filename} has the wrong size or checksum")
        buffer[: len(piece)] = piece
        return len(piece)

    def close(self) -> None:
        self._source.close()
        super().close()


@contextmanager
def open_zip(file: File, *, any_number: bool = False) -> Iterator[Zip]:
    """`any_number` of files is for a backup, which grows with its site."""
    if isinstance(file, Path):
        with file.open("rb") as opened, open_zip(opened, any_number=any_number) as archive:
            yield archive
        return
    with _naming_damage():
        # Nothing public tells the directory's size before all of it is in memory.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES and not any_number:  # type: ignore[attr-defined]
            raise ZipError("This zip holds too many files.")
        listed = zipfile.ZipFile(file)
    with listed:
        yield Zip(listed)
