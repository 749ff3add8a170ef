"""The queue: the kinds of job, which `aedweb.tasks` registers, and each step of a job's life."""

import logging
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from aedweb.common.errors import DISK_FULL, is_disk_full
from aedweb.jobs.models import ACTIVE, Job, Lane, State, Worker
from aedweb.jobs.run import Postponed, Run, Superseded, job_transaction
from detection.core.errors import DetectionError

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0
MAX_LOSSES = 5
STOPPED = "Job %d stopped: it was cancelled or taken over"
WAITING = {"state": State.QUEUED, "stage": "", "progress": 0}
AFRESH = WAITING | {"error": "", "losses": 0, "finished_at": None}

JobFunction = Callable[..., None]
_functions: dict[str, JobFunction] = {}
_schedules: dict[str, tuple[timedelta, str, Lane]] = {}


def register(*functions: JobFunction) -> None:
    """A kind of job has its function's name."""
    for function in functions:
        if _functions.setdefault(function.__name__, function) is not function:
            raise ValueError(f"Two kinds of job are named {function.__name__}.")


def schedule(
    function: JobFunction, every: timedelta, title: str, lane: Lane = Lane.BACKGROUND
) -> None:
    register(function)
    _schedules[function.__name__] = every, title, lane


def function_named(name: str) -> JobFunction:
    import_module("aedweb.tasks")
    if name not in _functions:
        raise DetectionError(f"This worker knows no job “{name}”. Upgrade it, then retry.")
    return _functions[name]


@transaction.atomic
def enqueue(
    function: JobFunction,
    title: str,
    lane: Lane,
    *,
    bulk: bool = False,
    after: Iterable[Job] = (),
    not_before: datetime | None = None,
    **arguments: Any,
) -> Job:
    """Have a worker call `function(run, **arguments)` once this transaction commits.

    The function must be registered and the arguments JSON. `Job` explains the options.
    """
    import_module("aedweb.tasks")
    if _functions.get(name := function.__name__) is not function:
        raise LookupError(f"{name} is not registered in aedweb.tasks.")
    job = Job.objects.create(
        title=title, name=name, arguments=arguments, lane=lane, bulk=bulk, not_before=not_before
    )
    job.after.add(*after)
    # Idle workers look for what has become due.
    if not_before is None:
        transaction.on_commit(_wake_a_worker)
    return job


def enqueue_scheduled() -> None:
    """Queue the scheduled jobs that are due. Of several workers, one succeeds."""
    import_module("aedweb.tasks")
    for name, (every, title, lane) in _schedules.items():
        first = {"title": title, "lane": lane}
        job, _ = Job.objects.get_or_create(name=name, scheduled=True, defaults=first)
        due = Job.objects.filter(pk=job.pk, finished_at__lte=Now() - every)
        if due.exists():
            due.update(**AFRESH)


def hurry(job: Job) -> None:
    """Someone now waits for what was bulk work."""
    Job.objects.filter(pk=job.pk, state__in=ACTIVE).update(bulk=False)
    transaction.on_commit(_wake_a_worker)


def cancel(job: Job) -> bool:
    """A running job stops at its next report of progress, and commits nothing more."""
    jobs = Job.objects.filter(pk=job.pk, state__in=ACTIVE)
    return bool(jobs.update(state=State.CANCELLED, stage="", finished_at=Now()))


def retry(job: Job) -> bool:
    jobs = Job.objects.filter(pk=job.pk, state__in=[State.FAILED, State.CANCELLED])
    changed = jobs.update(**AFRESH, bulk=False, not_before=None, created_at=Now())
    transaction.on_commit(_wake_a_worker)
    return bool(changed)


def _wake_a_worker() -> None:
    # Celery is slow to import, and most commands never send a message.
    from aedweb.celery import wake_a_worker

    wake_a_worker()


def slots() -> dict[str, int]:
    """How many jobs of each lane one worker runs at once.

    There are at least two analyses, so that a day-long recording holds up no other.
    """
    few = max(1, settings.CORES // 8)
    return dict.fromkeys(Lane, few) | {Lane.ANALYSIS: max(2, settings.CORES // 2)}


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
    if job := claimable(worker).select_for_update(skip_locked=True).first():
        row = Job.objects.filter(pk=job.pk, state=State.QUEUED, attempt=job.attempt)
        start = {"stage": "Starting", "progress": 0, "started_at": Now(), "heartbeat_at": Now()}
        row.update(state=State.RUNNING, attempt=F("attempt") + 1, worker=worker, **start)
        job.refresh_from_db()
    return job


def run_next(worker: str) -> bool:
    """Run the most urgent job, if there is one."""
    if not (job := claim(worker)):
        return False
    run = Run(job, _fair_share_of_cores(job))
    # Scheduled jobs mostly find nothing to do, and would bury the others in the log.
    level = logging.DEBUG if job.scheduled else logging.INFO
    logger.log(level, "Job %d started: %r", job.pk, job.title)
    try:
        with in_background(partial(_keep_beating, run)):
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
        # A job that was deleted or swept loses its rows and files, which is no failure.
        logger.info(STOPPED, run.job.pk)


def _keep_beating(run: Run, ended: threading.Event) -> None:
    while not ended.wait(HEARTBEAT_SECONDS):
        try:
            run.beat()
        except DatabaseError as error:
            logger.warning("Job %d missed a heartbeat: %s", run.job.pk, error)
            connection.close()
    connection.close()


@contextmanager
def in_background(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Runs it in a thread. The block's end sets the event, and waits for the work to stop."""
    ended = threading.Event()
    thread = threading.Thread(target=work, args=[ended], daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
