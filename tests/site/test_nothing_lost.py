"""Real analyses in real processes, through crashes, a lost broker and a full disk."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from django.conf import settings
from django.db import connection, transaction
from django.urls import reverse

from aedweb.analyses import actions
from aedweb.analyses.models import Analysis, Event
from aedweb.common.errors import DISK_FULL
from aedweb.jobs.models import Job, Lane, State
from aedweb.recordings.files import FINGERPRINTS
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from detection.audio.sidecars import index_path
from detection.core.events import SAMPLE_RATE
from detection.pipeline import interpret
from tests.support import web
from tests.support.audio import tones, write_wav
from tests.support.brokers import private_broker
from tests.support.factories import own_events
from tests.support.site import wait_for, wait_for_jobs

pytestmark = pytest.mark.crash

ANALYSES = Job.objects.filter(lane=Lane.ANALYSIS)


@pytest.fixture
def cluster(processes):
    processes.environment |= {"AEDWEB_JOB_TIMEOUT": "6", "AEDWEB_CORES": "1"}
    return processes


@pytest.fixture
def upload(cluster, logged_in, tmp_path):
    def send(seed, seconds=15, repeat=1):
        samples = tones(seconds, seed)
        # Whatever a detector makes of the tune, the silence is an event.
        samples[: 3 * SAMPLE_RATE] = 0
        path = write_wav(tmp_path / f"{seed}.wav", samples, repeat=repeat)
        return web.upload(cluster, logged_in, path)

    return send


def stored_files(media=None):
    media = media or settings.MEDIA_ROOT
    # Unlike rglob, this passes over a job's folder that is removed meanwhile.
    paths = (Path(folder, name) for folder, _, names in os.walk(media) for name in names)
    return {str(path.relative_to(media)) for path in paths}


def assert_no_orphans(media=None):
    named = [
        *Recording.objects.values_list("original", "playback", "peaks"),
        *Analysis.objects.values_list("evidence"),
        *(
            (str(index_path(Path(recording.original.name))), f"{recording.folder}/{FINGERPRINTS}")
            for recording in Recording.objects.exclude(summary=None)
        ),
    ]
    wait_for(lambda: stored_files(media) == {name for row in named for name in row if name}, 60)


def assert_one_result_each(count):
    wait_for_jobs()
    assert list(ANALYSES.values_list("state", "error")) == [(State.DONE, "")] * count
    assert Recording.objects.count() == Analysis.objects.current().count() == count
    for analysis in Analysis.objects.all():
        evidence = analysis.load_evidence()
        expected = interpret(evidence, analysis.rules, load_transcript(analysis.recording)).events
        assert sorted(own_events(analysis)) == sorted(expected) != []
    assert_no_orphans()


def wait_until_analysing(**where):
    return wait_for(lambda: ANALYSES.filter(state=State.RUNNING, **where).first())


def freeze(worker, broker):
    """Between its transactions: a SQLite writer that froze would hold up everyone else."""
    with broker.unused_by_others(), transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("LOCK TABLE jobs_job IN EXCLUSIVE MODE")
        if not (job := ANALYSES.filter(state=State.RUNNING, worker=worker.name).first()):
            return None
        worker.signal_all(signal.SIGSTOP)
        family = worker.family()
        # A job's process that has just ended cannot be reaped by its stopped parent.
        still = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
        wait_for(lambda: all(process.status() in still for process in family))
    return job


def test_thirty_jobs_give_thirty_results_through_kills(cluster, upload):
    private_broker(cluster)
    server = cluster.serve("--no-worker")
    for seed in range(30):
        assert upload(seed).ok
    server.kill()

    # A kill that falls between two jobs proves nothing, so it does not count.
    starts, interrupted = [cluster.serve, cluster.worker, cluster.worker], []
    while starts:
        done = ANALYSES.filter(state=State.DONE).count()
        victim = starts[0]()
        its_own = {"worker__startswith": f"{victim.popen.pid}-"}
        wait_for(lambda done=done: ANALYSES.filter(state=State.DONE).count() > done + 2)
        wait_until_analysing(**its_own)
        victim.kill()
        with transaction.atomic():
            # The lock waits for a commit that was already on its way.
            lost = ANALYSES.select_for_update().filter(state=State.RUNNING, **its_own)
            if attempts := list(lost.values_list("pk", "attempt")):
                interrupted += attempts
                del starts[0]
    cluster.serve()
    cluster.worker()

    assert_one_result_each(30)
    for pk, attempt in interrupted:
        job = ANALYSES.get(pk=pk)
        assert job.attempt > attempt
        assert job.losses == job.attempt - 1


def test_a_frozen_worker_that_resumes_adds_nothing(cluster, upload):
    broker = private_broker(cluster)
    cluster.serve("--no-worker")
    for seed in range(30):
        assert upload(seed, seconds=5).ok
    sleeper = cluster.worker()
    wait_for(ANALYSES.filter(state=State.DONE).exists)
    job = wait_for(lambda: freeze(sleeper, broker))
    # One of them may have been about to commit, which PostgreSQL ends after a minute.
    cluster.worker()
    wait_for_jobs()
    results = list(Analysis.objects.values_list("pk", "finished_at"))

    sleeper.signal_all(signal.SIGCONT)
    sleeper.wait_for_output(rf"Job {job.pk} (stopped|lost)")

    assert list(Analysis.objects.values_list("pk", "finished_at")) == results
    assert_one_result_each(30)


def test_thirty_jobs_outlast_a_broker_that_is_down_and_comes_back_empty(cluster, upload):
    broker = private_broker(cluster)
    server = cluster.serve()
    for seed in range(10):
        assert upload(seed, seconds=5).ok
    wait_for_jobs()

    broker.go_down()
    for seed in range(10, 30):
        assert upload(seed, seconds=5).ok
    server.wait_for_output("Jobs wait until the broker is back")
    assert ANALYSES.filter(state=State.QUEUED).exists()
    broker.come_back_empty()

    assert_one_result_each(30)


def test_deleting_mid_analysis_leaves_nothing(cluster, upload, logged_in):
    server = cluster.serve()
    pk = upload(0, seconds=60, repeat=60).json()["id"]
    job = wait_until_analysing(stage="Analysing")
    assert web.post(cluster, logged_in, reverse("library:delete", args=[pk])).ok
    server.wait_for_output(f"Job {job.pk} stopped")
    assert [model.objects.count() for model in (Recording, Analysis, Event)] == [0] * 3
    assert not Job.objects.filter(scheduled=False).exists()
    assert_no_orphans()


def test_an_aborted_upload_leaves_nothing(cluster, upload, logged_in, tmp_path):
    server = psutil.Process(cluster.serve("--no-worker").popen.pid)
    headers = web.browser_headers(logged_in) | {
        "Host": "127.0.0.1",
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": str(10**8),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    part = '--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    audio = write_wav(tmp_path / "a.wav", tones(200)).read_bytes()

    def is_spooling():
        for descriptor in Path(f"/proc/{server.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if descriptor.readlink().is_relative_to(settings.SCRATCH_DIR):
                    return True
        return False

    with socket.create_connection(("127.0.0.1", urlsplit(cluster.url).port)) as link:
        link.sendall(f"POST {reverse('library:upload')} HTTP/1.1\r\n{head}\r\n{part}".encode())
        link.sendall(audio)
        wait_for(is_spooling)
    wait_for(lambda: not is_spooling())

    assert not Recording.objects.exists()
    assert not stored_files()
    assert upload(1).ok


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = f"mount -t tmpfs -o size=8m tmpfs {disk}".split()
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def wait_until_unspooled(disk):
    """The server lets go of an upload's nameless spool only after it has answered."""

    def named_bytes():
        return sum((disk / name).stat().st_blocks * 512 for name in stored_files(disk))

    wait_for(lambda: psutil.disk_usage(str(disk)).used == named_bytes())


