import numpy as np
import pytest

from detection.core.events import SAMPLE_RATE
from detection.features.fine_structure import (
    LOWEST,
    PITCH_FEATURES,
    SEMITONES,
    STEPS_A_FRAME,
    pitch,
)

TIME = np.arange(SAMPLE_RATE) / SAMPLE_RATE
HELD = np.s_[1:-1, SEMITONES + 2 * STEPS_A_FRAME : -1]


def voice(hertz):
    phase = 2 * np.pi * np.broadcast_to(hertz, TIME.shape).cumsum() / SAMPLE_RATE
    return sum(np.sin(k * phase) / k for k in range(1, 12)).astype(np.float32)


@pytest.mark.parametrize("hertz", [98, 220, 440])
def test_the_most_salient_semitone_is_the_pitch(hertz):
    features = pitch(voice(hertz), 10)
    assert features.shape == (10, PITCH_FEATURES)
    assert features[5, :SEMITONES].argmax() == pytest.approx(12 * np.log2(hertz / LOWEST), abs=1)


def test_a_note_is_held_and_a_glide_or_a_noise_is_not():
    noise = np.random.default_rng(0).standard_normal(SAMPLE_RATE, np.float32)
    assert pitch(voice(200), 10)[HELD].mean() > 0.8
    assert pitch(voice(100 * 4**TIME), 10)[HELD].mean() < 0.3
    assert pitch(noise, 10)[HELD].mean() < 0.05
