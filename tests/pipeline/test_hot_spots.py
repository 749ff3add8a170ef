import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import Span, Word
from detection.core.transcript import Transcript
from detection.interpret.hot_spots import find_hot_spots
from detection.pipeline import spans_to_transcribe
from tests.support.evidence import RULES, event, evidence_of


def talk(start, end, speaker="S1"):
    """Utterances of 4.5 s, one every 5 s."""
    return [event(at, at + 4.5, "speech", speaker=speaker) for at in range(start, end, 5)]


def spots(events, words=(), **fields):
    return find_hot_spots(events, evidence_of(events, **fields), Transcript(words))


def test_a_hot_spot_runs_from_an_utterance_to_the_end_of_its_reactions():
    (spot,) = spots([*talk(0, 60), event(60, 62, "laughter"), event(63, 66, "applause")])
    assert (spot.span, spot.reaction_start, spot.speaker) == (Span(45, 66), 60, "S1")
    assert [reaction.label for reaction in spot.reactions] == ["laughter", "applause"]


@pytest.mark.parametrize("before", [[], [event(0, 60, "music")], talk(0, 40)])
def test_a_reaction_without_talk_just_before_it_is_no_hot_spot(before):
    assert spots([*before, event(60, 63, "applause"), *talk(65, 90)]) == []


def test_it_does_not_reach_back_over_a_long_break():
    (spot,) = spots([*talk(0, 40), *talk(55, 60), event(60, 62, "laughter")])
    assert spot.span.start == 55


def test_unbroken_talk_is_entered_at_a_breath():
    (spot,) = spots([event(0, 60, "speech"), event(60, 62, "laughter")], levels=[(41, 41.1, -50)])
    assert spot.span.start == 41


@pytest.mark.parametrize(
    ("weaker", "levels"),
    [
        (event(30, 32, "laughter", 0.6), []),
        (event(30, 30.5, "laughter"), []),
        (event(30, 32, "laughter"), [(30, 32, -32)]),
        (event(30, 32, "reactive_token"), []),
    ],
)
def test_stronger_longer_and_louder_reactions_rank_first(weaker, levels):
    events = [*talk(0, 30), weaker, *talk(40, 80), event(80, 82, "laughter")]
    assert [spot.reaction_start for spot in spots(events, levels=levels)] == [80, 30]


def test_it_starts_with_a_sentence_and_carries_its_words():
    said = {40: " We", 44: " sailed", 45: " on", 49: " and", 50: " then", 59: " sank."}
    words = tuple(Word(Span(at, at + 0.4), text) for at, text in {39: " No.", **said}.items())
    words += tuple(Word(Span(at, at + 0.9), "") for at in (*range(41, 44), *range(46, 49)))
    (spot,) = spots([*talk(0, 60), event(60, 62, "laughter")], words=tuple(sorted(words)))
    assert (spot.span.start, spot.text) == (40, "We sailed on and then sank.")


def test_only_talk_is_transcribed():
    events = [event(0, 50, "music"), *talk(50, 60), event(60, 62, "laughter"), *talk(90, 95)]
    evidence = evidence_of(events)
    assert spans_to_transcribe(evidence, RULES) == [Span(50, 54.5), Span(55, 59.5)]
    assert spans_to_transcribe(evidence, RULES, whole=True)[-1] == Span(90, 94.5)


@given(
    st.lists(
        st.tuples(st.integers(0, 790), st.integers(1, 400), st.sampled_from(["speech", "laughter"]))
    )
)
def test_any_events_give_ranked_hot_spots_of_bounded_length(rows):
    found = spots([event(at / 10, (at + length) / 10, label) for at, length, label in rows])
    assert [spot.score for spot in found] == sorted((spot.score for spot in found), reverse=True)
    for spot in found:
        assert 0 < spot.score <= 1
        assert 0 <= spot.span.start < spot.reaction_start <= spot.span.start + 30.1
