"""Cleans up after processes that died. Any number of workers may do so at once."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from aedweb.jobs.execution import give_up_attempts
from aedweb.jobs.models import Job, State, Worker
from aedweb.jobs.run import scratch_folder

WORKER_LOST = "its worker died or stopped answering. The machine may be short of memory."
ABANDONED_SECONDS = 900


def sweep_jobs() -> None:
    stale = Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=Now() - settings.JOB_TIMEOUT)
    if stale.exists():
        with transaction.atomic():
            # A row that a frozen worker has locked must not hold up the rest.
            free = list(stale.select_for_update(skip_locked=True).values_list("pk", flat=True))
            give_up_attempts(stale.filter(pk__in=free), WORKER_LOST)


def forget_dead_workers() -> None:
    Worker.objects.filter(heartbeat_at__lt=Now() - timedelta(hours=1)).delete()


def sweep_scratch() -> None:
    # Listed first: a folder is made only after its job is marked as running.
    entries = list(settings.SCRATCH_DIR.iterdir())
    in_use = {scratch_folder(job) for job in Job.objects.filter(state=State.RUNNING)}
    for entry in entries:
        with suppress(OSError):
            if entry not in in_use and (entry.name.startswith("job-") or _is_abandoned(entry)):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def _is_abandoned(entry: Path) -> bool:
    last_written = max(path.stat().st_mtime for path in (entry, *entry.rglob("*")))
    return time.time() - last_written > ABANDONED_SECONDS
