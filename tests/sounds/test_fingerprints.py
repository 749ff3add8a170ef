from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.sounds import CODECS, fingerprints, through
from detection.core.errors import AudioError
from detection.core.events import SAMPLE_RATE
from detection.features.fingerprints import SoundQuery
from tests.sounds.jingles import programme, tune


@settings(max_examples=15)
@given(st.lists(st.integers(0, 6 * SAMPLE_RATE), max_size=6))
def test_the_blocks_sizes_do_not_matter(cuts):
    samples = tune(1, 6)
    assert np.array_equal(fingerprints(np.split(samples, sorted(cuts))), fingerprints([samples]))


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec[0])
def test_each_repeat_is_found_once_through_a_codec_at_another_level(codec):
    heard = through(programme(2, [0, 11.03, 14.03, 27]) / 20, *codec)
    starts = [repeat.span.start for repeat in SoundQuery(tune(0)).repeats_in(fingerprints([heard]))]
    assert starts == pytest.approx([0, 11.03, 14.03, 27], abs=0.1)


def test_other_tunes_silence_and_scraps_hold_no_repeat():
    example = SoundQuery(tune(0))
    for samples in (programme(3, []), np.zeros(160_000, np.float32), tune(0)[:100]):
        assert example.repeats_in(fingerprints([samples])) == []


@pytest.mark.parametrize(
    ("samples", "message"),
    [(np.zeros(48_000, np.float32), "no sound"), (tune(0)[:8000], "between 1 and 120")],
)
def test_silence_and_a_scrap_are_no_example(samples, message):
    with pytest.raises(AudioError, match=message):
        SoundQuery(samples)


@pytest.mark.parametrize(("before", "after"), [(0.1, 0.1), (0.5, 0), (0, 1.2), (1, 1)])
def test_a_wide_selection_finds_the_jingle_that_opens_or_closes_a_recording(before, after):
    first, last = (round(time * SAMPLE_RATE) for time in (5 - before, 8 + after))
    example = SoundQuery(np.concatenate([tune(1, 5), tune(0), tune(2)])[first:last])

    def edges(*parts):
        return [x for hit in example.repeats_in(fingerprints(parts)) for x in astuple(hit.span)]

    wanted = [0, 3 + after, 9 - before, 12 + after]
    assert edges(tune(0), tune(3, 6), tune(0)) == pytest.approx(wanted, abs=0.05)
    assert edges(tune(0)) == pytest.approx(wanted[:2], abs=0.05)
    assert edges(tune(3, 6)) == []


def test_a_moment_of_the_sound_at_a_recordings_end_is_no_repeat():
    sound, moment = tune(0, 2), SAMPLE_RATE * 3 // 4
    frames = fingerprints([sound[-moment:], tune(3), sound[:moment]])
    assert SoundQuery(sound).repeats_in(frames) == []
