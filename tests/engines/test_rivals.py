import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from detection.engines.neural.head import resolve_confusions

NAMES = ("speech", "music", "laughter", "water", "wind", "engine", "singing", "cough")


def outcome(*stretches):
    """Each stretch is its seconds and its scores; the result is each label's score by second."""
    rows = [[scores.get(x, 0.01) for x in NAMES] for n, scores in stretches for _ in range(10 * n)]
    return dict(zip(NAMES, resolve_confusions(np.float32(rows), NAMES)[5::10].T, strict=True))


def test_a_half_spoken_line_is_song_within_a_song_and_speech_within_talk():
    line, song, talk = {"speech": 0.7, "singing": 0.2}, {"singing": 0.8}, {"speech": 0.95}
    sung, spoken = (outcome((8, around), (2, line), (8, around)) for around in (song, talk))
    assert sung["speech"][9] < 0.2 < 0.7 < sung["music"][9]
    assert spoken["music"][9] < 0.2 < 0.7 < spoken["speech"][9]


def test_plain_talk_is_speech_right_up_to_a_song():
    assert outcome((8, {"speech": 0.95}), (8, {"singing": 0.8}))["speech"][:8].min() > 0.8


def test_one_burst_in_a_fit_of_coughing_is_no_laugh():
    burst, cough = {"laughter": 0.6, "cough": 0.4}, {"cough": 0.7, "laughter": 0.1}
    assert outcome((5, cough), (1, burst), (5, cough))["laughter"][5] < 0.3
    assert outcome((5, {}), (1, burst), (5, {}))["laughter"][5] > 0.6


def test_the_likeliest_background_takes_most_of_a_shared_score():
    found = outcome((5, {"engine": 0.45, "wind": 0.2, "water": 0.15}))
    assert found["engine"].min() > 0.6 and found["wind"].max() < 0.15


def test_a_taught_label_with_a_rivals_name_is_left_alone():
    scores = np.float32([[0.9, *[0.3] * len(NAMES)]] * 20)
    assert resolve_confusions(scores, ("singing", *NAMES))[:, 0] == pytest.approx(0.9)


@given(
    arrays(
        np.float32, st.tuples(st.integers(1, 30), st.just(8)), elements=st.floats(0, 1, width=32)
    )
)
def test_scores_stay_between_0_and_1_and_backgrounds_keep_their_sum(scores):
    result = resolve_confusions(scores, NAMES)
    assert result.min() >= 0 and result.max() <= 1.0001
    assert result[:, 3:6].sum(axis=1) == pytest.approx(
        scores[:, 3:6].sum(axis=1).clip(max=1), abs=1e-4
    )
