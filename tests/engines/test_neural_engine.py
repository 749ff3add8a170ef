import csv
from dataclasses import replace

import numpy as np
import pytest
import soxr

import detection
from aedweb.detectors.models import runtime
from detection.audio.decode import AudioStream
from detection.core.errors import ModelError
from detection.core.events import REACTIONS, SAMPLE_RATE, Span, spans_of, total_seconds
from detection.core.evidence import Scores
from detection.core.onnx_graph import Graph
from detection.engines import builtin_weights, load_engine
from detection.engines.neural import CHUNK_FRAMES
from detection.engines.neural.head import Head
from detection.pipeline import interpret, measure
from detection.whisper.encoder import FEATURE_SETS, FRAME_SAMPLES, WINDOW_SAMPLES, FeatureEncoder
from detection.whisper.hub import fetch
from recipes.files import read_audio
from tests.support.audio import tones, write_wav

WEIGHTS = builtin_weights("neural")


@pytest.fixture(scope="module")
def engine():
    return load_engine(WEIGHTS, runtime())


def scores(engine, blocks):
    return Scores.concatenate([chunk.scores for chunk in engine.score(blocks)]).values


def findings(engine, path):
    return interpret(measure(AudioStream(path), engine), WEIGHTS.rules)


def test_scores_depend_on_neither_blocks_nor_threads_and_barely_on_level(engine):
    samples = tones(205.05)
    whole = scores(engine, [samples])
    assert len(whole) == 2051
    threaded = load_engine(WEIGHTS, replace(runtime(), threads=runtime().threads % 3 + 1))
    assert np.array_equal(whole, scores(threaded, np.array_split(samples, 97)))
    assert np.abs(whole - scores(engine, [samples / 10])).mean() < 0.005


def test_scores_run_on_across_the_end_of_a_chunk(engine, corpus):
    samples = read_audio(corpus / "programmes/talk-00.opus")
    end, skipped = CHUNK_FRAMES, 1000
    whole, later = (scores(engine, [samples[first * FRAME_SAMPLES :]]) for first in (0, skipped))
    assert len(whole) > end + 10
    assert np.abs(whole[end - 100 :] - later[end - 100 - skipped :]).max() < 0.002


def test_a_tune_is_music_without_speakers(engine, tmp_path):
    found = findings(engine, write_wav(tmp_path / "tune.wav", tones(20)))
    assert total_seconds(spans_of(found.events, "music")) > 15
    assert not any(event.speaker for event in found.events)


@pytest.mark.parametrize("seconds", [0.2, 12])
def test_a_silent_file_is_silence(engine, tmp_path, seconds):
    path = write_wav(tmp_path / "silent.wav", np.zeros(round(seconds * SAMPLE_RATE)))
    found = findings(engine, path)
    assert [(event.label, event.span) for event in found.events] == [("silence", Span(0, seconds))]


def test_the_best_hot_spots_of_a_talk_show_end_in_true_reactions(engine, corpus):
    rows = (corpus / "programmes/talk-00.tsv").read_text().splitlines()[1:]
    onsets = np.array([float(row.split()[0]) for row in rows if row.split()[2] in REACTIONS])
    best = findings(engine, corpus / "programmes/talk-00.opus").hot_spots[:3]
    assert [np.abs(onsets - spot.reaction_start).min() < 1.5 for spot in best] == [True] * 3


def test_one_voice_is_one_speaker(engine, corpus, tmp_path):
    rows = [row.split(",") for row in (corpus / "clips.csv").read_text().splitlines()]
    clips = [corpus / row[0] for row in rows if row[3] == "asterisk_prompts:allison_smith"]
    samples = np.concatenate([read_audio(clip) for clip in clips[:8]])
    found = findings(engine, write_wav(tmp_path / "monologue.wav", samples))
    voices = {(event.speaker, event.gender) for event in found.events if event.label == "speech"}
    assert voices == {("S1", "female")}


