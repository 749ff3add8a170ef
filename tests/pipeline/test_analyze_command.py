import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

import detection
from detection.core.events import SAMPLE_RATE, Event, Span
from detection.exports.rows import to_tsv
from recipes.files import read_audio
from tests.support.audio import tones, write_wav


def analyze(*arguments, **variables):
    command = [sys.executable, "-m", "aedweb", "analyze", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_bad_file_is_reported_and_the_rest_still_run(tmp_path):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "other").mkdir()
    tunes = [write_wav(tmp_path / name, tones(8)) for name in ("tune.wav", "other/tune.wav")]
    done = analyze(
        tmp_path / "empty.mp3", tmp_path / "absent.mp3", *tunes, "--out", tmp_path / "out"
    )
    assert done.returncode == 1
    assert "empty.mp3: " in done.stderr and "absent.mp3: " in done.stderr
    assert sorted(path.name for path in tmp_path.glob("out/[!.]*")) == ["tune-2.tsv", "tune.tsv"]
    header, *rows = (tmp_path / "out/tune.tsv").read_text().splitlines()
    assert header == "onset\toffset\tevent_label\tspeaker\tgender\tscore"
    assert "music" in [row.split("\t")[2] for row in rows]


def test_only_its_own_untouched_output_is_replaced(tmp_path):
    path, target = write_wav(tmp_path / "episode.wav", tones(8)), tmp_path / "episode.tsv"
    arguments = (path, "--out", tmp_path, "--detector", "svm")
    target.write_text(truth := "onset\toffset\tevent_label\n0\t8\tmusic\n")
    refused = analyze(*arguments)
    assert (refused.returncode, target.read_text()) == (1, truth)
    assert "was not written by aedweb" in refused.stderr

    # As another machine, or the first release, left it.
    target.write_text(earlier := to_tsv([Event(Span(1, 2), "wind")]))
    for _ in range(2):
        call_command("analyze", *arguments)
    assert "music" in target.read_text()
    assert [path.read_text() for path in tmp_path.glob("episode.tsv*.bak")] == [earlier]

    target.write_text(corrected := target.read_text().replace("music", "jingle"))
    assert "was changed after aedweb wrote it" in analyze(*arguments).stderr
    assert target.read_text() == corrected


def test_json_has_hot_spots_with_words_unless_they_are_declined(corpus, tmp_path):
    talk = read_audio(corpus / "programmes/talk-00.opus")[75 * SAMPLE_RATE : 110 * SAMPLE_RATE]
    path = write_wav(tmp_path / "talk.wav", talk)
    for options, has_words in (([], True), (["--no-transcript"], False)):
        call_command("analyze", path, "--out", tmp_path, "--format", "json", *options)
        result = json.loads((tmp_path / "talk.json").read_text())
        assert (result["duration"], result["warnings"]) == (35, [])
        assert set(result["events"][0]) == {"start", "end", "label", "score", "speaker", "gender"}
        best = result["hot_spots"][0]
        assert best["start"] < best["reaction_start"] < best["end"]
        assert {"laughter", "applause"} & set(best["reactions"])
        assert bool(best["text"]) == has_words


def test_without_the_encoder_it_says_so_and_uses_no_other_engine(tmp_path):
    path = write_wav(tmp_path / "tune.wav", tones(2))
    offline = {"AEDWEB_MODEL_DIR": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    done = analyze(path, "--out", tmp_path, AEDWEB_ENCODER="openai/whisper-tiny", **offline)
    assert done.returncode == 1
    assert "Could not download" in done.stderr and "AEDWEB_ENCODER" in done.stderr
    assert not (tmp_path / "tune.tsv").exists()
    assert analyze(path, "--out", tmp_path, "--engine", "svm", **offline).returncode == 0


def test_an_interview_gives_passages_chapters_and_a_transcript_with_speakers(corpus, tmp_path):
    talk = read_audio(corpus / "recordings/nasa-hwhap-414.opus")
    path = write_wav(tmp_path / "talk.wav", talk[103 * SAMPLE_RATE : 135 * SAMPLE_RATE])
    options = ("--out", tmp_path, "--speakers", "2", "--passage-length", "25", "--format")
    call_command("analyze", path, *options, "json")
    result = json.loads((tmp_path / "talk.json").read_text())
    assert " ".join(result["passages"][0]) == "start end score title text speaker reason"
    assert "astronaut" in result["passages"][0]["text"]
    assert [(x["start"], x["end"]) for x in result["chapters"]] == [(0, 32)]

    # In the first excerpt the host says too little to be told from the guest.
    write_wav(path, talk[60 * SAMPLE_RATE : 80 * SAMPLE_RATE])
    call_command("analyze", path, *options, "vtt")
    captions = (tmp_path / "talk.vtt").read_text()
    assert "<v Speaker 1>" in captions and "<v Speaker 2>" in captions

    failed = analyze(path, *options, "srt", AEDWEB_TRANSCRIBER=str(tmp_path / "missing"))
    assert (failed.returncode, (tmp_path / "talk.srt").exists()) == (1, False)
    assert "does not exist" in failed.stderr


def test_a_transcript_alone_gives_passages_and_chapters(corpus, tmp_path, monkeypatch):
    cues = (corpus / "episodes/datatalks-s01e04.vtt").read_text().split("\n\n")[:150]
    (tmp_path / "episode.vtt").write_text("\n\n".join(cues))
    monkeypatch.chdir(tmp_path)
    call_command("analyze", "episode.vtt", "--format", "json")
    result = json.loads((tmp_path / "episode.json").read_text())
    assert (result["language"], result["models"]) == ("en", ["given"])
    assert result["passages"][0]["speaker"].startswith(("Alexey", "Luke"))
    assert result["chapters"][-1]["end"] == result["duration"]
    again = detection.analyze("episode.json").to_dict()["segments"]
    assert [(x["text"], x["speaker"]) for x in again] == [
        (x["text"], x["speaker"]) for x in result["segments"]
    ]


def test_names_are_kept_and_fillers_are_written_on_request(tmp_path):
    path = tmp_path / "talk.vtt"
    path.write_text("WEBVTT\n\n00:01.000 --> 00:03.000\n<v Sam>We went um home.\n")
    for options, text in (([], "We went home."), (["--fillers"], "We went um home.")):
        call_command("analyze", path, "--out", tmp_path, "--format", "txt", *options)
        assert (tmp_path / "talk.txt").read_text().endswith(f"] Sam: {text}\n")
    with pytest.raises(CommandError, match="one file"):
        call_command("analyze", "a.mp3", "b.mp3", "--out", tmp_path, "--transcript", path)
