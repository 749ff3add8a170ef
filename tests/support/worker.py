"""Runs the jobs in a thread of the test's process, which has the libraries imported already.

A new `aedweb worker` would import them again in each of its processes, for each test.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Worker
from aedweb.jobs.queue import claimable, run_next
from tests.support.site import wait_for

NAME = "thread@tests"


@contextmanager
def worker_thread():
    tomorrow = timezone.now() + timedelta(days=1)
    Worker.objects.create(name=NAME, cores=1, heartbeat_at=tomorrow)
    queue.enqueue_scheduled()
    # Or they would embed, and so rebuild, whatever the test happened to have stored by then.
    while Job.objects.filter(scheduled=True, state__in=ACTIVE).exists() and run_next(NAME):
        pass
    stop = threading.Event()

    def has_ended():
        for job in Job.objects.filter(state__in=ACTIVE):
            queue.cancel(job)
        return work.done()

    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(_work_until, stop)
        try:
            yield
        finally:
            stop.set()
            wait_for(has_ended)
        work.result()


def _work_until(stop):
    try:
        while not stop.is_set():
            if not (claimable(NAME).exists() and run_next(NAME)):
                stop.wait(0.1)
    finally:
        connection.close()
