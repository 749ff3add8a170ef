"""One zip file with every table and every stored file of a site, which may be running.

manifest.json     the format's version, the migrations, the last ids, and where each file is
tables/*.jsonl    the columns' names, then the rows, as JSON that either database takes back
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
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from itertools import count, islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousFileOperation, ValidationError
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import IntegrityError, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import FileField, Model
from django.utils import timezone

from aedweb.analyses.derived import RowChanges
from aedweb.database import last_ids, migrate, reserve_ids, whole_migrations
from aedweb.jobs.models import Job, State, Worker
from aedweb.recordings.files import flush_to_disk
from aedweb.recordings.models import Recording
from detection.core.archive import Zip, ZipError, open_zip
from detection.core.errors import DetectionError
from detection.core.runtime import Progress

_BATCH = 500
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SECRET_KEY = "secret_key"
KIND = "aedweb backup"
PARTIAL = ".aedweb-partial"
# A restored row may name a file outside the media folder.
_ABSENT = (FileNotFoundError, SuspiciousFileOperation)


class BackupError(DetectionError):
    """A backup cannot be made or restored."""


def models_of(registry: Apps) -> dict[str, type[Model]]:
    """Every table, those behind many-to-many fields included."""
    models = registry.get_models(include_auto_created=True)
    return {m._meta.label_lower: m for m in models if m._meta.managed and not m._meta.proxy}


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every query inside sees one moment. `atomic` would block SQLite's writers meanwhile."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _dump_rows(model: type[Model], out: IO[bytes]) -> None:
    """Django's own fixtures take one object at a time, too slow for millions of events."""
    columns = [field.attname for field in model._meta.local_concrete_fields]
    out.write(json.dumps(columns).encode() + b"\n")
    encoder = json.JSONEncoder(default=_as_text, separators=(",", ":"))
    for row in model._base_manager.order_by().values_list(*columns).iterator(_BATCH):
        out.write(encoder.encode(row).encode() + b"\n")


def _load_rows(model: type[Model], lines: Iterable[bytes]) -> None:
    """Plain inserts, because the ORM would stamp creation times anew."""
    database = connections["default"]
    rows = map(json.loads, lines)
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[name] for name in next(rows)]
    values: Iterator[Sequence[Any]] = (
        [f.get_db_prep_save(f.to_python(x), database) for f, x in zip(fields, row, strict=True)]
        for row in rows
    )
    while batch := list(islice(values, _BATCH)):
        RowChanges(model, [str(field.column) for field in fields], new=batch).write()


def _as_text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)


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
            with _snapshot():
                names = _stored_names()
                before, missing = missing, copies.update(names, f"media/{look}", lambda _: None)
                # A file that has only just vanished was deleted after the snapshot began.
                if missing <= before:
                    _write_database(archive, {x: copies.members[x] for x in names - missing})
                    break
    return sorted(missing)


@contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """A file, private to its owner, that takes the target's place once it is wholly on disk."""
    for leftover in target.parent.glob(f"*{PARTIAL}"):
        # One that nobody has locked belongs to a process that was killed.
        with suppress(OSError), leftover.open("r+b") as other:
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            leftover.unlink()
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


class _Copies:
    """The media files in the archive. A file that was replaced on disk is copied again."""

    def __init__(self, archive: ZipFile) -> None:
        self.members: dict[str, str] = {}
        self._archive = archive
        self._versions: dict[str, tuple[int, int]] = {}

    def update(self, names: set[str], prefix: str, progress: Progress) -> set[str]:
        """Returns the names that are neither on disk nor copied."""
        for done, name in enumerate(sorted(names), start=1):
            with suppress(*_ABSENT), default_storage.open(name) as file:
                status, member = os.fstat(file.fileno()), f"{prefix}/{name}"
                if self._versions.get(name) != (version := (status.st_mtime_ns, status.st_size)):
                    # A bare ZipInfo is stored, not compressed, which audio would not repay.
                    with self._archive.open(ZipInfo(member), "w", force_zip64=True) as out:
                        shutil.copyfileobj(file, out, 2**20)
                    self.members[name], self._versions[name] = member, version
            progress(done / len(names))
        return names - self.members.keys()


def _stored_names() -> set[str]:
    """Without the links to files that were imported in place."""
    links = Recording.objects.exclude(reference=None).values_list("original", flat=True)
    return {
        name
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
        for name in model._base_manager.values_list(field.name, flat=True)
    } - {"", *links}


