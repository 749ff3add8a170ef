"""Fills an empty site from a backup of either database, made by this or an earlier release."""

import json
import shutil
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from aedweb.database import migrate
from aedweb.jobs.models import Job, State, Worker
from aedweb.operations.backup import (
    FORMAT_VERSION,
    KIND,
    MANIFEST,
    SECRET_KEY,
    BackupError,
    replacing,
    site_is_empty,
)
from aedweb.operations.tables import load_rows, models_of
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
    executor.migrate(migrations)
    models = models_of(executor.loader.project_state(migrations).apps)
    with ExitStack() as undo:
        _extract(archive, manifest["files"], undo, progress)
        with transaction.atomic(), connection.cursor() as cursor:
            for model in models.values():
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
            for label, model in models.items():
                with archive.open(f"tables/{label}.jsonl") as lines:
                    load_rows(model, lines)
            for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
                cursor.execute(statement)
            if SECRET_KEY in archive.namelist():
                with replacing(settings.SECRET_KEY_FILE) as key:
                    key.write(archive.read(SECRET_KEY))
            # Before the commit: a stray file is better than a row without its file.
            undo.pop_all()


def _extract(archive: ZipFile, files: dict[str, str], undo: ExitStack, progress: Progress) -> None:
    for done, (name, member) in enumerate(files.items(), start=1):
        target = (settings.MEDIA_ROOT / name).resolve()
        if settings.MEDIA_ROOT not in target.parents:
            raise ValueError(f"{name} lies outside the media folder")
        for folder in reversed(target.parents):
            if not folder.exists():
                folder.mkdir(mode=0o700)
                undo.callback(shutil.rmtree, folder, ignore_errors=True)
        if not target.exists():
            undo.callback(target.unlink, missing_ok=True)
        with archive.open(member) as stored, replacing(target) as file:
            shutil.copyfileobj(stored, file, 2**20)
        progress(done / len(files))
