"""Each of Petridis's features against a signal whose value is known."""

import numpy as np
import pytest

from detection.core.events import SAMPLE_RATE
from detection.engines.svm import (
    FRAME,
    NAMES,
    STEP,
    mid_term_stream,
    short_term_features,
    window_statistics,
)

TIME = np.arange(SAMPLE_RATE) / SAMPLE_RATE


def sine(hertz, amplitude=1.0):
    return amplitude * np.sin(2 * np.pi * hertz * TIME + 0.3)


def noise(seconds=1.0):
    return np.random.default_rng(0).normal(0, 0.1, round(seconds * SAMPLE_RATE)).astype("f4")


def feature(name, samples):
    return short_term_features(samples.astype(np.float32))[:, NAMES.index(name)].mean()


@pytest.mark.parametrize("length", [FRAME, FRAME + STEP - 1, FRAME + STEP, SAMPLE_RATE])
def test_frame_count(length):
    assert short_term_features(noise()[:length]).shape == ((length - FRAME) // STEP + 1, 7)


def test_energy_of_a_sine_is_half_its_squared_amplitude():
    assert feature("energy", sine(500, 0.4)) == pytest.approx(0.08, rel=1e-4)


@pytest.mark.parametrize("offset", [0, 2])
def test_a_sine_crosses_zero_twice_a_period_whatever_its_offset(offset):
    rate = feature("zero_crossing_rate", sine(1000) + offset)
    assert rate == pytest.approx(2 * 1000 / SAMPLE_RATE, abs=1 / FRAME + 1e-6)


def test_energy_entropy_counts_the_sub_frames_that_sound():
    assert feature("energy_entropy", sine(1000)) == pytest.approx(np.log2(10), abs=1e-4)
    burst = np.where(np.arange(FRAME) < FRAME // 5, sine(1000)[:FRAME], 0)
    assert feature("energy_entropy", burst) == pytest.approx(1, abs=1e-4)


def test_centroid_weighs_magnitudes_not_power():
    two_tones = sine(1000, 3) + sine(5000, 1)
    assert feature("spectral_centroid", two_tones) == pytest.approx(2000 / SAMPLE_RATE, abs=1e-3)


def test_peak_is_the_loudest_tone():
    assert feature("spectral_peak", sine(500, 0.9) + sine(3000)) == 3000 / SAMPLE_RATE


def test_rolloff_is_at_nine_tenths():
    assert feature("spectral_rolloff", noise()) == pytest.approx(0.9 * 0.5, abs=0.003)


@pytest.mark.parametrize(("tones", "bits"), [([400], 0), ([400, 2000, 3600, 6000], 2)])
def test_spectral_entropy_counts_the_bands_that_sound(tones, bits):
    assert feature("spectral_entropy", sum(map(sine, tones))) == pytest.approx(bits, abs=0.01)


def test_digital_silence_gives_zeros():
    assert not short_term_features(np.zeros(SAMPLE_RATE, np.float32)).any()


def test_statistics_are_mean_deviation_and_their_ratio():
    features = np.column_stack([np.tile([2.0, 6.0], 200), np.zeros(400)])
    assert window_statistics(features, 100).tolist() == [[4, 0, 2, 0, 0.5, 0]] * 3


def test_a_window_stands_for_its_central_second():
    # A burst from 4.1 to 4.4 s lies in the windows 2.5-4.5 and 3.5-5.5 only.
    samples = np.zeros(8 * SAMPLE_RATE, np.float32)
    samples[round(4.1 * SAMPLE_RATE) :][:4800] = noise(0.3)
    [(statistics, _)] = mid_term_stream([samples])
    assert np.flatnonzero(statistics[:, 0]).tolist() == [3, 4]
