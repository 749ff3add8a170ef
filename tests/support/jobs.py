"""Job functions whose course a test controls."""

import os
import signal
import time
from datetime import timedelta
from pathlib import Path

from aedweb.jobs.models import Job
from aedweb.jobs.queue import register
from aedweb.jobs.run import Postponed
from aedweb.recordings.models import Show
from detection.core.errors import AudioError


def leave_a_result(run, gate=""):
    """Waits until the `gate` file exists, then adds a show named after the job and the attempt."""
    (run.folder / "draft").touch()
    while gate and not Path(gate).exists():
        run.progress("Waiting")(0.5)
        time.sleep(0.05)
    with run.finishing():
        Show.objects.create(name=f"{run.job.pk}/{run.job.attempt}/{run.threads}")


def refuse(run):
    raise AudioError("This file is a poem.")


def fail_while_storing(run):
    with run.finishing():
        Show.objects.create(name="half a result")
        raise ZeroDivisionError("division by zero")


def die(run):
    os.kill(os.getpid(), signal.SIGKILL)


def wait_once(run, seconds=0, job_ids=()):
    if run.job.attempt == 1:
        others = Job.objects.filter(pk__in=job_ids)
        raise Postponed("Waiting", after=others, delay=timedelta(seconds=seconds))


register(leave_a_result, refuse, fail_while_storing, die, wait_once)
