import json
import zipfile
from pathlib import Path

import pytest
import requests
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command

from aedweb.analyses.actions import delete_recording, submit
from aedweb.analyses.rebuild import changing
from aedweb.api.models import issue_token
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State
from aedweb.operations.backup import models_of, replacing, write_backup
from aedweb.recordings.models import Recording, Show
from aedweb.reports.actions import create_report
from aedweb.search.index import update_index
from aedweb.truth.store import attach_file
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, make_recording, run_jobs
from tests.support.site import wait_for


@pytest.fixture
def library(processes, user):
    """Something of everything that people store."""
    recording = make_analysis(title="Café 🎙", show=Show.objects.create(name="News")).recording
    attach_file(recording, "t.tsv", "0\t5\tmusic\n".encode("utf-16"))
    with changing(recording):
        recording.hot_spots.get(end=23).decide(parts=[[9, 23]], title="Best")
    Detector.objects.create_from(Detector.objects.builtin("svm").weights(), "Ours")
    create_report([recording])
    run_jobs()
    return recording


def every_row():
    return {
        label: list(model._base_manager.order_by("pk").values_list())
        for label, model in models_of(apps).items()
    }


def every_file(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".seek")
    return {path.relative_to(root): path.read_bytes() for path in files}


def finish(process):
    assert process.popen.wait() == 0, process.output


def test_every_row_and_file_comes_back(library, processes, tmp_path):
    rows, files = every_row(), every_file(settings.MEDIA_ROOT)
    call_command("backup", tmp_path / "site.zip")
    assert (tmp_path / "site.zip").stat().st_mode & 0o077 == 0
    call_command("flush", interactive=False)
    data = tmp_path / "new"
    finish(processes.start("restore", str(tmp_path / "site.zip"), AEDWEB_DATA_DIR=str(data)))
    assert every_row() == rows
    assert every_file(data / "media") == files
    assert (data / "secret_key").read_text() == settings.SECRET_KEY
    assert Show.objects.create(name="Sport").pk > library.show_id


@pytest.mark.slow
def test_a_running_site_moves_to_a_new_directory_and_finishes_its_jobs(
    library, processes, user, tmp_path
):
    headers = {"Authorization": f"Bearer {issue_token(user)}"}
    path = write_wav(tmp_path / "new.wav", tones(3, 1))
    waiting, _ = submit(path, detector=Detector.objects.builtin("svm"))
    Job.objects.filter(state=State.QUEUED).update(state=State.RUNNING, worker="gone")

    def get(address):
        return requests.get(f"{processes.url}/api/{address}", headers=headers, timeout=300)

    addresses = [f"recordings/{library.pk}/{x}" for x in ("hot-spots", "clip?start=1&end=2")]
    update_index(library)
    addresses.append("search?q=best")
    old = processes.serve("--no-worker")
    before = [get(address).content for address in addresses]
    finish(processes.start("backup", str(tmp_path / "site.zip")))
    old.kill()

    fresh = {"AEDWEB_DATA_DIR": str(tmp_path / "new"), "AEDWEB_DATABASE_URL": ""}
    finish(processes.start("restore", str(tmp_path / "site.zip"), **fresh))
    processes.serve(**fresh, AEDWEB_BROKER_URL="")
    assert [get(address).content for address in addresses] == before
    assert b"Best" in before[0]
    assert b"Best" in before[-1]
    wait_for(lambda: get(f"recordings/{waiting.pk}").json()["state"] == "done")


def test_changes_during_a_backup_leave_it_whole(library, tmp_path):
    doomed = make_analysis(duration=5, events=()).recording
    evidence = library.analyses.get().evidence
    arrived = []

    def meanwhile(fraction):
        if not arrived:
            delete_recording(doomed)
            arrived.append(make_analysis(duration=5, events=()).recording)
        elif fraction == 1:
            Path(evidence.path).write_bytes(b"with words")

    assert write_backup(tmp_path / "site.zip", meanwhile) == []
    with zipfile.ZipFile(tmp_path / "site.zip") as archive:
        files = json.loads(archive.read("manifest.json"))["files"]
        assert archive.read(files[evidence.name]) == b"with words"
    assert arrived[0].original.name in files
    assert doomed.original.name not in files


def test_a_lost_file_is_reported_and_the_rest_saved(library, tmp_path):
    Path(library.peaks.path).unlink()
    with pytest.raises(CommandError, match=library.peaks.name):
        call_command("backup", tmp_path / "site.zip")
    assert zipfile.is_zipfile(tmp_path / "site.zip")


def test_nothing_is_overwritten_by_mistake(library, tmp_path):
    (tmp_path / "thesis.doc").write_text("Years of work")
    with pytest.raises(CommandError, match="not a backup"):
        call_command("backup", tmp_path / "thesis.doc")
    for _ in range(2):
        call_command("backup", tmp_path / "site.zip")
    with pytest.raises(CommandError, match="already has"):
        call_command("restore", tmp_path / "site.zip")
    call_command("flush", interactive=False)
    with pytest.raises(CommandError, match="nothing to back up"):
        call_command("backup", tmp_path / "site.zip")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["site.zip", "thesis.doc"]


def test_a_restored_site_gives_out_no_id_twice(library, processes, tmp_path):
    show, recording = Show.objects.create(name="Gone"), make_recording(duration=1)
    used = show.pk, recording.pk
    show.delete()
    delete_recording(recording)
    call_command("backup", tmp_path / "site.zip")
    call_command("flush", interactive=False)
    call_command("restore", tmp_path / "site.zip")
    new = Show.objects.create(name="New").pk, make_recording(duration=1).pk
    assert new == (used[0] + 1, used[1] + 1)


KILLED = """
import os, pathlib
from aedweb.analyses.rebuild import changing
from aedweb.operations import backup
{}(pathlib.Path({!r}), lambda fraction: os.kill(os.getpid(), 9))
"""


@pytest.mark.crash
def test_the_next_run_removes_what_a_killed_one_left(library, processes, tmp_path):
    def kill(function, path):
        assert processes.start("shell", "-c", KILLED.format(function, str(path))).popen.wait() == -9

    kill("backup.write_backup", tmp_path / "monday.zip")
    assert len(list(tmp_path.iterdir())) == 1
    with replacing(tmp_path / "under-way.zip"):
        call_command("backup", tmp_path / "tuesday.zip")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tuesday.zip", "under-way.zip"]

    files = every_file(settings.MEDIA_ROOT)
    call_command("flush", interactive=False)
    kill("backup.restore_backup", tmp_path / "tuesday.zip")
    assert every_file(settings.SCRATCH_DIR)
    call_command("restore", tmp_path / "tuesday.zip")
    assert every_file(settings.MEDIA_ROOT) == files


def rewritten(source, member, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(source.with_name("bad"), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return source.with_name("bad")


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("manifest.json", lambda text: text.replace(b"0001_", b"9999_"), "newer"),
        ("manifest.json", lambda text: text.replace(b'"detectors/', b'"../'), "outside"),
        ("tables/analyses.event.jsonl", lambda text: text[:-9], "damaged"),
    ],
)
def test_a_bad_backup_is_refused_and_leaves_nothing(
    library, tmp_path, settings, member, change, cause
):
    call_command("backup", tmp_path / "site.zip")
    call_command("flush", interactive=False)
    settings.MEDIA_ROOT = tmp_path / "media"
    with pytest.raises(CommandError, match=cause):
        call_command("restore", rewritten(tmp_path / "site.zip", member, change))
    assert not Recording.objects.exists()
    assert not settings.MEDIA_ROOT.exists()