@pytest.fixture(scope="module")
def talk(corpus):
    """Twenty seconds of a podcast in which two people speak."""
    return read_audio(corpus / "recordings/nasa-hwhap-414.opus")[60 * SAMPLE_RATE :][:320_000]


def line_up_tone(hertz):
    return np.sin(2 * np.pi * hertz * np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE) / 8


@pytest.mark.parametrize("hertz", [440, 1000])
def test_a_line_up_tone_is_no_event(engine, tmp_path, hertz):
    assert not findings(engine, write_wav(tmp_path / "tone.wav", line_up_tone(hertz))).events


def test_a_line_up_tone_before_talk_is_no_music(engine, talk, tmp_path):
    path = write_wav(tmp_path / "tone.wav", np.concatenate([line_up_tone(1000), talk]))
    assert {event.label for event in findings(engine, path).events} - {"silence"} == {"speech"}


@pytest.mark.parametrize("rate", [SAMPLE_RATE, 8000])
def test_two_speakers_stay_two_on_a_telephone(engine, talk, tmp_path, rate):
    path = write_wav(tmp_path / "talk.wav", soxr.resample(talk, SAMPLE_RATE, rate), rate)
    assert {event.speaker for event in findings(engine, path).events} - {""} == {"S1", "S2"}


def test_the_encoder_loads_from_a_folder(engine, tmp_path):
    folder = fetch(runtime().encoder, ["model.safetensors"], runtime())
    local = load_engine(WEIGHTS, replace(runtime(), cache=tmp_path, encoder=str(folder)))
    assert np.array_equal(scores(local, [tones(3)]), scores(engine, [tones(3)]))


@pytest.mark.parametrize(
    ("content", "message"), [(None, "has no model.safetensors"), (b"text", "is damaged")]
)
def test_a_folder_without_the_encoder_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        load_engine(WEIGHTS, replace(runtime(), cache=tmp_path, encoder=str(tmp_path)))


def test_windows_encoded_together_give_the_features_of_each_alone():
    encoder, samples = FeatureEncoder(runtime(), FEATURE_SETS[2]), tones(13.05)
    samples[:WINDOW_SAMPLES] /= 10
    alone = [encoder.encode(part) for part in np.split(samples, [WINDOW_SAMPLES])]
    assert np.array_equal(encoder.encode(samples), np.concatenate(alone))


def test_a_halls_ovation_is_applause_and_no_water(shared):
    events = detection.analyze(shared / "field" / "ovation.opus", transcript="none").events
    assert {event["label"] for event in events} == {"music", "applause"}
    (applause,) = (event for event in events if event["label"] == "applause")
    assert applause["start"] == pytest.approx(3.2, abs=0.5) and applause["end"] > 10


def test_lone_audiences_that_applaud_or_cheer_are_found(corpus):
    with (corpus / "clips.csv").open(encoding="utf-8") as file:
        rows = [x for x in csv.DictReader(file) if x["split"] == "dev-alone"]
    files = [corpus / row["file"] for row in rows if row["label"] == "applause"]
    found = [detection.analyze(file, transcript="none").events for file in files]
    assert np.mean([any(x["label"] == "applause" for x in events) for events in found]) >= 0.95


def test_the_head_in_bytes_stays_close_to_the_exact_one(talk, tmp_path, monkeypatch):
    head = Head(WEIGHTS, runtime())
    standard = head.standardise(FeatureEncoder(runtime(), head.spec.feature_set).encode(talk))
    hidden, voice = head.hidden(standard), head.voices(standard).sum(axis=0)
    monkeypatch.setattr("detection.engines.neural.head.Graph", lambda x, **_: Graph(x, False))
    exact = Head(WEIGHTS, replace(runtime(), cache=tmp_path))
    assert 0 < np.abs(hidden - exact.hidden(standard)).mean() < 0.01
    assert np.corrcoef(voice, exact.voices(standard).sum(axis=0))[0, 1] > 0.999
