import numpy as np
import pytest

from detection.core.events import SAMPLE_RATE
from detection.features import fine_structure as fine

TIME = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
STILL = np.zeros((200, 80))
PARTIALS_END = fine.LOW_BINS + len(fine.PARTIAL_BANDS) * len(fine.PARTIAL_LAGS)


def middle_frame(samples, mel=STILL):
    return fine.fine_spectrum(samples, mel, 20)[10]


@pytest.mark.parametrize("hertz", [47, 125, 219])
def test_a_low_tone_peaks_in_its_own_bin(hertz):
    low = middle_frame(np.sin(2 * np.pi * hertz * TIME))[: fine.LOW_BINS]
    assert low.argmax() == round(hertz * fine.FINE_FFT / SAMPLE_RATE)


def test_a_held_note_lasts_and_a_glide_does_not():
    note, glide = (
        middle_frame(np.sin(2 * np.pi * (1000 + rate * TIME) * TIME))[:PARTIALS_END]
        for rate in (0, 100)
    )
    longest_lag = slice(-len(fine.PARTIAL_BANDS), None)
    assert note[longest_lag].max() > 10 * glide[longest_lag].max()


def test_flutter_shows_at_its_rate_and_only_in_its_band():
    mel = STILL.copy()
    mel[:, :20] = np.sin(2 * np.pi * 14 * np.arange(200) / fine.FLUTTER_STEPS)[:, None]
    flutter = middle_frame(TIME * 0, mel)[PARTIALS_END:].reshape(fine.FLUTTER_BANDS, -1)
    assert fine.FLUTTER_RATES[flutter[0].argmax()] == 13
    assert np.ptp(flutter[1:]) == 0


@pytest.mark.parametrize("mode", ["reflect", "constant"])
def test_centred_rows_are_those_of_numpys_padding(mode):
    rows = np.arange(60.0).reshape(20, 3)
    padded = np.pad(rows, ((3, 3), (0, 0)), mode)
    expected = [padded[first : first + 10] for first in range(0, 20, 4)]
    assert np.array_equal(fine.centred(rows, 10, 4, mirror=mode == "reflect"), expected)
