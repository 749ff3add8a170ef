"""Claiming a job and running it, inside a worker's process."""

import logging
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from aedweb.common.errors import DISK_FULL, is_disk_full
from aedweb.jobs.models import ACTIVE, Job, Lane, State, Worker
from aedweb.jobs.queue import WAITING, function_named
from aedweb.jobs.run import Postponed, Run, Superseded, job_transaction
from detection.core.errors import DetectionError

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0
MAX_LOSSES = 5
STOPPED = "Job %d stopped: it was cancelled or taken over"


def slots() -> dict[str, int]:
    """How many jobs of each lane one worker runs at once.

    There are at least two analyses, so that a day-long recording holds up no other.
    """
    few = max(1, settings.CORES // 8)
    return dict.fromkeys(Lane, few) | {Lane.ANALYSIS: max(2, settings.CORES // 2)}


def processes() -> int:
    """Bulk analyses pause for an upload, which then needs a process beside theirs."""
    return sum(slots().values()) + 1


def claimable(worker: str) -> QuerySet[Job]:
    """The queued jobs that are ready and that this worker has room for, most urgent first."""
    waits = Job.after.through.objects
    return (
        Job.objects.filter(_room_on(worker), state=State.QUEUED)
        .exclude(not_before__gt=Now())
        .exclude(Exists(waits.filter(from_job=OuterRef("pk"), to_job__state__in=ACTIVE)))
        .order_by("bulk", Exists(waits.filter(to_job=OuterRef("pk"))).desc(), "id")
    )


def _room_on(worker: str) -> Q:
    running = Job.objects.filter(state=State.RUNNING, worker=worker)
    busy = Counter(running.values_list("lane", flat=True))
    room = Q(lane__in=[lane for lane, limit in slots().items() if busy[lane] < limit])
    bulk_analyses = running.filter(lane=Lane.ANALYSIS, bulk=True)
    if busy[Lane.ANALYSIS] == slots()[Lane.ANALYSIS] and bulk_analyses.exists():
        room |= Q(lane=Lane.ANALYSIS, bulk=False)
    return room


@job_transaction()
def claim(worker: str) -> Job | None:
    # This write makes the worker's processes take turns, so that they keep to its slots.
    Worker.objects.filter(name=worker).update(heartbeat_at=Now())
    job = claimable(worker).select_for_update(skip_locked=True).first()
    if job is None:
        return None
    Job.objects.filter(pk=job.pk, state=State.QUEUED, attempt=job.attempt).update(
        state=State.RUNNING,
        attempt=F("attempt") + 1,
        worker=worker,
        stage="Starting",
        progress=0,
        started_at=Now(),
        heartbeat_at=Now(),
    )
    job.refresh_from_db()
    return job


def run_next(worker: str) -> bool:
    """Run the most urgent job, if there is one."""
    job = claim(worker)
    if job is None:
        return False
    run = Run(job, _fair_share_of_cores(job))
    # Scheduled jobs mostly find nothing to do, and would bury the others in the log.
    level = logging.DEBUG if job.scheduled else logging.INFO
    logger.log(level, "Job %d started: %r", job.pk, job.title)
    try:
        with _beating(run):
            run.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            function_named(job.name)(run, **job.arguments)
        run.row.update(state=State.DONE, stage="", progress=1, finished_at=Now())
        logger.log(level, "Job %d done", job.pk)
    except Postponed as wait:
        _postpone(run, wait)
    except Superseded:
        logger.info(STOPPED, job.pk)
    except Exception as error:
        # First, because recording the failure may need the space.
        shutil.rmtree(run.folder, ignore_errors=True)
        _record_failure(run, error)
    finally:
        shutil.rmtree(run.folder, ignore_errors=True)
    return True


def give_up_attempts(running: QuerySet[Job], reason: str) -> None:
    """Queue the jobs again, but stop those that keep failing."""
    error = f"Stopped after {MAX_LOSSES} attempts: {reason}"
    hopeless = running.filter(losses__gte=MAX_LOSSES - 1)
    hopeless.update(state=State.FAILED, stage="", error=error, finished_at=Now())
    running.update(**WAITING, losses=F("losses") + 1)


@job_transaction()
def _postpone(run: Run, wait: Postponed) -> None:
    if run.row.update(state=State.QUEUED, stage=wait.stage, not_before=Now() + wait.delay):
        run.job.after.set(Job.objects.filter(pk__in=[job.pk for job in wait.after]))


def _fair_share_of_cores(job: Job) -> int:
    """All of them for a lone job; fewer when others run here or are about to."""
    sharing = Job.objects.filter(state=State.RUNNING, worker=job.worker)
    analyses = Job.objects.filter(state__in=ACTIVE, lane=Lane.ANALYSIS)
    if job.lane == Lane.ANALYSIS:
        # Someone is waiting for it, so it makes no room for the other lanes.
        sharing = sharing.filter(lane=Lane.ANALYSIS)
        if not job.bulk:
            sharing, analyses = sharing.filter(bulk=False), analyses.filter(bulk=False)
    waiting = analyses.count()
    expected = min(slots()[Lane.ANALYSIS], waiting // max(1, Worker.objects.alive().count()))
    return max(1, settings.CORES // max(1, sharing.count(), expected))


def _record_failure(run: Run, error: Exception) -> None:
    if isinstance(error, InterfaceError | OperationalError) and not is_disk_full(error):
        logger.warning("Job %d lost its database: %s", run.job.pk, error)
        connection.close_if_unusable_or_obsolete()
        give_up_attempts(run.row, f"the database failed ({error}).")
        return
    kind = "" if isinstance(error, DetectionError) else f"{type(error).__name__}: "
    reason = DISK_FULL if is_disk_full(error) else f"{kind}{error}"
    if run.row.update(state=State.FAILED, stage="", error=reason, finished_at=Now()):
        expected = isinstance(error, DetectionError | OSError)
        logger.error("Job %d failed: %s", run.job.pk, reason, exc_info=not expected)
    else:
        # A job that was deleted or swept loses its files, which is no failure.
        logger.info(STOPPED, run.job.pk)


@contextmanager
def _beating(run: Run) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            try:
                run.beat()
            except DatabaseError as error:
                logger.warning("Job %d missed a heartbeat: %s", run.job.pk, error)
                connection.close()
        connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
