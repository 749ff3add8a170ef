import numpy as np

from detection.core.events import SAMPLE_RATE
from detection.features import fine_structure

BANDS = len(fine_structure.IMPULSE_BANDS)
HISS = np.random.default_rng(0).standard_normal(SAMPLE_RATE).astype(np.float32)
CLAPS = HISS * (np.exp(-(np.arange(SAMPLE_RATE) % 500) / 60) + 0.01)


def likeness(mel, shift):
    by_kind = fine_structure.specks(mel, 10)[5].reshape(-1, fine_structure.MEL_REGIONS)
    return by_kind[2 + fine_structure.SHIFTS.index(shift)].mean()


def test_claps_are_peakier_than_hiss_at_any_level():
    hiss, claps, loud = (fine_structure.impulses(x, 10) for x in (HISS, CLAPS, 10 * CLAPS))
    assert (claps[:, :BANDS] > hiss[:, :BANDS] + 1).all()
    assert np.allclose(claps, loud, atol=0.01)


def test_a_sudden_attack_skews_the_rises_and_reversing_it_turns_that_over():
    forwards, backwards = (
        fine_structure.impulses(x, 10)[:, 3 * BANDS : 4 * BANDS].mean(axis=0)
        for x in (CLAPS, CLAPS[::-1])
    )
    assert (forwards > 0.5).all() and (backwards < -0.5).all()


def test_a_click_is_alike_across_bands_and_a_rising_bubble_along_its_diagonal():
    click, bubble = np.zeros((2, 100, 80))
    click[55] = 1
    bubble[np.arange(52, 58), np.arange(36, 42)] = 1
    assert likeness(click, (0, 8)) > 0.9 > 0.1 > likeness(bubble, (0, 8))
    assert likeness(bubble, (1, 1)) > 2 * likeness(bubble, (1, -1))


def test_silence_gives_finite_features():
    features = np.hstack(
        [
            fine_structure.impulses(HISS * 0, 10),
            fine_structure.specks(np.zeros((100, 80), np.float32), 10),
        ]
    )
    assert features.shape == (10, fine_structure.TEXTURE_FEATURES)
    assert np.isfinite(features).all()
