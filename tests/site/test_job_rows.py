"""The rules of the job table, without any worker process."""

import os
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from aedweb.jobs import queue, supervisor
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import MAX_LOSSES, claim, run_next
from aedweb.jobs.run import Run, Superseded, scratch_folder
from aedweb.recordings.models import Show
from aedweb.reports.actions import score_report
from tests.support import jobs
from tests.support.factories import run_jobs

pytestmark = pytest.mark.django_db


def add(function=jobs.leave_a_result, lane=Lane.ANALYSIS, **options):
    return queue.enqueue(function, title="Test", lane=lane, **options)


def lose_running_jobs():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
    supervisor.sweep_jobs()


def test_uploads_go_before_an_import():
    imported, uploaded = add(bulk=True), add()
    assert [claim("a"), claim("b"), claim("c")] == [uploaded, imported, None]


def test_an_upload_starts_although_an_import_fills_the_slots(settings):
    settings.CORES = 2
    imported = [add(bulk=True) for _ in range(3)]
    assert [claim("a"), claim("a"), claim("a")] == [*imported[:2], None]
    upload = add()
    assert [claim("a"), claim("a")] == [upload, None]


def test_bulk_work_pauses_while_an_upload_is_analysed():
    add(bulk=True)
    run = Run(claim("a"), threads=1)
    upload = add()
    claim("a")
    run.beat()
    working = threading.Thread(target=run.progress("Analysing"), args=[0.5], daemon=True)
    working.start()
    working.join(0.2)
    assert working.is_alive()
    queue.cancel(upload)
    run.beat()
    working.join(10)
    assert not working.is_alive()


def test_a_job_waits_for_others_which_then_go_before_other_bulk_work():
    imported, needed = add(bulk=True), add(bulk=True)
    report = add(lane=Lane.REPORT, after=[needed])
    assert [claim("a"), claim("b"), claim("c")] == [needed, imported, None]
    queue.cancel(needed)
    assert claim("c") == report


def test_a_job_that_postpones_itself_frees_its_worker():
    other = add(not_before=timezone.now() + timedelta(hours=1))
    for_other, for_time = add(jobs.wait_once, job_ids=[other.pk]), add(jobs.wait_once, seconds=60)
    run_jobs()
    assert set(Job.objects.values_list("state", flat=True)) == {State.QUEUED}
    other.delete()
    run_jobs()
    assert Job.objects.get(state=State.DONE) == for_other
    assert Job.objects.get(state=State.QUEUED, stage="Waiting") == for_time


def test_a_scheduled_job_runs_once_each_period(monkeypatch):
    hourly = timedelta(hours=1), "Hourly", Lane.FETCH
    monkeypatch.setattr(queue, "_schedules", {"leave_a_result": hourly})
    for runs in (1, 2):
        for _ in range(3):
            queue.enqueue_scheduled()
            run_jobs()
        assert Show.objects.count() == runs
        Job.objects.update(finished_at=timezone.now() - timedelta(minutes=61))


def test_long_jobs_leave_room_for_analyses(settings):
    settings.CORES = 2
    first_long, _, upload = add(lane=Lane.LONG), add(lane=Lane.LONG), add()
    assert [claim("a"), claim("a"), claim("a")] == [first_long, upload, None]


@pytest.mark.parametrize(("queued", "threads"), [(1, 8), (2, 4), (20, 2)])
def test_analyses_share_the_cores(settings, queued, threads):
    settings.CORES = 8
    for _ in range(queued):
        add()
    run_next("a")
    assert Show.objects.get().name.endswith(f"/{threads}")


def test_an_attempt_that_was_swept_can_commit_nothing():
    add()
    stale = Run(claim("frozen"), threads=1)
    lose_running_jobs()
    fresh = Run(claim("other"), threads=1)
    with pytest.raises(Superseded), stale.finishing():
        Show.objects.create(name="stale")
    stale.beat()
    with pytest.raises(Superseded):
        stale.progress("Analysing")(0.5)
    with fresh.finishing():
        Show.objects.create(name="fresh")
    assert Show.objects.get().name == "fresh"


def test_a_job_with_a_heartbeat_is_not_swept():
    add()
    claim("a")
    supervisor.sweep_jobs()
    assert Job.objects.get().state == State.RUNNING


def test_a_job_that_is_lost_again_and_again_stops_and_can_be_retried():
    job = add()
    for _ in range(MAX_LOSSES):
        assert claim("a") == job
        lose_running_jobs()
    job.refresh_from_db()
    assert job.state == State.FAILED
    assert "worker died" in job.error
    assert queue.retry(job)
    run_jobs()
    job.refresh_from_db()
    assert (job.state, job.error) == (State.DONE, "")


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (jobs.refuse, "This file is a poem."),
        (jobs.fail_while_storing, "ZeroDivisionError: division by zero"),
    ],
)
def test_a_failure_keeps_its_reason_and_no_result(function, reason):
    job = add(function)
    run_jobs()
    job.refresh_from_db()
    assert (job.state, job.error) == (State.FAILED, reason)
    assert not Show.objects.exists()
    assert not scratch_folder(job).exists()


def test_a_cancelled_job_does_not_run_and_a_finished_one_cannot_be_cancelled():
    cancelled, finished = add(), add()
    assert queue.cancel(cancelled)
    run_jobs()
    assert not queue.cancel(finished)
    assert Show.objects.get().name.startswith(f"{finished.pk}/")


def test_other_peoples_files_are_never_swept(settings):
    theirs = [settings.MEDIA_ROOT / "tmp" / name for name in ("notes.txt", "job-1-1", "upload-a")]
    for path in theirs:
        path.touch()
        os.utime(path, (0, 0))
    supervisor.sweep_scratch()
    for path in theirs:
        assert path.exists()
        path.unlink()


def test_only_abandoned_scratch_files_are_swept(settings, tmp_path):
    settings.SCRATCH_DIR = tmp_path
    add()
    running = scratch_folder(claim("a"))
    kept = {running, tmp_path / "upload-under-way"}
    for folder in (*kept, tmp_path / "job-0-1", tmp_path / "upload-abandoned"):
        folder.mkdir()
    for old in (running, tmp_path / "upload-abandoned"):
        os.utime(old, (0, 0))
    supervisor.sweep_scratch()
    assert set(tmp_path.iterdir()) == kept


def test_a_job_that_is_deleted_with_its_subject_as_it_starts_is_no_failure(monkeypatch, caplog):
    add(score_report, Lane.REPORT)
    claimed = claim("a")
    Job.objects.all().delete()
    monkeypatch.setattr(queue, "claim", lambda worker: claimed)
    run_next("a")
    assert caplog.messages[-1] == queue.STOPPED % claimed.pk
