import numpy as np
import pytest

from detection.core.events import SAMPLE_RATE
from detection.engines.bic.model import cepstral_features, cepstral_stream
from detection.features.loudness import MAX_GAIN_DB, TARGET_DB, levelled


def noise(seconds, decibels):
    rng = np.random.default_rng(0)
    return rng.normal(0, 10 ** (decibels / 20), seconds * SAMPLE_RATE).astype(np.float32)


def levels(*parts):
    return np.array([10 * np.log10(second.var()) for second in levelled(parts)])


@pytest.mark.parametrize("decibels", [-6, -45])
def test_steady_sound_is_brought_to_the_target(decibels):
    assert levels(noise(40, decibels)) == pytest.approx(TARGET_DB, abs=0.3)


def test_a_quiet_opening_and_a_pause_stay_quiet():
    result = levels(noise(5, -50), noise(30, -10), noise(10, -50))
    assert max(*result[:5], *result[35:]) < TARGET_DB - 38


def test_hiss_alone_is_not_lifted_to_the_target():
    assert levels(noise(5, -80)) == pytest.approx(-80 + MAX_GAIN_DB, abs=0.3)


def test_gain_moves_only_the_energy():
    change = cepstral_features(noise(1, 10)) - cepstral_features(noise(1, 0))
    assert change[:, 0] == pytest.approx(10, abs=0.01)
    assert change[:, 1:] == pytest.approx(0, abs=0.1)


def test_the_energy_delta_is_the_slope_in_decibels_a_frame():
    time = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    rising = 10 ** ((30 * time - 40) / 20) * np.sin(2 * np.pi * 1000 * time)
    assert cepstral_features(rising)[7:-7, 13] == pytest.approx(0.3, abs=0.01)


def test_frames_keep_their_time_across_chunks():
    samples = noise(35, -70)
    samples[round(31.22 * SAMPLE_RATE) :][:160] = noise(1, -10)[:160]
    groups = np.concatenate(list(cepstral_stream([samples])))
    assert groups.shape == (350, 10, 26)
    assert groups[:, :, 0].argmax() == 3122