def fill(disk, leave):
    wait_until_unspooled(disk)
    filler = disk / "filler"
    filler.write_bytes(bytes(psutil.disk_usage(str(disk)).free - leave))
    return filler


def test_a_full_disk_refuses_uploads_and_fails_analyses_cleanly(small_disk, cluster, upload):
    media = small_disk / "media"
    cluster.environment["AEDWEB_MEDIA_DIR"] = str(media)
    cluster.serve("--no-worker")
    # Too large for the server's spool, and then for Django's copy of that.
    for seconds in (400, 160):
        refusal = upload(0, seconds)
        assert (refusal.status_code, refusal.json()) == (507, {"error": DISK_FULL})
        wait_until_unspooled(small_disk)
    assert not Recording.objects.exists()
    assert not stored_files(media)

    assert upload(1, seconds=60).ok
    filler = fill(small_disk, leave=50_000)
    cluster.worker()
    wait_for_jobs()
    assert ANALYSES.get().error == DISK_FULL
    assert not Event.objects.exists()
    assert_no_orphans(media)

    filler.unlink()
    actions.retry(Recording.objects.get())
    wait_for_jobs()
    assert Analysis.objects.current().exists()
    assert_no_orphans(media)


def test_a_recording_can_be_deleted_when_the_databases_disk_is_full(
    small_disk, processes, tmp_path
):
    own = {"AEDWEB_DATA_DIR": str(small_disk / "data"), "AEDWEB_DATABASE_URL": ""}
    processes.environment |= own | {"AEDWEB_BROKER_URL": ""}
    write_wav(tmp_path / "a.wav", tones(60))
    for command in (
        ["import", tmp_path],
        ["createsuperuser", "--noinput", "--username=admin", "--email="],
        ["token", "admin"],
    ):
        process = processes.start(*map(str, command))
        assert process.popen.wait() == 0
    headers = {"Authorization": f"Bearer {process.output.strip()}"}
    processes.serve("--no-worker")
    url = f"{processes.url}/api/recordings/1"
    assert requests.get(url, headers=headers).ok
    (small_disk / "filler").write_bytes(bytes(psutil.disk_usage(str(small_disk)).free))
    assert requests.delete(url, headers=headers).status_code == 204
    assert requests.get(url, headers=headers).status_code == 404
