from dataclasses import replace

import numpy as np
import pytest

from aedweb.detectors.runtime import runtime
from detection.audio.decode import AudioStream, read_audio
from detection.core.errors import ModelError
from detection.core.events import REACTIONS, SAMPLE_RATE, Span, spans_of, total_seconds
from detection.core.scores import Scores
from detection.engines import builtin_weights, load_engine
from detection.pipeline import interpret, measure
from detection.whisper.hub import fetch
from tests.support.audio import tones, write_wav

WEIGHTS = builtin_weights("neural")


@pytest.fixture(scope="module")
def engine():
    return load_engine(WEIGHTS, runtime())


def scores(engine, blocks):
    return Scores.concatenate([reading.scores for reading in engine.score(blocks)]).values


def findings(engine, path):
    return interpret(measure(AudioStream(path), engine), WEIGHTS.rules)


def test_scores_depend_on_neither_blocks_nor_threads_and_barely_on_level(engine):
    samples = tones(75.05)
    whole = scores(engine, [samples])
    assert len(whole) == 751
    assert np.array_equal(whole, scores(replace(engine, threads=1), np.array_split(samples, 97)))
    assert np.abs(whole - scores(engine, [samples / 10])).mean() < 0.005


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
