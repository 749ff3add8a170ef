"""Putting jobs in the queue and taking them out."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from aedweb.jobs.models import ACTIVE, Job, Lane, State


def enqueue(
    function: Callable[..., None],
    /,
    *,
    title: str,
    lane: Lane,
    bulk: bool = False,
    **arguments: Any,
) -> Job:
    """Have a worker call `function(run, **arguments)` once this transaction commits.

    The function must be importable and the arguments JSON. `bulk` jobs wait for all others.
    """
    job = Job.objects.create(
        title=title,
        function=f"{function.__module__}.{function.__name__}",
        arguments=arguments,
        lane=lane,
        bulk=bulk,
    )
    transaction.on_commit(_wake_a_worker)
    return job


def cancel(job: Job) -> bool:
    """A running job stops at its next report of progress, and commits nothing more."""
    jobs = Job.objects.filter(pk=job.pk, state__in=ACTIVE)
    return bool(jobs.update(state=State.CANCELLED, stage="", finished_at=Now()))


def retry(job: Job) -> bool:
    jobs = Job.objects.filter(pk=job.pk, state__in=[State.FAILED, State.CANCELLED])
    changed = jobs.update(
        state=State.QUEUED, bulk=False, stage="", progress=0, error="", losses=0, finished_at=None
    )
    transaction.on_commit(_wake_a_worker)
    return bool(changed)


def _wake_a_worker() -> None:
    # Celery is slow to import, and most commands never send a message.
    from aedweb.celery import wake_a_worker

    wake_a_worker()
