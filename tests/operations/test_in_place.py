import hashlib
import json
import os
import re
import shutil
import zipfile
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

from aedweb.analyses import actions
from aedweb.analyses.models import Clip
from aedweb.common import errors
from aedweb.detectors.models import Detector, set_show_default
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.recordings.files import check_all, check_references
from aedweb.recordings.models import FAULTS, Recording, Reference, Show, fingerprint_of
from aedweb.sounds.repeats import start_search
from detection.audio.decode import AudioStream
from detection.core.events import Span
from tests.operations.test_backup import rewritten
from tests.operations.test_import import part_of, tree
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, run_jobs


@pytest.fixture
def share(transactional_db, tmp_path):
    show = Show.objects.create(name="News", transcribes=Show.HOT_SPOTS)
    set_show_default(show, Detector.objects.builtin("bic"))
    return tree(tmp_path / "share", {"2024/a.wav": 1, "b.wav": 2})


@pytest.fixture
def take(capsys):
    """Imports a folder, and gives the first word of each file's lines."""

    def take(folder):
        with suppress(CommandError):
            call_command("import", folder, "--in-place", "--show", "News")
        return re.findall(r"^(\w+) .*\.wav", "".join(capsys.readouterr()), re.M)

    return take


def state_of(root):
    return {
        path: (x.st_mode, x.st_mtime_ns, x.st_ctime_ns, path.is_file() and path.read_bytes())
        for path in (root, *root.rglob("*"))
        for x in [path.stat()]
    }


def served(client, recording):
    response = client.get(f"/recordings/{recording.pk}/original")
    return b"".join(response) if response.status_code == 200 else None


def touch(path):
    os.utime(path, (1, 1))


def test_no_action_changes_the_tree(processes, share, take, logged_in, tmp_path, monkeypatch):
    whole = write_wav(path := share / "2024/a.wav", tones(2)).read_bytes()
    path.write_bytes(part_of(whole, "recorder"))
    take(share)
    path.write_bytes(whole)
    before, backup = state_of(share), tmp_path / "site.zip"

    def first():
        return Recording.objects.earliest("title")

    def cut():
        assert logged_in.get(f"/episodes/{first().pk}/clip.wav?start=0&end=1").status_code == 200

    def restore():
        call_command("flush", interactive=False)
        call_command("restore", backup)

    def upload_while_away():
        Reference.objects.filter(recording=first()).update(path=b"/gone/a.wav")
        assert not actions.submit(ContentFile(whole, "a.wav")).recording.in_place

    def delete_on_a_full_disk():
        monkeypatch.setattr(errors, "FULL_BELOW", 2**62)
        actions.delete_recording(first())

    for action in (
        lambda: take(share),
        run_jobs,
        cut,
        lambda: call_command("backup", backup),
        restore,
        upload_while_away,
        lambda: actions.delete_recording(first()),
        delete_on_a_full_disk,
    ):
        action()
        assert state_of(share) == before
    assert not Recording.objects.exists()


def test_each_file_is_read_once_and_then_never(share, take, monkeypatch):
    read, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *x: read.append(x[0].name) or digest(*x))
    assert take(share) == ["queued", "queued"]
    touch(share / "b.wav")
    assert take(share) == ["skipped", "skipped"]
    assert [Path(name).name for name in read] == ["b.wav", "a.wav", "b.wav"]
    monkeypatch.setattr(Path, "open", None)
    assert take(share) == ["skipped", "skipped"]


def test_a_moved_file_is_found_and_a_twin_steals_nothing(share, take, tmp_path):
    take(share)
    twins = shutil.copytree(share, tmp_path / "twins")
    touch(share / "b.wav")
    assert take(twins) == ["skipped", "skipped"]
    (share / "b.wav").rename(renamed := share / os.fsdecode(b"caf\xe9.wav"))
    assert take(share) == ["moved", "skipped"]
    assert Recording.objects.get(title="b").original_path().resolve() == renamed
    shutil.rmtree(share)
    assert take(twins) == ["moved", "moved"]
    assert [x.has_original and x.source for x in Recording.objects.order_by("title")] == [
        str(twins / name) for name in ("2024/a.wav", "b.wav")
    ]


def test_a_copy_stays_a_copy(share, capsys):
    call_command("import", share)
    Recording.objects.get(title="a").original_path().unlink()
    call_command("import", share, "--in-place")
    assert "skipped b.wav: the library keeps its own copy" in capsys.readouterr().out
    assert [x.has_original and not x.in_place for x in Recording.objects.all()] == [True, True]


def test_only_a_copy_is_limited_in_size(share, take, settings):
    settings.MAX_UPLOAD_BYTES = 1000
    with pytest.raises(CommandError, match="2 could not"):
        call_command("import", share)
    assert take(share) == ["queued", "queued", "failed", "failed"]


def change_a_byte(path):
    before, content = path.stat(), bytearray(path.read_bytes())
    content[20_001] ^= 1
    path.with_name("new").write_bytes(content)
    path.with_name("new").replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def unmount(path):
    shutil.rmtree(path.parent)
    path.parent.mkdir()


