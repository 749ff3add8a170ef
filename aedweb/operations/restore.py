"""Fills an empty site from a backup of either database, made by this or an earlier release."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from aedweb.database import migrate, whole_migrations
from aedweb.jobs.models import Job, State, Worker
from aedweb.operations.backup import (
    FORMAT_VERSION,
    KIND,
    MANIFEST,
    SECRET_KEY,
    BackupError,
    load_rows,
    models_of,
    replacing,
    site_is_empty,
)
from aedweb.operations.ids import reserve_ids
from aedweb.recordings.files import flush_to_disk
from detection.core.runtime import Progress

_DAMAGE = (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error)
_NEWER = "This backup comes from a newer aedweb. Upgrade to restore it."


def restore_backup(source: Path, progress: Progress) -> None:
    """A failure leaves the site empty, so the command can be run again."""
    if not site_is_empty():
        raise BackupError(
            "This site already has accounts or recordings, and nothing was changed. "
            "Restore into an empty AEDWEB_DATA_DIR and database."
        )
    try:
        with ZipFile(source) as archive:
            _restore(archive, json.loads(archive.read(MANIFEST)), progress)
    except (*_DAMAGE, IntegrityError, ValidationError) as error:
        raise BackupError(f"{source} is not an aedweb backup, or it is damaged: {error}") from error
    migrate()
    # The workers that held these jobs belonged to the old site.
    Worker.objects.all().delete()
    Job.objects.filter(state=State.RUNNING).update(state=State.QUEUED, stage="", progress=0)


def _restore(archive: ZipFile, manifest: dict[str, Any], progress: Progress) -> None:
    if manifest["kind"] != KIND:
        raise ValueError("its manifest is another program's")
    executor = MigrationExecutor(connection)
    migrations = [(app, name) for app, name in manifest["migrations"]]
    if manifest["version"] > FORMAT_VERSION or set(migrations) - executor.loader.graph.nodes.keys():
        raise BackupError(_NEWER)
    # The rows go into the tables as they were then; later migrations bring them up to date.
    _migrate_empty_site(migrations)
    models = models_of(executor.loader.project_state(migrations).apps)
    with (
        _unpacked(archive, manifest["files"], progress) as drafts,
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        for model in models.values():
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
        for label, model in models.items():
            with archive.open(f"tables/{label}.jsonl") as lines:
                load_rows(model, lines)
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
        reserve_ids(manifest.get("last_ids", {}))
        if SECRET_KEY in archive.namelist():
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
        _drop_tables()
    with whole_migrations() as on_step:
        MigrationExecutor(connection, on_step).migrate(targets)


def _drop_tables() -> None:
    """A SQLite file is wholly the site's, but a PostgreSQL database may have other users."""
    known, sqlite = connection.introspection, connection.vendor == "sqlite"
    tables = known.table_names() if sqlite else [*known.django_table_names(), "django_migrations"]
    cascade = "" if sqlite else " CASCADE"
    with connection.schema_editor() as editor:
        for table in sorted(tables):
            editor.execute(f"DROP TABLE IF EXISTS {editor.quote_name(table)}{cascade}")


@contextmanager
def _unpacked(
    archive: ZipFile, files: dict[str, str], progress: Progress
) -> Iterator[dict[Path, Path]]:
    """A draft for each place in the media folder, which so never holds part of a restore."""
    folder, drafts = settings.SCRATCH_DIR / "restore", {}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        for done, (name, member) in enumerate(files.items(), start=1):
            target = (settings.MEDIA_ROOT / name).resolve()
            if settings.MEDIA_ROOT not in target.parents:
                raise ValueError(f"{name} lies outside the media folder")
            drafts[target] = draft = folder / str(done)
            with archive.open(member) as stored, draft.open("wb") as file:
                shutil.copyfileobj(stored, file, 2**20)
            draft.chmod(0o600)
            flush_to_disk(draft)
            progress(done / len(files))
        yield drafts
    finally:
        shutil.rmtree(folder, ignore_errors=True)
