"""A process that is killed between moving an upload's file and saving its recording."""

import pytest
from django.conf import settings
from django.utils import timezone

from aedweb.analyses import actions
from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import run_next
from aedweb.recordings.files import remove_orphan
from aedweb.recordings.models import Recording
from tests.support.audio import tones, write_wav

pytestmark = pytest.mark.django_db(transaction=True)

KILLED_UPLOAD = """
import os, pathlib
from aedweb.analyses import actions
actions.reanalyse = lambda *args, **options: os.kill(os.getpid(), 9)
actions.submit(pathlib.Path({path!r}))
"""


def folders():
    return {f"recordings/{path.name}" for path in settings.MEDIA_ROOT.glob("recordings/*")}


@pytest.mark.crash
def test_its_folder_is_removed_and_no_other(processes, tmp_path):
    kept = actions.submit(write_wav(tmp_path / "a.wav", tones(2))).recording
    assert list(Job.objects.values_list("name", flat=True)) == ["analyse"]
    # As under a wrong database setting: files without their row.
    Recording.objects.all().delete()
    Job.objects.all().delete()
    before = folders()

    script = KILLED_UPLOAD.format(path=str(write_wav(tmp_path / "b.wav", tones(3))))
    assert processes.start("shell", "-c", script).popen.wait() == -9
    assert len(folders() - before) == 1
    assert not run_next("worker")

    Job.objects.update(not_before=timezone.now())
    assert run_next("worker")
    assert folders() == before >= {kept.folder}


def test_a_job_from_a_backup_spares_a_folder_that_has_been_used_since():
    folder = settings.MEDIA_ROOT / "recordings/elsewhere"
    folder.mkdir(parents=True)
    for name in ("original.wav", "peaks.npz"):
        (folder / name).touch()
    queue.enqueue(
        remove_orphan, title="Remove", lane=Lane.BACKGROUND, folder="recordings/elsewhere"
    )
    assert run_next("worker")
    assert (folder / "original.wav").exists()
