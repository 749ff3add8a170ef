import json

import pytest
from django.core.management import CommandError, call_command

from aedweb.detectors.models import Detector, set_show_default
from aedweb.recordings.models import Show
from aedweb.truth.store import attach_file
from tests.support.factories import make_recording
from tests.training.jingle_show import write_episode


def test_train_on_files_then_analyse_with_the_exported_detector(tmp_path, capsys):
    # Without the database mark, any query would fail.
    (audio, labels), (following, _) = (write_episode(tmp_path, seed) for seed in (1, 2))
    out = tmp_path / "ours.npz"
    call_command("train", audio, "--truth", labels, "--engine", "svm", "--out", out)
    printed = capsys.readouterr().out
    assert "jingle" in printed and f"Wrote {out}" in printed

    options = ["--out", tmp_path, "--format", "json", "--no-transcript"]
    call_command("analyze", following, "--detector", out, *options)
    events = json.loads(following.with_suffix(".json").read_text())["events"]
    assert sum(event["label"] == "jingle" for event in events) == 5


def test_train_on_a_show_and_make_it_the_default(db):
    show = Show.objects.create(name="Morning")
    recording = make_recording(show=show, duration=40)
    make_recording("Not annotated", show=show, duration=1)
    attach_file(recording, "truth.txt", b"0\t40\tmusic\n")
    set_show_default(show, Detector.objects.builtin("bic"))
    call_command("train", "--show", "morning", "--default", "--engine", "bic")
    detector = Detector.objects.default_for(show)
    assert (detector.name, detector.trained_on) == ("Morning (bic)", [recording.sha256])


def test_a_worse_detector_does_not_replace_the_shows_default(db, tmp_path, capsys):
    show = Show.objects.create(name="Morning")
    for engine in ("svm", "bic"):
        # Of the two, only svm can learn the jingle.
        audio, labels = write_episode(tmp_path, len(Detector.objects.all()))
        options = ["--engine", engine, "--name", engine, "--show", "Morning", "--default"]
        call_command("train", audio, "--truth", labels, *options)
        assert Detector.objects.default_for(show).name == "svm"
    assert "has not become the default of “Morning”" in capsys.readouterr().err
    assert Detector.objects.available().filter(name="bic").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name recordings"),
        (["Pilot"], "“Pilot” has no ground truth"),
        (["nothing.mp3"], "neither a file nor a recording"),
        ([__file__], "needs one --truth"),
        (["--show", "Night"], "no show named"),
        (["Pilot", "--default"], "needs --show"),
        (["--show", "Night", "--default", "--out", "a.npz"], "cannot go with --out"),
        (["Pilot", "--out", __file__], "left alone"),
        (["Pilot", "--out", "no/such/folder.npz"], "folder that exists"),
    ],
)
def test_mistakes_are_named(db, arguments, cause):
    make_recording("Pilot", duration=1)
    with pytest.raises(CommandError, match=cause):
        call_command("train", *arguments)
