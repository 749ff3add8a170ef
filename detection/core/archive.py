"""The one place where zips are read: outputs, workbooks, backups, and our files of named arrays.

`zipfile` unpacks bzip2 and LZMA, and whatever is read without a size, before it looks at a member's
stated size. So those methods are refused, and an opened member must be read in pieces.
"""

import json
import math
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from detection.core.errors import DetectionError, ModelError

File = Path | IO[bytes]
# Its entries take up to ten times as much in memory.
_MAX_DIRECTORY_BYTES = 6 * 2**20
_MAX_READ_BYTES = 64 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError)
# Only while opening. Later the others would be the caller's own, such as a full disk.
_BAD_HEADER = (*_DAMAGE, struct.error, NotImplementedError, OSError, OverflowError, ValueError)
MAX_UNPACKED_BYTES = 256 * 2**20
# Detectors come from other people, and their weights hardly compress.
_MAX_DETECTOR_BYTES = 64 * 2**20
_MAX_HEADER_BYTES = 3 * 2**20
_HEADER = "header.npy"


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
    with file.open("rb") if isinstance(file, Path) else nullcontext(file) as opened:
        with _naming_damage(_BAD_HEADER):
            # Nothing public tells the directory's size before all of it is in memory.
            end = zipfile._EndRecData(opened)  # type: ignore[attr-defined]
            if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES and not any_number:  # type: ignore[attr-defined]
                raise ZipError("This zip holds too many files.")
            listed = zipfile.ZipFile(opened)
        with listed:
            yield Zip(listed)


def write_archive(
    file: File, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Named arrays with a JSON header. Loading them runs no code."""
    text = json.dumps({"kind": kind, "version": version, **header})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    # Given a name, NumPy would append ".npz" to it.
    with file.open("wb") if isinstance(file, Path) else nullcontext(file) as opened:
        np.savez_compressed(opened, **members)


def read_archive(
    file: File, kind: str, version: int, *, header_only: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """With `header_only`, the arrays are checked for damage but never held in memory."""
    limit = _MAX_DETECTOR_BYTES if kind == "detector" else MAX_UNPACKED_BYTES
    try:
        with open_zip(file) as archive:
            if sum(archive.sizes.values()) > limit:
                raise ModelError(f"This {kind} file unpacks to more than {limit // 2**20} MB.")
            if archive.sizes[_HEADER] > _MAX_HEADER_BYTES:
                raise ValueError("The header is too long.")
            arrays = {}
            for name in archive.sizes:
                _check_shape(archive, name)
                with archive.open(name) as member:
                    if name == _HEADER or not header_only:
                        arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
                    while member.read(2**20):
                        pass
        header = json.loads(arrays.pop("header").tobytes())
        found_kind, found_version = header["kind"], int(header["version"])
    except (ZipError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise ModelError(f"This is not an aedweb {kind} file, or it is damaged.") from error
    if found_kind != kind:
        raise ModelError(f"This is not an aedweb {kind} file.")
    if found_version > version:
        raise ModelError(f"This {kind} file comes from a newer aedweb. Upgrade to open it.")
    return header, arrays


def _check_shape(archive: Zip, name: str) -> None:
    """NumPy makes room for whatever shape an array claims."""
    with archive.open(name) as member:
        start = BytesIO(member.read(2**14))
    if np.lib.format.read_magic(start) != (1, 0):
        raise ValueError(f"{name} is not an array as NumPy saves ours.")
    try:
        shape, _, dtype = np.lib.format.read_array_header_1_0(start)
    except (SyntaxError, TokenError) as error:
        raise ValueError(f"{name} has no readable shape.") from error
    is_true = start.tell() + math.prod(shape) * dtype.itemsize == archive.sizes[name]
    if not (is_true and dtype.itemsize) or max(shape, default=0) > MAX_UNPACKED_BYTES:
        raise ValueError(f"{name} is not of the shape that it states.")
