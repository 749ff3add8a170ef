import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import detection
from detection.audio.decode import read_spans
from detection.core.detector import LabelRule, Rules
from detection.core.events import Event, Span
from detection.core.transcript import NO_WORDS
from detection.exports.figure import timeline
from detection.exports.rows import is_analysis_output, to_json, to_tsv
from tests.support.audio import tones, write_wav
from tests.support.factories import evidence_of

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tune(tmp_path_factory):
    return write_wav(tmp_path_factory.mktemp("tune") / "episode.wav", tones(8))


def test_the_documented_examples_run_without_django(tmp_path):
    tune = write_wav(tmp_path / "episode.wav", tones(30))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    tune.with_suffix(".txt").write_text("0\t30\tMusic\n")
    without_django = "import sys; sys.modules['django'] = sys.modules['aedweb'] = None"
    done = subprocess.run(
        [sys.executable, "-c", "\n".join([without_django, *examples])],
        cwd=tune.parent,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "music" in done.stdout and tune.with_suffix(".html").exists()


def test_talk_gives_words_and_hot_spots_as_flat_rows(corpus, tmp_path):
    (talk,) = read_spans(corpus / "programmes/talk-00.opus", [Span(75, 110)])
    result = detection.analyze(talk, rate=16_000)
    assert (result.duration, result.language) == (35, "en")
    assert list(pd.DataFrame(result.events)) == [
        "start",
        "end",
        "label",
        "score",
        "speaker",
        "gender",
    ]
    assert list(pd.DataFrame(result.words)) == ["start", "end", "text"]
    assert any(word["text"] in result.hot_spots[0]["text"] for word in result.words)
    assert json.loads(to_json(result.to_dict()))["events"] == result.events
    assert {"hot spots", "speech S1"} <= {lane.name for lane in result.timeline().data}

    # Its own words come back as someone's transcript, with a name and a minute late.
    late = [
        {**x, "start": x["start"] + 60, "end": x["end"] + 60, "speaker": "Sam"}
        for x in result.sentences
    ]
    (given := tmp_path / "given.json").write_text(json.dumps({"segments": late}))
    fitted = detection.analyze(talk, rate=16_000, transcript=given)
    assert [x["start"] for x in fitted.words] == pytest.approx([x["start"] for x in result.words])
    assert fitted.models == ["given", *result.models]
    assert fitted.hot_spots[0]["speaker"] == "Sam"
    assert "Sam" in {x["speaker"] for x in fitted.with_thresholds({"speech": 0.6}).events}


def test_a_transcript_that_is_not_heard_keeps_its_times_unless_it_outlasts_the_audio(
    tune, tmp_path
):
    (given := tmp_path / "given.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nHello there.\n")
    result = detection.analyze(tune, transcript=str(given))
    assert result.transcript.words[0].span.start == 1 and "own times" in result.warnings[0]
    given.write_text("1\n00:01:01,000 --> 00:01:03,000\nHello there.\n")
    with pytest.raises(detection.DetectionError, match="another recording"):
        detection.analyze(tune, transcript=given)


def test_its_own_files_are_told_from_peoples(tune):
    result = detection.analyze(tune, detector="svm", transcript=False)
    tsv = to_tsv(result.findings.events)
    assert is_analysis_output(tsv.encode())
    assert is_analysis_output(to_json(result.to_dict()).encode())
    assert not is_analysis_output(f"{tsv}3\t4\tlaughter\t\t\t\n".encode())
    assert not is_analysis_output(json.dumps({"events": result.events}).encode())


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x,
        lambda x: x.tolist(),
        lambda x: x.astype(float),
        lambda x: np.stack([x, x]) / 2**15,
        lambda x: np.stack([x, x], axis=1).astype(np.int32) << 16,
        lambda x: (x.astype(int) + 2**15).astype(">u2"),
    ],
)
def test_an_array_gives_what_its_file_gives(tmp_path, convert):
    samples = (tones(4) * 2**15).astype(np.int16)
    wavfile.write(path := tmp_path / "a.wav", 22_050, samples)
    quick = {"detector": "svm", "transcript": False}
    file, array = (detection.analyze(x, rate=22_050, **quick) for x in (path, convert(samples)))
    assert array.events == file.events and array.path is None
    assert array.evidence.loudness == pytest.approx(file.evidence.loudness, abs=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.zeros(9), None, "needs its rate"),
        (np.zeros(9), 44.1, "needs its rate"),
        (np.zeros(9), 8000, "at least 0.1 s"),
        (np.zeros((0, 900)), 8000, "channels"),
        (np.zeros((80, 900)), 8000, "channels"),
        (np.zeros((1, 2, 900)), 8000, "channels"),
        (np.zeros(9, complex), 8000, "not complex"),
        (np.full(900, np.nan), 8000, "NaN"),
    ],
)
def test_a_wrong_array_is_named(samples, rate, message):
    with pytest.raises(ValueError, match=message):
        detection.analyze(samples, rate=rate)


def test_a_result_is_thresholded_again_and_drawn_beside_its_truth():
    heard = [Event(Span(2, 6), "music", 0.9), Event(Span(10, 14), "music", 0.3)]
    rules = Rules({"music": LabelRule(), "speech": LabelRule()})
    result = detection.Result(Path("b.wav"), evidence_of(heard, 20), NO_WORDS, rules)
    truth = {"a": [(0, 1, "music")], "b": [(2, 6, "speech"), (10, 14, "music")]}

    def drawn(result):
        bars = (x for x in result.timeline(truth=truth).data if x.name != "not compared")
        return {(x.name, *bar) for x in bars for bar in zip(x.y, x.base, x.x, strict=True)}

    always = {("missed", "speech: truth", 2, 4), ("false alarm", "music: detected", 2, 4)}
    agreed = {("agreed", f"music: {side}", 10, 4) for side in ("truth", "detected")}
    assert drawn(result.with_thresholds({"music": 0.2})) == always | agreed
    assert drawn(result) == always | {("missed", "music: truth", 10, 4)}
    assert detection.evaluate(truth, [result], missing="skip").errors[0]["recording"] == "b"
    with pytest.raises(ValueError, match="no label 'laugh'"):
        result.with_thresholds({"laugh": 0.5})


def test_a_chart_label_stays_text():
    figure = timeline("<b>a</b>", 2, [Event(Span(0, 1), "<i>b")], [])
    assert "<" not in figure.layout.title.text + figure.data[0].name + figure.data[0].y[0]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"speakers": 0}, ValueError, "1 or more"),
        ({"transcript": "some"}, ValueError, "one of all"),
        ({"transcript": "absent.vtt"}, detection.DetectionError, "absent.vtt cannot be read"),
        ({"quality": "good"}, ValueError, "one of quick"),
        ({"thresholds": {"laugh": 0.5}}, ValueError, "no label 'laugh'"),
        ({"thresholds": {"music": 5}}, ValueError, "between 0 and 1"),
        ({"detector": "nueral"}, detection.DetectionError, "neither a detector file"),
    ],
)
def test_a_wrong_argument_is_named(tune, arguments, error, message):
    with pytest.raises(error, match=message):
        detection.analyze(tune, **arguments)
