"""What a job's function is given: progress, a scratch folder and safe commits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from aedweb.jobs.models import Job, State
from detection.core.runtime import Progress


class Superseded(Exception):
    """The job was cancelled, deleted or given to another worker."""


def scratch_folder(job: Job) -> Path:
    return settings.SCRATCH_DIR / f"job-{job.pk}-{job.attempt}"


@contextmanager
def job_transaction() -> Iterator[None]:
    """A transaction that PostgreSQL ends, freeing its rows, if the worker freezes within it."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '60s'")
        yield


class Run:
    """One attempt at a job. It may use `threads` cores; `folder` is deleted when it ends."""

    def __init__(self, job: Job, threads: int) -> None:
        self.job = job
        self.threads = threads
        self.folder = scratch_folder(job)
        self._status = ("Starting", 0.0)
        self._superseded = threading.Event()

    @property
    def row(self) -> QuerySet[Job]:
        """The job's row, for as long as this attempt owns it."""
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=State.RUNNING)

    def progress(self, stage: str) -> Progress:
        """A callback that shows the stage and its progress, and raises once the job is over."""

        def report(fraction: float) -> None:
            if self._superseded.is_set():
                raise Superseded
            self._status = (stage, min(1.0, max(0.0, float(fraction))))

        return report

    def beat(self) -> None:
        stage, progress = self._status
        if not self.row.update(heartbeat_at=Now(), stage=stage, progress=progress):
            self._superseded.set()

    @contextmanager
    def committing(self) -> Iterator[None]:
        """A transaction that is entered only while this attempt owns the job."""
        with job_transaction():
            if not self.row.update(heartbeat_at=Now()):
                raise Superseded
            yield

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Like `committing`, and the job is done with it: the result is stored exactly once."""
        with self.committing():
            self.row.update(state=State.DONE, stage="", progress=1, finished_at=Now())
            yield
