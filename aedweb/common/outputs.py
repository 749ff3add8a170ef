"""Commands write into people's folders, and replace only what they wrote there themselves.

The data directory keeps the hash of each file as it was written, so an edit by hand shows.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from detection.core.errors import DetectionError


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


def for_each_file(
    command: BaseCommand, paths: list[Path], work: Callable[[Path, str], None]
) -> None:
    """Calls `work(path, output name)`. A bad file is reported, and the rest still run."""
    failures = 0
    for path, name in output_names(paths).items():
        try:
            work(path, name)
        except (DetectionError, OSError) as error:
            command.stderr.write(f"{path}: {error}")
            failures += 1
    if failures:
        raise CommandError(f"{failures} of {len(paths)} files failed.")


def is_own_output(path: Path, is_ours: Callable[[bytes], bool] | None = None) -> bool:
    """`is_ours` judges by its content a file that this data directory has no record of."""
    if (record := _record_of(path)).exists():
        return record.read_text() == _digest(path)
    return bool(is_ours and is_ours(path.read_bytes()))


def check_replaceable(target: Path, is_ours: Callable[[bytes], bool] | None = None) -> None:
    if not target.exists() or is_own_output(target, is_ours):
        return
    was_ours = _record_of(target).exists()
    cause = "was changed after aedweb wrote it" if was_ours else "was not written by aedweb"
    raise DetectionError(
        f"{target} {cause}, so it is left alone. Move it, or choose another --out."
    )


def set_aside(target: Path, content: bytes) -> Path | None:
    """Keeps a copy of a file that only looks like our output: someone may have corrected it."""
    if not target.exists() or _record_of(target).exists() or target.read_bytes() == content:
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
        digest, record = _digest(draft), _record_of(target)
        record.parent.mkdir(exist_ok=True)
        draft.replace(target)
        record.write_text(digest)
    finally:
        draft.unlink(missing_ok=True)


def _record_of(target: Path) -> Path:
    name = hashlib.sha256(os.fsencode(target.resolve())).hexdigest()
    return settings.DATA_DIR / "outputs" / name


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
