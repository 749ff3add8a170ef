"""Commands write into people's folders, and replace only what they wrote there themselves.

A file is known by the hash of its content, wherever it lies. The hashes are listed in a hidden file
beside the outputs, which goes wherever their folder goes, and in the data directory, which
recognises a file that was taken out of its folder.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

from django.conf import settings

from detection.core.errors import DetectionError

LIST_NAME = ".aedweb-outputs"


def output_names(paths: list[Path]) -> dict[Path, str]:
    """Files that share a name, such as a/talk.mp3 and b/talk.wav, give "talk" and "talk-2"."""
    stems = {path.stem.casefold() for path in paths}
    names: dict[Path, str] = {}
    taken: set[str] = set()
    for path in dict.fromkeys(paths):
        name, number = path.stem, 1
        while name.casefold() in (taken if number == 1 else taken | stems):
            number += 1
            name = f"{path.stem}-{number}"
        names[path] = name
        taken.add(name.casefold())
    return names


def is_own_output(path: Path, is_ours: Callable[[bytes], bool] | None = None) -> bool:
    """`is_ours` judges by its layout a file of which there is no record."""
    if _is_recorded(path):
        return True
    return bool(is_ours and not _was_written(path) and is_ours(path.read_bytes()))


def check_replaceable(target: Path, is_ours: Callable[[bytes], bool] | None = None) -> None:
    if not target.exists() or is_own_output(target, is_ours):
        return
    was_ours = _was_written(target)
    cause = "was changed after aedweb wrote it" if was_ours else "was not written by aedweb"
    raise DetectionError(
        f"{target} {cause}, so it is left alone. Move it, or choose another --out."
    )


def set_aside(target: Path, content: bytes) -> Path | None:
    """Keeps a copy of a file that only looks like our output: someone may have corrected it."""
    if not target.exists() or _is_recorded(target) or target.read_bytes() == content:
        return None
    names = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
    return Path(shutil.copy2(target, next(name for name in names if not name.exists())))


@contextmanager
def writing(target: Path, is_ours: Callable[[bytes], bool] | None = None) -> Iterator[Path]:
    """A draft that takes the target's place once it is whole."""
    check_replaceable(target, is_ours)
    draft = target.with_name(f".{secrets.token_hex(4)}.partial{target.suffix}")
    try:
        yield draft
        check_replaceable(target, is_ours)
        # First, so that no output is ever there without its record.
        _record(file_sha256(draft), target)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _record(digest: str, target: Path) -> None:
    _mark_of(digest).parent.mkdir(exist_ok=True)
    _mark_of(digest).touch()
    if (line := os.fsencode(f"{digest}  {target.name}\n")) not in _list_beside(target):
        # In a shared folder, the list may be another user's.
        with suppress(PermissionError), target.with_name(LIST_NAME).open("ab") as listed:
            listed.write(line)


def _is_recorded(path: Path) -> bool:
    digest = file_sha256(path)
    return (
        _mark_of(digest).exists()
        or digest.encode() in _list_beside(path)
        or digest in _digests_of_0_2(settings.DATA_DIR).values()
    )


def _was_written(path: Path) -> bool:
    """Whether an output once had this name here, whatever the file holds now."""
    place = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    listed = os.fsencode(f"  {path.name}\n") in _list_beside(path)
    return listed or place in _digests_of_0_2(settings.DATA_DIR)


def _mark_of(digest: str) -> Path:
    return settings.DATA_DIR / "written" / digest


def _list_beside(path: Path) -> bytes:
    with suppress(FileNotFoundError, PermissionError):
        return path.with_name(LIST_NAME).read_bytes()
    return b""


@cache
def _digests_of_0_2(data_folder: Path) -> dict[str, str]:
    """That release named each record after the hash of the output's absolute path."""
    return {record.name: record.read_text() for record in data_folder.glob("outputs/*")}


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
