import numpy as np

from detection.engines.evidence_builder import held_vowels

TIME = np.arange(16_000) / 16_000


def voice(hertz):
    phase = 2 * np.pi * np.cumsum(hertz) / 16_000
    return sum(np.sin(k * phase) / k for k in range(1, 16))


def test_a_slow_glide_is_held():
    assert held_vowels(voice(150 + 60 * TIME)).mean() > 0.8


def test_noise_silence_and_quick_syllables_are_not():
    syllables = voice(np.repeat(np.resize([120, 170], 10), 1600)) * (TIME % 0.1 < 0.07)
    noise = np.random.default_rng(0).normal(0, 1, 16_000)
    for samples in (syllables + noise / 20, noise, 0 * noise):
        assert not held_vowels(samples).any()
