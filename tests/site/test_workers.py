"""Real `aedweb serve` and `aedweb worker` processes: how they start, stop and die."""

import os
import signal
import socket

import psutil
import pytest
from django.conf import settings

from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane, State, Worker
from aedweb.recordings.models import Show
from tests.support import jobs
from tests.support.site import wait_for, wait_for_jobs


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def start_gated_job(gate, lane=Lane.ANALYSIS):
    job = queue.enqueue(jobs.leave_a_result, title="Gated", lane=lane, gate=str(gate))
    wait_for(lambda: Job.objects.filter(pk=job.pk, stage="Waiting", progress=0.5).exists())
    job.refresh_from_db()
    return job


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["^C", "TERM"]
)
def test_stopping_ends_every_process_and_puts_the_job_back(processes, gate, send, number):
    server = processes.serve()
    job = start_gated_job(gate)
    family = server.family()
    send(server.popen.pid, number)
    assert server.popen.wait(60) == 0
    wait_for(lambda: all(map(is_gone, family)))
    job.refresh_from_db()
    assert (job.state, job.losses) == (State.QUEUED, 0)
    assert not Worker.objects.exists()
    assert not list(settings.SCRATCH_DIR.iterdir())
    assert "Traceback" not in server.output


@pytest.mark.crash
def test_killing_only_the_server_leaves_no_worker_behind(processes, gate):
    server = processes.serve()
    start_gated_job(gate)
    family = server.family()
    server.popen.kill()
    wait_for(lambda: all(map(is_gone, family)))


@pytest.mark.crash
def test_celery_is_started_again_when_it_dies(processes, gate):
    worker = processes.worker()
    job = start_gated_job(gate)
    worker.family()[1].kill()
    wait_for(lambda: Job.objects.get(scheduled=False).attempt == 2)
    gate.touch()
    wait_for_jobs()
    assert Show.objects.get().name.startswith(f"{job.pk}/2/")


def test_an_upload_runs_while_long_jobs_wait(processes, gate):
    processes.worker(AEDWEB_CORES="2")
    start_gated_job(gate, Lane.LONG)
    for _ in range(5):
        queue.enqueue(jobs.leave_a_result, title="Long", lane=Lane.LONG, gate=str(gate))
    upload = queue.enqueue(jobs.leave_a_result, title="Upload", lane=Lane.ANALYSIS)
    wait_for(Show.objects.exists)
    assert Show.objects.get().name.startswith(f"{upload.pk}/")


def test_cancelling_stops_a_running_job(processes, gate):
    worker = processes.worker()
    queue.cancel(start_gated_job(gate))
    worker.wait_for_output("stopped: it was cancelled")
    assert Job.objects.get(scheduled=False).state == State.CANCELLED
    assert not Show.objects.exists()
    # An idle worker keeps no process that a job has grown.
    wait_for(lambda: all(map(is_gone, worker.family()[2:])))


@pytest.mark.crash
def test_a_job_that_kills_its_process_stops_with_a_reason(processes):
    processes.worker(AEDWEB_JOB_TIMEOUT="2")
    queue.enqueue(jobs.die, title="Fatal", lane=Lane.ANALYSIS)
    wait_for_jobs()
    assert Job.objects.get(scheduled=False).error.startswith(
        "Stopped after 5 attempts: its worker died"
    )


def test_a_port_in_use_is_named(processes):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = processes.start("serve", "--port", str(taken.getsockname()[1]))
        assert server.popen.wait(120) == 1
    assert "Choose another --host or --port" in server.output
