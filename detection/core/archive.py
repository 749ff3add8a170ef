"""One file of named arrays with a JSON header. Loading it runs no code."""

import json
import math
from collections.abc import Mapping
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from detection.core.errors import ModelError
from detection.core.zips import File as File
from detection.core.zips import Zip, ZipError, open_zip

MAX_UNPACKED_BYTES = 256 * 2**20
# Detectors come from other people, and their weights hardly compress.
_MAX_DETECTOR_BYTES = 64 * 2**20
_MAX_HEADER_BYTES = 3 * 2**20
_HEADER = "header.npy"


def write_archive(
    file: File, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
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
