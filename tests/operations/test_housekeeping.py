import os
import time
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from aedweb.analyses.actions import delete_recording
from aedweb.clips.models import Video
from aedweb.clips.videos import delete_video
from aedweb.detectors.models import Detector
from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane, State
from aedweb.operations.housekeeping import prune, remove_leftovers
from aedweb.recordings.models import Recording
from tests.support.factories import make_recording, run_jobs

pytestmark = pytest.mark.django_db


def ago(days):
    return timezone.now() - timedelta(days=days)


def run(function, **arguments):
    job = queue.enqueue(function, title="Tidy", lane=Lane.BACKGROUND, **arguments)
    run_jobs()
    job.refresh_from_db()
    assert (job.state, job.error) == (State.DONE, "")


def test_files_go_even_if_nothing_runs_after_their_rows_are_deleted():
    """The test's transaction never commits, so what should follow a commit is lost as in a kill."""
    gone, kept = make_recording("Gone"), make_recording("Kept")
    video = Video.objects.create(recording=kept, start=0, end=1, requested_at=ago(0))
    detector = Detector(name="Mine")
    detector.file.save("mine.npz", ContentFile(b"weights"))
    paths = [Path(gone.original.path).parent, detector.path, video.path]
    delete_recording(gone)
    detector.remove()
    delete_video(video)
    video.path.touch()
    assert all(path.exists() for path in paths)
    Job.objects.update(not_before=None)
    run_jobs()
    assert not any(path.exists() for path in paths)
    assert kept.has_original


def test_an_undisturbed_deletion_leaves_no_job(django_capture_on_commit_callbacks):
    recording = make_recording()
    with django_capture_on_commit_callbacks(execute=True):
        delete_recording(recording)
    assert not Path(recording.original.path).parent.exists()
    assert not Job.objects.exists()


@pytest.fixture
def write(settings, tmp_path):
    """Makes a recording's folder some days ago, in a site that is 50 days old."""
    settings.MEDIA_ROOT = tmp_path
    MigrationRecorder.Migration.objects.update(applied=ago(50))

    def write(name, days, row=None):
        (folder := tmp_path / "recordings" / name).mkdir(parents=True)
        (folder / "original.wav").touch()
        os.utime(folder / "original.wav", (ago(days).timestamp(),) * 2)
        if row:
            made = Recording.objects.create(folder=f"recordings/{name}", sha256=name, size=0)
            rows = Recording.objects.filter(pk=made.pk)
            rows.update(created_at=ago(days)) if row == "kept" else rows.delete()

    return write


def left_in(media):
    run(remove_leftovers, until=time.time() - 5 * 86400)
    return {path.name for path in media.glob("recordings/*")}


def test_only_this_databases_own_leftovers_go(write, tmp_path):
    write("before this database", 60)
    write("first", 40, "kept")
    write("deleted", 35, "deleted")
    write("second", 30, "kept")
    write("never had a row", 25)
    write("third", 20, "kept")
    write("deleted last", 10, "deleted")
    write("after this copy of the database", 2)
    before = {path.name for path in tmp_path.glob("recordings/*")}
    assert before - left_in(tmp_path) == {"deleted", "deleted last"}


def test_a_link_that_is_being_imported_is_no_leftover(write, tmp_path):
    write("first", 40, "kept")
    Recording.objects.create(size=0).delete()
    (folder := tmp_path / "recordings/new").mkdir()
    (old := tmp_path / "archived.wav").touch()
    os.utime(old, (ago(30).timestamp(),) * 2)
    (folder / "original.wav").symlink_to(old)
    assert left_in(tmp_path) == {"first", "new"}


@pytest.mark.parametrize("has_recordings", [False, True])
def test_another_sites_database_removes_nothing(write, tmp_path, has_recordings):
    write("a", 30, "deleted")
    if has_recordings:
        Recording.objects.create(size=0)
    assert left_in(tmp_path) == {"a"}


def test_old_jobs_and_logins_go_but_not_what_is_still_read():
    def job(title, days, state=State.DONE, **more):
        return Job.objects.create(title=title, state=state, finished_at=ago(days), **more)

    job("recent", 1).after.add(job("old", 9), job("old failure", 9, State.FAILED))
    job("scheduled", 9, scheduled=True)
    Recording.objects.create(size=0, words_job=job("to retry", 9, State.FAILED))
    for key, days in {"expired": 1, "valid": -1}.items():
        Session.objects.create(session_key=key, expire_date=ago(days))
    run(prune)
    assert {job.title for job in Job.objects.all()} == {"recent", "scheduled", "to retry", "Tidy"}
    assert Session.objects.get().session_key == "valid"
