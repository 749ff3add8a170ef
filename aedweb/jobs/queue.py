"""The kinds of job, which `aedweb.tasks` registers, and their queue."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models.functions import Now

from aedweb.jobs.models import ACTIVE, Job, Lane, State
from detection.core.errors import DetectionError

JobFunction = Callable[..., None]
WAITING = {"state": State.QUEUED, "stage": "", "progress": 0}
AFRESH = WAITING | {"error": "", "losses": 0, "finished_at": None}


class Schedule(NamedTuple):
    every: timedelta
    title: str
    lane: Lane = Lane.BACKGROUND


_functions: dict[str, JobFunction] = {}
_schedules: dict[str, Schedule] = {}


def register(name: str, function: JobFunction, schedule: Schedule | None = None) -> None:
    """Waiting jobs hold the name and the arguments, so changing either needs a migration."""
    if _functions.setdefault(name, function) is not function:
        raise ValueError(f"Two kinds of job are named {name}.")
    if schedule:
        _schedules[name] = schedule


def function_named(name: str) -> JobFunction:
    import_module("aedweb.tasks")
    if name not in _functions:
        raise DetectionError(f"This worker knows no job “{name}”. Upgrade it, then retry.")
    return _functions[name]


def name_of(function: JobFunction) -> str:
    import_module("aedweb.tasks")
    for name, registered in _functions.items():
        if registered is function:
            return name
    raise LookupError(f"{function.__name__} is not registered in aedweb.tasks.")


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
    job = Job.objects.create(
        title=title,
        name=name_of(function),
        arguments=arguments,
        lane=lane,
        bulk=bulk,
        not_before=not_before,
    )
    job.after.add(*after)
    # Idle workers look for what has become due.
    if not_before is None:
        transaction.on_commit(_wake_a_worker)
    return job


def enqueue_scheduled() -> None:
    """Queue the scheduled jobs that are due. Of several workers, one succeeds."""
    import_module("aedweb.tasks")
    for name, schedule in _schedules.items():
        first = {"title": schedule.title, "lane": schedule.lane}
        job, _ = Job.objects.get_or_create(name=name, scheduled=True, defaults=first)
        due = Job.objects.filter(pk=job.pk, finished_at__lte=Now() - schedule.every)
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
