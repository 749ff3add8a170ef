"""What a job's function is given: progress, a scratch folder and safe commits."""

import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from aedweb.jobs.models import Job, Lane, State
from detection.core.runtime import Progress

Item = TypeVar("Item")
SHIFT_SECONDS = 60


class Superseded(Exception):
    """The job was cancelled, deleted or given to another worker."""


class Postponed(Exception):
    """Raised by a job to free its worker. It starts afresh once `after` and `delay` are over."""

    def __init__(
        self, stage: str, *, after: Iterable[Job] = (), delay: timedelta = timedelta()
    ) -> None:
        self.stage, self.after, self.delay = stage, list(after), delay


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
        self._started = time.monotonic()
        self._status = ("Starting", 0.0)
        self._superseded = threading.Event()
        self._unhindered = threading.Event()
        self._unhindered.set()

    @property
    def row(self) -> QuerySet[Job]:
        """The job's row, for as long as this attempt owns it."""
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=State.RUNNING)

    def progress(self, stage: str) -> Progress:
        """A callback that shows the stage and its progress, and raises once the job is over.

        It is also where a job that gives way pauses, while its worker analyses an upload.
        """

        def report(fraction: float) -> None:
            # Never within a transaction, whose locks the upload may need.
            if not connection.in_atomic_block:
                self._unhindered.wait()
            if self._superseded.is_set():
                raise Superseded
            self._status = (stage, min(1.0, max(0.0, float(fraction))))

        return report

    def each(self, stage: str, items: Collection[Item]) -> Iterator[Item]:
        """Gives the items, and shows the stage's progress through them."""
        for done, item in enumerate(items):
            self.progress(stage)(done / len(items))
            yield item

    def let_others_in(self) -> None:
        """Once its shift is over, the job starts afresh, and must then skip what is done."""
        if time.monotonic() - self._started > SHIFT_SECONDS:
            raise Postponed("Waiting for other jobs", delay=timedelta(seconds=5))

    def beat(self) -> None:
        stage, progress = self._status
        if not self.row.update(heartbeat_at=Now(), stage=stage, progress=progress):
            self._superseded.set()
        # Read again, since the job may have been hurried or cancelled.
        job = self.job.gives_way and self.row.first()
        urgent = Job.objects.filter(state=State.RUNNING, lane=Lane.ANALYSIS, bulk=False)
        if job and job.gives_way and urgent.filter(worker=job.worker).exists():
            self._unhindered.clear()
        else:
            self._unhindered.set()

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
