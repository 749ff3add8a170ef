import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import SAMPLE_RATE
from detection.core.runtime import Runtime
from detection.engines import builtin_weights, load_engine
from detection.interpret.people import Matcher, Voices, matcher_for, recognise, voices_of
from detection.interpret.speakers import unit
from recipes.files import read_audio
from recipes.people import analyse


def builtin_matcher():
    return matcher_for(voices_of(builtin_weights("neural")))


def test_the_built_in_voices_have_a_matcher_that_outlasts_their_weights():
    weights = builtin_weights("neural")
    assert weights.sha256 in builtin_matcher().detectors, "Run recipes.people"
    assert matcher_for(weights.sha256).voices == voices_of(weights)


def test_a_voice_goes_to_the_nearest_person_and_a_person_to_one_voice_of_a_recording():
    angles = np.radians([0, 20, 2, 5, 19, 3, 0])
    voices = Voices(
        np.column_stack([np.cos(angles), np.sin(angles)]),
        seconds=np.array([9, 9, 9, 9, 9, 9, 1]),
        recordings=np.array([1, 2, 3, 3, 3, 1, 4]),
        people=np.array([7, 8, 0, 0, 0, 0, 0]),
    )

    def found(**options):
        return {x.row: x.person for x in recognise(Matcher(""), voices, **options)}

    assert found() == {2: 7, 4: 8}
    assert found(rejected={2: {7}}) == {3: 7, 4: 8}


@given(st.integers(0, 1000))
def test_asking_about_one_person_gives_their_share_of_the_whole_answer(seed):
    rng, matcher = np.random.default_rng(seed), builtin_matcher()
    embeddings = rng.normal(size=(4, 96))[np.arange(40) % 4] + rng.normal(0, 0.5, (40, 96))
    named = np.pad([1, 2, 3], (0, 37))
    voices = Voices(unit(embeddings), np.full(40, 9), rng.integers(12, size=40), named)
    whole = [x[1:] for x in recognise(matcher, voices) if x.person == 2]
    assert [x[1:] for x in recognise(matcher, voices, wanted=[2])] == whole != []


def test_real_voices_are_found_again_and_not_mixed_up(corpus):
    engine, embeddings = load_engine(builtin_weights("neural"), Runtime()), []
    for name in ("nixon", "reagan", "gandhi"):
        samples = read_audio(corpus / f"broadcasts/{name}.opus")
        for start in (20, 55):
            heard = analyse(samples[start * SAMPLE_RATE :][: 25 * SAMPLE_RATE], engine)
            embeddings.append(heard.voices.sum(axis=0, dtype=np.float32))
    voices = Voices(
        unit(np.array(embeddings)), np.full(6, 25), np.arange(6), np.array([1, 0, 2, 0, 0, 0])
    )
    assert {x.row: x.person for x in recognise(builtin_matcher(), voices)} == {1: 1, 3: 2}


def test_men_who_only_share_a_foreign_sound_are_no_sure_match(corpus):
    engine, matcher = load_engine(builtin_weights("neural"), Runtime()), builtin_matcher()
    french, spanish = (
        analyse(read_audio(corpus / f"broadcasts/{name}.opus"), engine).voices
        for name in ("radio-short", "reportaje-entrevista1")
    )
    parts = [*np.array_split(spanish, 2), french]
    embeddings = unit(np.array([x.sum(axis=0, dtype=np.float32) for x in parts]))
    voices = Voices(embeddings, np.full(3, 40), np.arange(3), np.array([1, 0, 0]))
    assert [x.row for x in recognise(matcher, voices) if x.score >= matcher.sure] == [1]
