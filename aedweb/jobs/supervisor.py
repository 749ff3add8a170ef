"""Keeps a Celery worker running, and does from outside what a broker cannot promise."""

import logging
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from aedweb.celery import tend_embedded_broker, wake_a_worker
from aedweb.jobs.models import Job, State, Worker
from aedweb.jobs.queue import WAITING, claimable, enqueue_scheduled, give_up_attempts
from aedweb.jobs.run import scratch_folder

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
WORKER_LOST = "its worker died or stopped answering. The machine may be short of memory."
ABANDONED_SECONDS = 900
TICK_SECONDS = 1.0
RETRY_SECONDS = 5.0
PAUSE_SECONDS = 5.0
IGNORED_WAKE_UPS = 60


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM ends the block quietly. A second one cannot cut its clean-up short."""

    def stop(*_: object) -> None:
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, signal.SIG_IGN)
        raise KeyboardInterrupt

    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, stop)
    with suppress(KeyboardInterrupt):
        yield


def sweep_jobs() -> None:
    """Takes back the jobs of workers that died. Any number of workers may do so at once."""
    stale = Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=Now() - settings.JOB_TIMEOUT)
    if stale.exists():
        with transaction.atomic():
            # A row that a frozen worker has locked must not hold up the rest.
            free = list(stale.select_for_update(skip_locked=True).values_list("pk", flat=True))
            give_up_attempts(stale.filter(pk__in=free), WORKER_LOST)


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


class Supervisor:
    def __init__(self) -> None:
        self.name = f"{os.getpid()}-{secrets.token_hex(2)}@{socket.gethostname()}"
        self._last_beat = time.monotonic()
        self._sweep_from = self._wake_from = 0.0
        self._ignored_wake_ups = 0
        tend_embedded_broker()
        Worker.objects.filter(heartbeat_at__lt=Now() - timedelta(hours=1)).delete()
        self._beat()
        self._celery = self._start_celery()

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.wait(TICK_SECONDS):
                try:
                    self._tick()
                except (DatabaseError, OSError) as error:
                    logger.warning("The worker waits for the database or the disk: %s", error)
                    connection.close()
                    stop.wait(RETRY_SECONDS)
        finally:
            self._shut_down()

    def _tick(self) -> None:
        tend_embedded_broker()
        # Before any write, since it is what frees a full disk.
        sweep_scratch()
        if self._celery.poll() is not None or self._ignored_wake_ups > IGNORED_WAKE_UPS:
            self._restart_celery()
        self._beat()
        if time.monotonic() >= self._sweep_from:
            sweep_jobs()
        enqueue_scheduled()
        self._ask_for_work()

    def _beat(self) -> None:
        if not Worker.objects.filter(name=self.name).update(heartbeat_at=Now()):
            Worker.objects.create(name=self.name, cores=settings.CORES, heartbeat_at=Now())
        now = time.monotonic()
        if now - self._last_beat > PAUSE_SECONDS:
            # What held us up, a busy database for one, has held up the jobs' heartbeats too.
            self._sweep_from = now + 3 * TICK_SECONDS
        self._last_beat = now

    def _ask_for_work(self) -> None:
        """This is what makes up for messages that the broker lost or never got."""
        if not claimable(self.name).exists():
            self._ignored_wake_ups = 0
        elif time.monotonic() < self._wake_from:
            pass
        elif wake_a_worker():
            self._ignored_wake_ups = 0 if self._running().exists() else self._ignored_wake_ups + 1
        else:
            self._wake_from = time.monotonic() + RETRY_SECONDS

    def _running(self) -> QuerySet[Job]:
        return Job.objects.filter(state=State.RUNNING, worker=self.name)

    def _start_celery(self) -> "subprocess.Popen[bytes]":
        # It imports from where this process does, and never from the current folder.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "aedweb.jobs.consumer", self.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def _stop_celery(self) -> None:
        try:
            self._celery.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self._celery.kill()
            self._celery.wait()

    def _restart_celery(self) -> None:
        logger.warning("Celery ended or takes no work; starting it again")
        self._stop_celery()
        self._celery = self._start_celery()
        self._ignored_wake_ups = 0
        give_up_attempts(self._running(), WORKER_LOST)

    def _shut_down(self) -> None:
        self._stop_celery()
        with suppress(DatabaseError):
            # An orderly stop is not the jobs' fault, so it does not count against them.
            self._running().update(**WAITING)
            Worker.objects.filter(name=self.name).delete()
            sweep_scratch()
        connection.close()
