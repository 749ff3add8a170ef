"""One file of named arrays with a JSON header. Loading it runs no code."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from detection.core.errors import ModelError

File = Path | IO[bytes]
MAX_UNPACKED_BYTES = 256 * 2**20


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """The file appears complete or not at all. The next attempt reuses a killed one's draft."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")
    with draft.open("wb") as file:
        yield file
    draft.replace(path)


def write_archive(
    file: File, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    text = json.dumps({"kind": kind, "version": version, **header})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    if isinstance(file, Path):
        # Given a name, NumPy would append ".npz" to it.
        with file.open("wb") as opened:
            np.savez_compressed(opened, **members)
    else:
        np.savez_compressed(file, **members)


def read_archive(
    file: File, kind: str, version: int, *, header_only: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """With `header_only`, the arrays are checked for damage but never held in memory."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ModelError(f"This {kind} file unpacks to more than 256 MB.")
            if header_only and (damaged := archive.testzip()):
                raise zipfile.BadZipFile(damaged)
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in (["header.npy"] if header_only else archive.namelist())
            }
        header = json.loads(arrays.pop("header").tobytes())
        found_kind, found_version = header["kind"], int(header["version"])
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelError(f"This is not an aedweb {kind} file, or it is damaged.") from error
    if found_kind != kind:
        raise ModelError(f"This is not an aedweb {kind} file.")
    if found_version > version:
        raise ModelError(f"This {kind} file comes from a newer aedweb. Upgrade to open it.")
    return header, arrays
