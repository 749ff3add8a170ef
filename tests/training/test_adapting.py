from dataclasses import replace

import numpy as np
import pytest

from aedweb.detectors.models import runtime
from detection.adaptation import adapt_and_test, score_examples
from detection.core.coverage import Coverage
from detection.core.events import Event, Span
from detection.core.evidence import Scores
from detection.core.runtime import no_progress
from detection.engines import builtin_weights, check_weights, load_engine
from tests.training.jingle_show import SECONDS, example

RUNTIME = runtime()


def adapted(name, given):
    weights = load_engine(builtin_weights(name), RUNTIME).adapt([given], no_progress)
    check_weights(weights)
    return load_engine(weights, RUNTIME)


def scores(engine, given):
    return Scores.concatenate([reading.scores for reading in engine.score(given.blocks())])


def relabelled(given, old, new):
    events = [replace(event, label=new) if event.label == old else event for event in given.events]
    return replace(
        given, events=events, coverage=Coverage.of({e.label for e in events}, [Span(0, SECONDS)])
    )


def test_svm_learns_a_jingle_from_five_examples_and_keeps_the_other_labels():
    engine, other_episode = adapted("svm", example(1)), example(2)
    assert score_examples(engine, [other_episode]).overlap["jingle"].f1 == 1
    before = scores(load_engine(builtin_weights("svm"), RUNTIME), other_episode)
    after = scores(engine, other_episode)
    for label in ("speech", "applause", "water", "wind", "engine"):
        assert after[label] == pytest.approx(before[label], abs=1e-5)


@pytest.mark.parametrize("name", ["svm", "bic"])
@pytest.mark.parametrize("sound", ["music", "jingle"])
def test_a_known_label_follows_the_ground_truth(name, sound):
    # The two truths contradict each other, so no unchanged detector passes both.
    first, second = (relabelled(example(seed), sound, "speech") for seed in (1, 2))
    assert score_examples(adapted(name, first), [second]).segment["speech"].f1 > 0.7


def test_neural_learns_a_jingle_and_its_file_says_what_it_needs():
    engine, other_episode = adapted("neural", example(1)), example(2)
    assert score_examples(engine, [other_episode]).overlap["jingle"].f1 == 1
    assert set(engine.weights.settings) == {"encoder", "features", "head"}
    before, after = (
        next(x.score(other_episode.blocks()))
        for x in (load_engine(builtin_weights("neural"), RUNTIME), engine)
    )
    for label in ("speech", "laughter", "applause", "water", "wind", "engine"):
        assert after.scores[label] == pytest.approx(before.scores[label], abs=1e-3)
    assert after.female == pytest.approx(before.female, abs=1e-3)


def test_bic_keeps_the_classes_that_an_episode_lacks():
    before = builtin_weights("bic").arrays
    after = adapted("bic", relabelled(example(1), "jingle", "speech")).weights.arrays
    assert np.array_equal(after["laughter.means"], before["laughter.means"])
    assert not np.array_equal(after["music_alone.means"], before["music_alone.means"])


@pytest.mark.parametrize("name", ["svm", "bic"])
def test_what_the_truth_does_not_cover_teaches_nothing(name):
    whole = relabelled(example(1), "jingle", "speech")
    half = replace(whole, coverage=whole.coverage.cut(40))
    wrong = replace(half, events=[*half.events, Event(Span(45, SECONDS), "speech")])
    first, second = (adapted(name, given).weights.arrays for given in (half, wrong))
    assert all(np.array_equal(first[key], second[key]) for key in first)


def test_the_figures_come_from_audio_that_the_trial_fit_did_not_see():
    # The last example is another sound, which only a fit that has seen it can find.
    given = example(1)
    samples = np.concatenate(given.blocks())
    last = [event.span for event in given.events if event.label == "jingle"][-1]
    hiss = np.random.default_rng(0).normal(0, 0.1, 48_000)
    samples[round(last.start * 16_000) :][: len(hiss)] = hiss
    given = replace(given, blocks=lambda: [samples])
    outcome = adapt_and_test(builtin_weights("svm"), [given], RUNTIME, lambda stage: no_progress)
    jingle = {"label": "jingle", "events": 1, "before": None, "after": 0}
    assert jingle.items() <= outcome.held_out[-1].items()
    final = score_examples(load_engine(outcome, RUNTIME), [given])
    assert final.overlap["jingle"].recalled == 5


def test_truth_past_the_end_of_the_audio_is_not_counted():
    given = replace(example(1), coverage=Coverage.of(example(1).coverage.labels, [Span(0, 1e9)]))
    outcome = adapt_and_test(builtin_weights("svm"), [given], RUNTIME, lambda stage: no_progress)
    assert (outcome.seconds, outcome.held_out_seconds) == (SECONDS, SECONDS / 4)
