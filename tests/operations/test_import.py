import hashlib
import os
import re
import shutil
import signal
import time

import pytest
from django.core.management import CommandError, call_command

from aedweb.analyses.models import Clip
from aedweb.analyses.rebuild import changing
from aedweb.common.outputs import writing
from aedweb.detectors.models import Detector, set_show_default
from aedweb.jobs.models import Job
from aedweb.recordings.files import load_peaks
from aedweb.recordings.models import Recording, Show
from aedweb.truth.models import GroundTruth
from detection.core.errors import DetectionError
from detection.core.events import Event, Span
from detection.exports.rows import is_analysis_output, to_tsv
from tests.support.audio import tones, write_wav
from tests.support.factories import run_jobs

MUSIC = "0\t1\tmusic\n"


def tree(root, files):
    """A number stands for a recording with that seed."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            write_wav(root / name, tones(1, content))
        else:
            (root / name).write_text(content)
    return root


def truths():
    return {t.recording.filename: (t.filename, t.labels) for t in GroundTruth.objects.all()}


def test_a_tree_is_queued_and_paired_by_name(db, tmp_path, capsys):
    files = {
        "2024/Ep 1.WAV": 1,
        "2024/ep_1.tsv": MUSIC,
        "2024/Ep 1.txt": "Show notes",
        "2024/._Ep 1.WAV": "a Mac's resource fork",
        "audio/ep.2.wav": 2,
        "labels/ep.2.wav.csv": "0,1,Laugh\n",
        "audio/copy.wav": 1,
        "cover.jpg": "a picture",
    }
    call_command("import", tree(tmp_path, files), "--show", "News")
    assert truths() == {
        "Ep 1.WAV": ("ep_1.tsv", ["music"]),
        "ep.2.wav": ("ep.2.wav.csv", ["laughter"]),
    }
    assert Recording.objects.filter(show__name="News").count() == 2
    assert Job.objects.filter(bulk=True, state="queued").count() == 2
    assert "2 queued, 1 already in the library, 2 given" in capsys.readouterr().out
    assert all((tmp_path / name).exists() for name in files)


def test_namesakes_in_other_folders_do_not_share_ground_truth(db, tmp_path):
    call_command("import", tree(tmp_path, {"a/ep.wav": 1, "b/ep.wav": 2, "b/ep.tsv": MUSIC}))
    assert GroundTruth.objects.get().recording == Recording.objects.latest("id")


def test_a_second_run_adds_only_what_is_new(db, tmp_path):
    call_command("import", tree(tmp_path, {"a.wav": 1, "a.tsv": MUSIC, "b.wav": 2, "c.wav": 3}))
    version = GroundTruth.objects.get().version
    call_command("import", tree(tmp_path, {"b.tsv": MUSIC, "c.wav": 4}))
    assert (Recording.objects.count(), Job.objects.count()) == (4, 4)
    assert sorted(truths()) == ["a.wav", "b.wav"]
    assert GroundTruth.objects.get(filename="a.tsv").version == version


def test_bad_files_are_reported_and_the_rest_still_come_in(db, tmp_path, capsys):
    tree(tmp_path, {"a.mp3": "", "b.wav": 1, "b.tsv": "5\t1\tmusic\n", "c.wav": 2})
    (tmp_path / "gone.wav").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.wav")
    (tmp_path / "loop").symlink_to(".")
    with pytest.raises(CommandError, match="4 could not be read"):
        call_command("import", tmp_path)
    assert Recording.objects.count() == 2
    assert "a.mp3: This file is empty" in capsys.readouterr().err
    with pytest.raises(CommandError, match="not a folder"):
        call_command("import", tmp_path / "c.wav")


@pytest.mark.parametrize(
    "stop", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.crash)]
)
def test_an_interrupted_import_can_be_run_again(processes, tmp_path, stop):
    tree(tmp_path, {f"{n}.wav": n for n in range(30)} | {f"{n}.tsv": MUSIC for n in range(30)})
    first = processes.start("import", str(tmp_path))
    first.wait_for_output("queued")
    first.signal_all(stop)
    first.popen.wait()
    assert processes.start("import", str(tmp_path)).popen.wait() == 0
    shutil.rmtree(tmp_path)
    # A kill in the middle of a file also leaves the job that removes its folder.
    assert (GroundTruth.objects.count(), Job.objects.filter(name="analyse").count()) == (30, 30)
    assert all(row.original.size == row.size for row in Recording.objects.all())


def test_detections_are_never_taken_for_ground_truth(db, tmp_path, capsys):
    tree(tmp_path, {"a.wav": 1, "b.wav": 2, "b.txt": "0\t900\tjingle\n"})
    recordings = [tmp_path / "a.wav", tmp_path / "b.wav"]
    call_command("analyze", *recordings, "--out", tmp_path, "--engine", "bic")
    call_command("import", tmp_path, "--unit", "ms")
    assert truths() == {"b.wav": ("b.txt", ["jingle"])}
    assert GroundTruth.objects.get().events[0].span.end == 0.9
    assert "ignored a.tsv: aedweb's own detections" in capsys.readouterr().out


CAPTIONS = "1\n00:00:00,100 --> 00:00:00,900\n[music]\n"
EVENTS = to_tsv([Event(Span(0.1, 0.9), "music")])


def write(path, text):
    with writing(path, is_analysis_output) as draft:
        draft.write_text(text)


def write_as_0_2(path, text, data):
    path.write_text(text)
    place, content = (hashlib.sha256(str(x).encode()).hexdigest() for x in (path.resolve(), text))
    tree(data, {f"outputs/{place}": content})


@pytest.mark.parametrize("move", ["none", "rename", "copy", "other machine"])
def test_own_output_is_ground_truth_only_once_someone_has_edited_it(db, settings, tmp_path, move):
    folder = tree(tmp_path / "out", {f"{name}.wav": seed for seed, name in enumerate("abcd")})
    settings.DATA_DIR = tree(tmp_path / "data", {"here": ""})
    for name, text in {
        "a.srt": CAPTIONS,
        "b.srt": CAPTIONS,
        "c.tsv": EVENTS,
        "d.tsv": EVENTS,
    }.items():
        write(folder / name, text)
        if name[0] in "bd":
            (folder / name).write_text(text.replace("music", "laughter"))
    if move == "rename":
        folder = folder.rename(tmp_path / "renamed")
    elif move != "none":
        folder = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    if move == "other machine":
        settings.DATA_DIR = tree(tmp_path / "other", {"there": ""})

    call_command("import", folder)
    assert truths() == {"b.wav": ("b.srt", ["laughter"]), "d.wav": ("d.tsv", ["laughter"])}
    for name in ("a.srt", "c.tsv"):
        write(folder / name, "Replaced")
    for name in ("b.srt", "d.tsv"):
        with pytest.raises(DetectionError, match="was changed after aedweb wrote it"):
            write(folder / name, "Replaced")
        assert "laughter" in (folder / name).read_text()


@pytest.mark.parametrize("release", ["0.2", "this"])
def test_output_that_leaves_its_folder_is_still_known(db, settings, tmp_path, release):
    settings.DATA_DIR = data = tree(tmp_path / "data", {"here": ""})
    audio, out = tree(tmp_path / "audio", {"a.wav": 1}), tmp_path / "talk.srt"
    write_as_0_2(out, CAPTIONS, data) if release == "0.2" else write(out, CAPTIONS)
    out.rename(audio / "a.srt")
    call_command("import", audio)
    assert truths() == {}


def test_an_edit_of_what_0_2_wrote_is_left_alone(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    write_as_0_2(out := tmp_path / "a.tsv", EVENTS, settings.DATA_DIR)
    out.write_text(EVENTS.replace("music", "laughter"))
    with pytest.raises(DetectionError, match="was changed after aedweb wrote it"):
        write(out, "Replaced")


def test_folders_give_shows_and_dates(db, tmp_path):
    files = {"News/2024-01-08/a.wav": 1, "Talk/20240209.wav": 2, "loose.wav": 3, "Bad/b.wav": ""}
    root = tree(tmp_path / "2020-05-05 backup" / "archive", files)
    with pytest.raises(CommandError, match="1 could not"):
        call_command("import", root, "--show-per-folder")
    assert {x.title: (str(x.show), str(x.date)) for x in Recording.objects.all()} == {
        "a": ("News", "2024-01-08"),
        "20240209": ("Talk", "2024-02-09"),
        "loose": ("None", "None"),
    }
    assert Show.objects.count() == 2


def test_importing_again_dates_what_had_no_path_but_keeps_what_people_did(db, tmp_path):
    call_command("import", tree(tmp_path, {"2024-01-08/a.wav": 1, "2024-01-08/b.wav": 2}))
    Recording.objects.update(aired=None)
    Recording.objects.filter(title="a").update(source="")
    call_command("import", tmp_path)
    assert {x.title: str(x.date) for x in Recording.objects.all()} == {
        "a": "2024-01-08",
        "b": "None",
    }


@pytest.mark.slow
def test_a_watch_takes_a_file_once_it_has_stopped_growing(processes, tmp_path):
    whole = write_wav(tmp_path / "whole.wav", tones(20)).read_bytes()
    folder = tree(tmp_path / "drop", {"first.wav": 1})
    watch = processes.start("import", str(folder), "--watch", "--settle", "2")
    watch.wait_for_output("queued  first.wav")
    with (folder / "growing.wav").open("wb", buffering=0) as file:
        for start in range(0, len(whole), 32_000):
            file.write(whole[start : start + 32_000])
            time.sleep(0.2)
    watch.wait_for_output("queued  growing.wav")
    tree(folder, {"growing.tsv": MUSIC})
    watch.wait_for_output("paired")
    watch.popen.terminate()
    assert watch.popen.wait() == 0
    assert Recording.objects.get(title="growing").size == len(whole)
    assert watch.output.count("first.wav") == 1


def part_of(whole, writer):
    half = len(whole) // 4 * 2
    if writer == "recorder":
        lengths = [(half - start).to_bytes(4, "little") for start in (8, 44)]
        return whole[:4] + lengths[0] + whole[8:40] + lengths[1] + whole[44:half]
    return whole[:half].ljust(len(whole) if writer == "size first" else 0, b"\0")


@pytest.mark.parametrize("writer", ["copy", "recorder", "size first"])
def test_a_file_that_has_grown_replaces_its_first_part(db, tmp_path, capsys, writer):
    path = write_wav(tmp_path / "a.wav", tones(4))
    whole = path.read_bytes()
    for content in (part_of(whole, writer), whole, part_of(whole, "copy"), whole):
        path.write_bytes(content)
        call_command("import", tmp_path)
        recording = Recording.objects.get()
    assert (recording.original_path().read_bytes(), recording.duration) == (whole, 4)
    assert recording.analyses.get().job.active
    assert re.findall(r"(\w+) +a.wav", capsys.readouterr().out) == (
        ["queued", "updated", "skipped", "skipped"]
    )
    write_wav(path, tones(5, 9))
    call_command("import", tmp_path)
    assert Recording.objects.count() == 2


def test_what_people_did_to_the_first_part_stays(transactional_db, logged_in, tmp_path):
    path = write_wav(tmp_path / "a.wav", tones(8))
    whole = path.read_bytes()
    path.write_bytes(part_of(whole, "copy"))
    show = Show.objects.create(name="News", transcribes=Show.HOT_SPOTS)
    set_show_default(show, Detector.objects.builtin("bic"))
    call_command("import", tree(tmp_path, {"a.tsv": MUSIC}), "--show", "News")
    run_jobs()
    Recording.objects.update(title="Renamed")
    part = Recording.objects.get()
    with changing(part):
        Clip.objects.create(recording=part, parts=[[1, 3]], title="Mine", starred=True)

    path.write_bytes(whole)
    call_command("import", tmp_path)
    assert logged_in.get(f"/episodes/{part.pk}/").status_code == 200
    Job.objects.update(not_before=None)
    run_jobs()
    assert not Job.objects.exclude(state="done").exists()
    recording = Recording.objects.get()
    assert (recording.pk, recording.title, recording.duration) == (part.pk, "Renamed", 8)
    assert recording.analyses.get().load_evidence().duration == 8
    assert load_peaks(recording).duration == pytest.approx(8, abs=0.1)
    assert recording.hot_spots.shown().get(clip__starred=True).title == "Mine"
    assert truths() == {"a.wav": ("a.tsv", ["music"])}
    assert not part.has_original
