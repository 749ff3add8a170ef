import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from detection.core.events import Event, Span
from detection.engines.bic import allowed_classes
from detection.engines.bic.model import (
    CLASSES,
    COARSE,
    MAX_WINDOW,
    RIDGE,
    SCORED_LABELS,
    Mixture,
    first_boundary,
    moments,
    segment_stream,
    split_cost,
)
from recipes.gaussians import estimate_penalty, grow_mixtures, split_gain


def stretches(*parts):
    """Groups of Gaussian frames from pairs of (groups, mean)."""
    rng = np.random.default_rng(0)
    return np.concatenate([rng.normal(mean, 1, (groups, 10, 26)) for groups, mean in parts])


def boundaries(groups, penalties, coarse="speech", pieces=1):
    fits = np.tile([float(sound.name == coarse) for sound in CLASSES], (len(groups), 1))
    chunks = zip(np.array_split(groups, pieces), np.array_split(fits, pieces), strict=True)
    segments = [x for part in segment_stream(chunks, np.array(penalties)) for x in part]
    ends = np.cumsum([segment.length for segment in segments])
    assert ends[-1] == len(groups)
    return ends[[segment.changes for segment in segments]].tolist()


def test_gain_and_cost_are_equation_2():
    frames = stretches((8, 0), (12, 1)).reshape(-1, 26)

    def term(part):
        covariance = np.cov(part.T, bias=True) + RIDGE * np.eye(26)
        return len(part) * np.linalg.slogdet(covariance)[1]

    expected = (term(frames) - term(frames[:80]) - term(frames[80:])) / 2
    assert split_gain(moments(frames[:80]), moments(frames[80:])) == pytest.approx(expected)
    assert split_cost(200, 26) == pytest.approx((26 + 351) * np.log(200) / 2)


@pytest.mark.parametrize("pieces", [1, 3, 40])
def test_changes_are_found_however_the_frames_arrive(pieces):
    groups = stretches((73, 0), (45, 5), (104, -3))
    assert boundaries(groups, [0.5] * 3, pieces=pieces) == [73, 118]


def test_steady_noise_has_no_change_point_even_past_the_longest_window():
    assert boundaries(stretches((2 * MAX_WINDOW + 7, 0)), [1.0] * 3) == []


def test_constant_frames_have_no_change_point():
    assert boundaries(np.ones((50, 10, 26)), [0.1] * 3) == []


def test_the_window_waits_for_more_audio_until_it_is_full():
    steady, weights = stretches((MAX_WINDOW + 50, 0)), np.ones(MAX_WINDOW + 50)
    assert first_boundary(steady[:100], weights, final=False) is None
    assert first_boundary(steady, weights, final=False) == MAX_WINDOW


@pytest.mark.parametrize(("coarse", "found"), [("speech", [100]), ("music", []), ("mix", [100])])
def test_the_coarse_class_switches_the_penalty_weight(coarse, found):
    assert boundaries(stretches((100, 0), (100, 1)), [0.6, 3.48, 0.5], coarse) == found


def test_likelihoods_agree_with_scikit_learn():
    frames = stretches((30, 0), (30, 3)).reshape(-1, 26)
    model = GaussianMixture(4, covariance_type="diag", random_state=0).fit(frames)
    mixture = Mixture(model.weights_, model.means_, model.covariances_)
    assert mixture.log_likelihood(frames) == pytest.approx(model.score_samples(frames))


def test_bic_chooses_the_true_number_of_gaussians():
    frames = stretches((100, -9), (100, -3), (100, 3), (100, 9)).reshape(-1, 26)
    [mixture] = grow_mixtures([frames])
    assert np.sort(mixture.means.mean(axis=1)) == pytest.approx([-9, -3, 3, 9], abs=0.1)


def test_equation_3_on_one_gaussian():
    # Each half of a Gaussian keeps 1 - 2/π of the variance along the axis that was cut.
    frames = np.random.default_rng(0).normal(0, [5, 1], (100_000, 2))
    mixture = Mixture(np.ones(1), np.zeros((1, 2)), np.array([[25.0, 1.0]]))
    expected = -len(frames) * np.log(1 - 2 / np.pi) / 2 / split_cost(len(frames), 2)
    assert estimate_penalty(mixture, frames) == pytest.approx(expected, rel=0.02)


def classes_at(second, events, covered=SCORED_LABELS):
    flags = allowed_classes(events, covered, 100)[second * 10]
    return {sound.name for sound, flag in zip(CLASSES, flags, strict=True) if flag}


def test_truth_gives_the_classes_and_leaves_open_what_it_does_not_say():
    # 0    2    4    6    8
    # woman-----anyone-
    #      music----------
    events = [
        Event(Span(0, 4), "speech", gender="female"),
        Event(Span(4, 6), "speech"),
        Event(Span(2, 8), "music"),
    ]
    assert classes_at(1, events) == {"speech", "female_speech"}
    assert classes_at(3, events) == {"mix", "female_mix"}
    assert classes_at(5, events) == {"mix", "male_mix", "female_mix"}
    assert classes_at(7, events) == {"music", "music_alone"}
    assert classes_at(9, events) == {"silence", "noise", "crowd"}
    assert {COARSE[0].name, COARSE[2].name} <= classes_at(1, events, covered=["speech"])