@pytest.mark.parametrize(
    ("harm", "fault"), [(Path.unlink, "missing"), (change_a_byte, "changed"), (unmount, "offline")]
)
def test_a_fault_is_reported_and_heals(share, take, logged_in, user, harm, fault):
    take(share)
    Job.objects.update(state="cancelled")
    recording, content = Recording.objects.get(title="b"), (share / "b.wav").read_bytes()
    make_analysis(events=(), recording=recording)
    Clip.objects.create(recording=recording, parts=[[0, 1]], title="Mine")
    job = actions.reanalyse(recording, bulk=True).job
    harm(share / "b.wav")
    assert served(logged_in, recording) is None
    assert logged_in.get(f"/episodes/{recording.pk}/clip.wav?start=0&end=1").status_code == 400
    run_jobs()
    assert fault in take(share)
    assert Job.objects.get(pk=job.pk).state == "failed"
    for address in ("/status/", f"/episodes/{recording.pk}/"):
        assert FAULTS[fault].split(". ")[-1] in logged_in.get(address).text
    source = logged_in.get(f"/api/recordings/{recording.pk}").json()["source"]
    assert source == str(share / "b.wav")
    assert source in logged_in.get("/status/").text
    assert "The original file stays where" in logged_in.get(f"/episodes/{recording.pk}/").text

    Job.objects.filter(state="queued").update(state="cancelled")
    tree(share, {"2024/a.wav": 1, "b.wav": 2})
    enqueue(check_references, "Check", Lane.BACKGROUND)
    run_jobs()
    assert Job.objects.filter(pk=job.pk, state="done", bulk=True).exists()
    assert served(logged_in, recording) == content
    assert Clip.objects.get().title == "Mine"


def test_a_file_that_changes_while_it_is_analysed_gives_no_result(share, take, monkeypatch):
    take(share / "2024")
    blocks = AudioStream.__iter__
    monkeypatch.setattr(
        AudioStream, "__iter__", lambda x: change_a_byte(share / "2024/a.wav") or blocks(x)
    )
    run_jobs()
    assert Job.objects.get().error == FAULTS["touched"]


@pytest.mark.parametrize("writer", ["copy", "recorder", "size first"])
def test_a_file_that_has_grown_is_updated(db, take, tmp_path, writer):
    whole = write_wav(path := tmp_path / "a.wav", tones(4)).read_bytes()
    said = []
    for content in (part_of(whole, writer), whole, part_of(whole, "copy"), whole):
        path.write_bytes(content)
        said += take(tmp_path)
    assert said == ["queued", "updated", "skipped", "changed", "skipped"]
    recording = Recording.objects.get()
    assert (recording.original_path().resolve(), recording.duration) == (path, 4)
    write_wav(path, tones(5, 9))
    assert take(tmp_path) == ["queued", "changed"]


def test_a_backup_keeps_the_references_and_is_not_believed(
    processes, share, take, client, user, tmp_path, settings, capsys
):
    take(tree(share, {"c.wav": 3}))
    call_command("backup", tmp_path / "site.zip")
    assert "leaves out the files imported in place (3)" in capsys.readouterr().out
    with zipfile.ZipFile(tmp_path / "site.zip") as archive:
        assert json.loads(archive.read("manifest.json"))["files"] == {}
    (share / "c.wav").unlink()
    other = write_wav(tmp_path / "private.wav", tones(1, 9))

    def forge(table):
        for real, forged in [
            (b64encode(bytes(share / "b.wav")), b64encode(bytes(other))),
            (fingerprint_of(share / "b.wav").encode(), fingerprint_of(other).encode()),
        ]:
            table = table.replace(real, forged)
        return table

    call_command("flush", interactive=False)
    shutil.rmtree(settings.MEDIA_ROOT / "recordings")
    forged = rewritten(tmp_path / "site.zip", "tables/recordings.reference.jsonl", forge)
    call_command("restore", forged)
    said = capsys.readouterr().err
    assert f"changed {other}" in said
    assert f"missing {share / 'c.wav'}" in said
    client.force_login(user)
    assert [served(client, x) for x in Recording.objects.order_by("title")] == [
        (share / "2024/a.wav").read_bytes(),
        None,
        None,
    ]
    assert len(check_all()) == 2


@pytest.mark.slow
def test_a_watch_follows_a_file(processes, share):
    watch = processes.start("import", str(share), "--in-place", "--watch", "--settle", "0.1")
    watch.wait_for_output("queued  2024/a.wav")
    (share / "b.wav").rename(share.parent / "b.wav")
    watch.wait_for_output("missing")
    (share.parent / "b.wav").rename(share / "c.wav")
    watch.wait_for_output("moved   c.wav")
    watch.popen.terminate()
    assert watch.popen.wait() == 0


def test_a_job_that_names_no_recording_waits_until_every_file_is_back(share, take, tmp_path):
    take(share)
    away = (share / "b.wav").rename(tmp_path / "b.wav")
    Job.objects.update(state="cancelled")
    job = start_search(Recording.objects.get(title="b"), Span(0, 1)).job
    run_jobs()
    check_all()
    job.refresh_from_db()
    assert (job.state, job.error) == ("failed", FAULTS["missing"])
    away.rename(share / "b.wav")
    check_all()
    assert Job.objects.get(pk=job.pk).state == "queued"


def test_the_library_marks_a_recording_whose_file_is_gone(share, take, logged_in):
    take(share)
    (share / "b.wav").unlink()
    take(share)
    assert logged_in.get("/").text.count("cannot be used (missing)") == 1


def test_a_file_servers_own_folders_are_left_out(share, take):
    bins = ("#recycle", "@Recycle", "$RECYCLE.BIN", "2024/@eaDir", "#snapshot")
    tree(share, {f"{folder}/old.wav": 3 for folder in bins} | {"#1 hits/c.wav": 4})
    take(share)
    assert {x.title for x in Recording.objects.all()} == {"a", "b", "c"}
