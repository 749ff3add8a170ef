"""One zip file with every table and every stored file of a site, which may be running.

manifest.json     the format's version, the migrations, the last ids, and where each file is
tables/*.jsonl    see `tables`
media/N/...       files as the Nth look at the database found them
secret_key
"""

import base64
import fcntl
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from itertools import count, islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo, is_zipfile

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, connections
from django.db.migrations.loader import MigrationLoader
from django.db.models import FileField, Model
from django.utils import timezone

from aedweb.operations.ids import last_ids
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError
from detection.core.runtime import Progress

# Rows as lines of JSON that either database can take back.
#
# Django's own fixtures save one object at a time, which is too slow for millions of events.

_BATCH = 500


def models_of(registry: Apps) -> dict[str, type[Model]]:
    """Every table, those behind many-to-many fields included."""
    models = registry.get_models(include_auto_created=True)
    return {m._meta.label_lower: m for m in models if m._meta.managed and not m._meta.proxy}


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees one moment. `atomic` would block SQLite's writers meanwhile."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump_rows(model: type[Model], out: IO[bytes]) -> None:
    """The first line names the columns."""
    columns = [field.attname for field in model._meta.local_concrete_fields]
    out.write(json.dumps(columns).encode() + b"\n")
    encoder = json.JSONEncoder(default=_as_text, separators=(",", ":"))
    for row in model._base_manager.order_by().values_list(*columns).iterator(_BATCH):
        out.write(encoder.encode(row).encode() + b"\n")


def load_rows(model: type[Model], lines: Iterable[bytes]) -> None:
    """Plain inserts, because the ORM would stamp creation times anew."""
    database = connections["default"]
    rows = map(json.loads, lines)
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[name] for name in next(rows)]
    quote = database.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({places})"
    values = (
        [f.get_db_prep_save(f.to_python(x), database) for f, x in zip(fields, row, strict=True)]
        for row in rows
    )
    with database.cursor() as cursor:
        while batch := list(islice(values, _BATCH)):
            cursor.executemany(statement, batch)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)


FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SECRET_KEY = "secret_key"
KIND = "aedweb backup"
PARTIAL = ".aedweb-partial"


class BackupError(DetectionError):
    """A backup cannot be made or restored."""


def site_is_empty() -> bool:
    tables = connection.introspection.table_names()
    return not any(
        m._meta.db_table in tables and m._default_manager.exists() for m in (User, Recording)
    )


def write_backup(target: Path, progress: Progress) -> list[str]:
    """Returns the names of files that the database lists but the media folder lacks."""
    # A wrong AEDWEB_DATA_DIR must not replace last night's backup with an empty one.
    if site_is_empty():
        raise BackupError(f"There is nothing to back up: the site in {settings.DATA_DIR} is empty.")
    if target.exists() and not _is_backup(target):
        raise BackupError(f"{target} exists and is not a backup, so it is left alone.")
    with replacing(target) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        copies = _Copies(archive)
        # The slow pass comes first, so that the final snapshot finds little left to copy.
        missing = copies.update(_stored_names(), "media/0", progress)
        for look in count(1):
            with snapshot():
                names = _stored_names()
                before, missing = missing, copies.update(names, f"media/{look}", lambda _: None)
                # A file that has only just vanished was deleted after the snapshot began.
                if missing <= before:
                    _write_database(
                        archive, {name: copies.members[name] for name in names - missing}
                    )
                    break
    return sorted(missing)


@contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """A file, private to its owner, that takes the target's place once it is wholly on disk."""
    _remove_leftovers(target.parent)
    handle, name = tempfile.mkstemp(PARTIAL, f"{target.name}.", target.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            # Some network shares have no locks; then no leftover there is removed either.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(handle)
            Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


def _remove_leftovers(folder: Path) -> None:
    """A file that nobody has locked belongs to a process that was killed."""
    for path in folder.glob(f"*{PARTIAL}"):
        with suppress(OSError), path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()


class _Copies:
    """The media files in the archive. A file that was replaced on disk is copied again."""

    def __init__(self, archive: ZipFile) -> None:
        self.members: dict[str, str] = {}
        self._archive = archive
        self._versions: dict[str, tuple[int, int]] = {}

    def update(self, names: set[str], prefix: str, progress: Progress) -> set[str]:
        """Returns the names that are neither on disk nor copied."""
        for done, name in enumerate(sorted(names), start=1):
            try:
                with (settings.MEDIA_ROOT / name).open("rb") as file:
                    self._copy(file, name, f"{prefix}/{name}")
            except FileNotFoundError:
                pass
            progress(done / len(names))
        return names - self.members.keys()

    def _copy(self, file: IO[bytes], name: str, member: str) -> None:
        status = os.fstat(file.fileno())
        if self._versions.get(name) != (version := (status.st_mtime_ns, status.st_size)):
            # A bare ZipInfo is stored, not compressed, which audio would not repay.
            with self._archive.open(ZipInfo(member), "w", force_zip64=True) as out:
                shutil.copyfileobj(file, out, 2**20)
            self.members[name], self._versions[name] = member, version


def _stored_names() -> set[str]:
    return {
        name
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
        for name in model._base_manager.values_list(field.name, flat=True)
        if name
    }


def _write_database(archive: ZipFile, members: dict[str, str]) -> None:
    for label, model in models_of(apps).items():
        member = archive.open(f"tables/{label}.jsonl", "w", force_zip64=True)
        with io.BufferedWriter(member, 2**18) as out:
            dump_rows(model, out)
    if settings.SECRET_KEY_FILE.exists():
        archive.writestr(SECRET_KEY, settings.SECRET_KEY_FILE.read_bytes())
    manifest = {
        "kind": KIND,
        "version": FORMAT_VERSION,
        "made_at": timezone.now().isoformat(),
        "migrations": MigrationLoader(None).graph.leaf_nodes(),
        "last_ids": last_ids(),
        "files": members,
    }
    archive.writestr(MANIFEST, json.dumps(manifest, indent=1))


def _is_backup(path: Path) -> bool:
    if path.is_file() and path.stat().st_size == 0:
        return True
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return {MANIFEST, "tables/recordings.recording.jsonl"} <= set(archive.namelist())