def _write_database(archive: ZipFile, members: dict[str, str]) -> None:
    for label, model in models_of(apps).items():
        member = archive.open(f"tables/{label}.jsonl", "w", force_zip64=True)
        with io.BufferedWriter(member, 2**18) as out:
            _dump_rows(model, out)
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
    with suppress(OSError, ZipError), open_zip(path, any_number=True) as archive:
        return {MANIFEST, "tables/recordings.recording.jsonl"} <= archive.sizes.keys()
    return False


def restore_backup(source: Path, progress: Progress) -> None:
    """From any release and either database. A failure leaves the site empty, to try again."""
    if not site_is_empty():
        raise BackupError(
            "This site already has accounts or recordings, and nothing was changed. "
            "Restore into an empty AEDWEB_DATA_DIR and database."
        )
    scratch = settings.SCRATCH_DIR / "restore"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        with open_zip(source, any_number=True) as archive:
            _restore(archive, scratch, progress)
    except (ZipError, KeyError, TypeError, ValueError, IntegrityError, ValidationError) as error:
        raise BackupError(f"{source} is not an aedweb backup, or it is damaged: {error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    migrate()
    # The workers that held these jobs belonged to the old site.
    Worker.objects.all().delete()
    Job.objects.filter(state=State.RUNNING).update(state=State.QUEUED, stage="", progress=0)


def _restore(archive: Zip, scratch: Path, progress: Progress) -> None:
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["kind"] != KIND:
        raise ValueError("its manifest is another program's")
    executor = MigrationExecutor(connection)
    migrations = [(app, name) for app, name in manifest["migrations"]]
    if manifest["version"] > FORMAT_VERSION or set(migrations) - executor.loader.graph.nodes.keys():
        raise BackupError("This backup comes from a newer aedweb. Upgrade to restore it.")
    # The rows go into the tables as they were then; later migrations bring them up to date.
    _migrate_empty_site(migrations)
    models = models_of(executor.loader.project_state(migrations).apps)
    drafts = _unpack(archive, manifest["files"], scratch, progress)
    with transaction.atomic(), connection.cursor() as cursor:
        for model in models.values():
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
        for label, model in models.items():
            with archive.open(f"tables/{label}.jsonl") as lines:
                _load_rows(model, lines)
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
        reserve_ids(manifest.get("last_ids", {}))
        if SECRET_KEY in archive.sizes:
            with replacing(settings.SECRET_KEY_FILE) as key:
                key.write(archive.read(SECRET_KEY))
        # Before the commit: a stray file is better than a row without its file.
        for target, draft in drafts.items():
            for folder in reversed(target.parents):
                folder.mkdir(mode=0o700, exist_ok=True)
            draft.replace(target)


def _migrate_empty_site(targets: list[tuple[str, str]]) -> None:
    """A site that has been started once is ahead of an older backup, so it begins again."""
    if any(backwards for _, backwards in MigrationExecutor(connection).migration_plan(targets)):
        migrate()
        # A SQLite file is wholly the site's, but a PostgreSQL database may have other users.
        known, sqlite = connection.introspection, connection.vendor == "sqlite"
        own = [*known.django_table_names(), "django_migrations"]
        cascade = "" if sqlite else " CASCADE"
        with connection.schema_editor() as editor:
            for table in sorted(known.table_names() if sqlite else own):
                editor.execute(f"DROP TABLE IF EXISTS {editor.quote_name(table)}{cascade}")
    with whole_migrations() as on_step:
        MigrationExecutor(connection, on_step).migrate(targets)


def _unpack(archive: Zip, files: dict, scratch: Path, progress: Progress) -> dict[Path, Path]:
    """A draft for each place in the media folder, which so never holds part of a restore."""
    scratch.mkdir(mode=0o700)
    drafts = {}
    for done, (name, member) in enumerate(files.items(), start=1):
        target = (settings.MEDIA_ROOT / name).resolve()
        if settings.MEDIA_ROOT not in target.parents:
            raise ValueError(f"{name} lies outside the media folder")
        drafts[target] = draft = scratch / str(done)
        with archive.open(member) as stored, draft.open("wb") as file:
            shutil.copyfileobj(stored, file, 2**20)
        draft.chmod(0o600)
        flush_to_disk(draft)
        progress(done / len(files))
    return drafts
