"""What both papers' engines must do with their shipped weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.audio.decode import AudioStream
from detection.core.coverage import Coverage
from detection.core.detector import LabelRule
from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, intersect_spans, spans_of, total_seconds
from detection.core.evidence import Scores
from detection.core.runtime import Runtime
from detection.engines import builtin_weights, check_weights, float32_arrays, load_engine
from detection.engines.bic.model import Model, mixture_arrays
from detection.engines.svm import NAMES, Machines
from detection.evaluation.comparison import Comparison, Tally
from detection.evaluation.time_based import score_segments
from detection.pipeline import interpret, measure
from tests.support.audio import tones, write_wav

both = pytest.mark.parametrize("name", ["svm", "bic"])


def engine(name, **settings):
    return load_engine(replace(builtin_weights(name), settings=settings), Runtime(Path()))


def scores(name, blocks):
    return Scores.concatenate([chunk.scores for chunk in engine(name).score(blocks)])


def tune_then_hiss():
    hiss = np.random.default_rng(0).normal(0, 0.05, 8 * SAMPLE_RATE).astype(np.float32)
    return np.concatenate([tones(33), hiss])


@both
def test_block_size_changes_nothing(name):
    samples = tune_then_hiss()
    whole = scores(name, [samples])
    assert np.array_equal(whole.values, scores(name, np.array_split(samples, 977)).values)


@both
def test_level_changes_nothing(name):
    samples = tune_then_hiss()
    quiet = scores(name, [samples / 10])
    assert quiet.values == pytest.approx(scores(name, [samples]).values, abs=0.01)


@both
@pytest.mark.parametrize("length", [1, 3200, 16_001, 30 * SAMPLE_RATE + 1])
def test_scores_cover_any_length(name, length):
    result = scores(name, [tones(31)[:length]])
    assert len(result) == -(-length // round(result.hop * SAMPLE_RATE))
    assert ((result.values >= 0) & (result.values <= 1)).all()


@both
def test_reads_only_a_little_ahead_of_its_scores(name):
    read = 0

    def seconds():
        nonlocal read
        for read in range(200):
            yield np.random.default_rng(read).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)

    scored = 0.0
    for chunk in engine(name).score(seconds()):
        scored += len(chunk.scores) * chunk.scores.hop
        assert read - scored < 70
    assert scored == pytest.approx(200)


@both
def test_a_silent_file_is_only_silence(name, tmp_path):
    path = write_wav(tmp_path / "silent.wav", np.zeros(5 * SAMPLE_RATE))
    evidence = measure(AudioStream(path), engine(name))
    assert {e.label for e in interpret(evidence, builtin_weights(name).rules).events} == {"silence"}


def test_a_model_is_written_as_it_was_read():
    svm, bic = builtin_weights("svm"), builtin_weights("bic")
    assert replace(svm, arrays=float32_arrays(Machines.of(svm))).sha256 == svm.sha256
    model = Model.of(bic)
    arrays = float32_arrays(model) | mixture_arrays(model.mixtures)
    assert replace(bic, arrays=arrays).sha256 == bic.sha256


def test_svm_gives_its_seven_features_for_plotting():
    [chunk] = engine("svm").score([tones(2.55)])
    assert (chunk.features.labels, chunk.features.values.shape) == (NAMES, (26, 7))


def test_bic_marks_where_the_sound_changes_unless_the_penalty_is_huge():
    def changes(**settings):
        chunks = engine("bic", **settings).score([tune_then_hiss()])
        return np.array([time for chunk in chunks for time in chunk.change_points])

    assert np.abs(changes() - 33).min() < 0.15
    assert len(changes(penalty=1000)) == 0


@pytest.mark.parametrize("penalty", [0, -1, float("nan"), "2"])
def test_a_senseless_penalty_is_refused(penalty):
    with pytest.raises(ModelError, match="above 0"):
        engine("bic", penalty=penalty)


@both
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda array: None, "lacks"),
        (lambda array: array[..., None], "wrong shape"),
        (lambda array: array * np.nan, "impossible values"),
        (lambda array: array.astype(str), "impossible values"),
    ],
)
def test_every_array_is_checked(name, damage, cause):
    weights = builtin_weights(name)
    for key, array in weights.arrays.items():
        with pytest.raises(ModelError, match=cause):
            check_weights(replace(weights, arrays={**weights.arrays, key: damage(array)}))


@pytest.mark.parametrize(
    "rule", [LabelRule(threshold=float("nan")), LabelRule(hold=0), LabelRule(smoothing=1e300)]
)
def test_rules_out_of_range_are_refused(rule):
    weights = builtin_weights("svm")
    rules = replace(weights.rules, labels={**weights.rules.labels, "music": rule})
    with pytest.raises(ModelError, match="out of range"):
        check_weights(replace(weights, rules=rules))


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("svm", {"speech": 0.85, "music": 0.55}),
        ("bic", {"speech": 0.9, "music": 0.7, "laughter": 0.55}),
    ],
)
def test_segment_f1_on_the_programmes(name, least, corpus):
    detector, tallies, speech_over_music = engine(name), [], 0.0
    for path in corpus.glob("programmes/*.opus"):
        found = interpret(measure(AudioStream(path), detector), detector.weights.rules).events
        truth = to_events(read_annotations(path.with_suffix(".tsv")).rows)
        tallies.append(score_segments(Comparison(truth, found, Coverage.of(least))))
        music = spans_of(found, "music")
        speech_over_music += total_seconds(intersect_spans(spans_of(found, "speech"), music))
        assert not intersect_spans(music, spans_of(found, "applause", "water", "wind", "engine"))
    pooled = Tally.pool(tallies)
    assert not {label: pooled[label].f1 for label in least if pooled[label].f1 < least[label]}
    assert speech_over_music > 60
