import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.whisper.pieces import (
    Piece,
    before_loop,
    is_invented,
    joined,
    spelled,
    timed_words,
    without_echo,
)


def pieces(text):
    return [Piece(part, index, index + 1) for index, part in enumerate(text.split("|"))]


@pytest.mark.parametrize(
    ("language", "given_pieces", "words"),
    [
        ("fr", " Quoi| ?| Oui| !| «| L|'eau| »", " Quoi ?| Oui !| « L'eau »"),
        (
            "en",
            ' R| &|D| costs| 5| €|,| "|well|-known|"| $|3|.5',
            ' R &D| costs| 5 €,| "well-known"| $3.5',
        ),
        ("es", " ¿|Qué|?", " ¿Qué?"),
        ("ja", "「|はい|」|と|。", "「はい」|と。"),
        ("th", "ส|ว|ั|สด|ี", "ส|วั|สดี"),
        ("my", "မ|ြ|န|်|မ|ာ", "မြ|န်|မာ"),
        ("lo", "ດ|ີ", "ດີ"),
    ],
)
def test_signs_and_marks_join_their_words(language, given_pieces, words):
    assert [x.text for x in joined(pieces(given_pieces), language)] == words.split("|")


@given(
    st.lists(st.text(st.characters(exclude_characters="\0\ufffd"))), st.sampled_from(["en", "th"])
)
def test_no_character_is_lost(texts, language):
    texts = [*texts[:2], " a", *texts[2:]]
    assert "".join(x.text for x in joined(map(Piece, texts), language)) == "".join(texts)


def test_a_loop_is_cut_but_a_stammer_is_kept():
    assert before_loop([1, 2, *[3, 4] * 20, 3]) == [1, 2, 3, 4]
    assert before_loop([0, *[*range(10, 20)] * 3]) == [0, *range(10, 20)]
    assert before_loop([1, 5, 5, 5, 2]) == [1, 5, 5, 5, 2]


def test_a_repeat_that_took_no_time_is_dropped_and_a_spoken_one_is_kept():
    sound = np.random.default_rng(0).normal(size=8 * 16_000)
    spoken = pieces(" We| love| you.| We| love| you.")
    squeezed = [*spoken[:3], *(Piece(x.text, 3, 3) for x in spoken[3:])]
    assert [len(timed_words(heard, sound, [])) for heard in (spoken, squeezed)] == [6, 3]


def test_a_word_does_not_hold_the_pause_before_it():
    sound = np.random.default_rng(0).normal(size=16_000) * np.repeat([0.001, 1], 8000)
    (word,) = timed_words([Piece(" So", 0, 1)], sound, [])
    assert (word.span.start, word.span.end) == pytest.approx((0.5, 1))


def test_doubtful_words_are_invented_only_where_speech_is_doubtful_too():
    doubtful, sure = [Piece(" You", chance=0.3)], [Piece(" You", chance=0.8)]
    assert is_invented(doubtful, no_speech=0.4)
    assert not is_invented(doubtful, no_speech=0.02)
    assert not is_invented(sure, no_speech=0.9)


def test_an_echo_of_the_prompt_is_dropped():
    prompt = " Ann Lee, Bo. I'll tell you."
    assert without_echo(pieces(" I'll| tell| you.| Hello"), prompt)[0].text == " Hello"
    assert len(without_echo(pieces(" Ann| Lee,| welcome."), prompt)) == 3


def test_only_a_doubtful_name_takes_the_listed_spelling():
    names = ["Kouhei Sumi", "Maria"]
    assert spelled(Piece(" Kohei's,", chance=0.3), names) == " Kouhei's,"
    assert spelled(Piece(" Marie", chance=0.95), names) == " Marie"
    assert spelled(Piece(" mania", chance=0.3), names) == " mania"
