from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import PASSAGE, Span
from detection.interpret.hot_spots import find_hot_spots
from detection.interpret.passages import find_passages
from detection.pipeline import Decisions, Findings
from tests.support.evidence import event
from tests.support.talk import in_turn, said, talk_of

BEES = "Every hive of honey bees keeps its nectar in wax."
SHIPS = "Every ship with a gas turbine needs a sailor on deck."


def interview(*answers):
    """Each is asked for, and lasts eight lines with its question."""
    question = ("S1", "What can you tell us about that?")
    return in_turn(*(x for answer in answers for x in [question, *[("S2", answer)] * 7]))


def test_a_passage_is_a_question_with_its_answer():
    found = find_passages(talk_of(*interview(BEES, SHIPS, BEES), duration=121), length=40)
    assert sorted(round(x.span.start) for x in found) == [0, 40, 80]
    assert {(x.kind, x.speaker, x.reactions) for x in found} == {(PASSAGE, "S2", ())}
    assert all(x.reason.startswith("A question and its answer") for x in found)


@pytest.mark.parametrize(
    ("cue", "reason"),
    [
        ({"levels": [(45, 80, -12)]}, "louder or quicker"),
        ({"events": [event(61, 61.5, "reactive_token")]}, "the listener responds once"),
    ],
)
def test_each_cue_lifts_a_passage_and_is_named(cue, reason):
    heard = talk_of(*interview(BEES, BEES, BEES), duration=121, **cue)
    best, *others = find_passages(heard, find_hot_spots(heard), length=40)
    assert round(best.span.start) == 40
    assert [reason in x.reason for x in (best, *others)] == [True, False, False]


def test_the_episodes_subject_ranks_above_small_talk():
    small_talk = "We were all very happy to be there that day."
    found = find_passages(talk_of(*interview(small_talk, BEES, BEES), duration=121), length=40)
    assert round(found[-1].span.start) == 0
    assert "nectar" in found[0].reason


@pytest.mark.parametrize("length", [20, 45, 120])
def test_passages_are_near_the_chosen_length(length):
    found = find_passages(talk_of(*in_turn(*[("S1", BEES)] * 120), duration=601), length=length)
    assert found[0].span.duration == pytest.approx(length, abs=6)


def test_a_story_too_long_for_its_question_is_kept_whole():
    story = [*[("S2", BEES)] * 19, ("S2", "Have you ever thought of that?"), ("S2", SHIPS)]
    asking = [("S1", "What can you tell us about that?")] * 4
    heard = talk_of(*in_turn(*asking, *story, ("S1", "That is quite a story.")), duration=131)
    best = find_passages(heard, length=90)[0]
    assert (best.span, best.speaker) == (Span(19.8, 124.8), "S2")


def test_keeping_one_passage_leaves_the_others():
    heard = talk_of(*interview(BEES, SHIPS, BEES), duration=121)
    best, *others = find_passages(heard, length=40)
    assert find_passages(heard, length=40, kept=[best.span]) == others


def test_talk_without_words_has_no_passage_and_a_wrong_length_is_refused():
    heard = talk_of(events=[event(0, 100, "speech")])
    assert find_passages(heard) == []
    with pytest.raises(ValueError, match="20 to 120"):
        find_passages(heard, length=5)


@given(
    st.lists(
        st.tuples(
            st.floats(0, 9),
            st.floats(0.3, 25),
            st.sampled_from([BEES, SHIPS, "Yeah.", "Why would that be so?", "and so on", "…"]),
            st.sampled_from(["S1", "S2", "laughter", "music"]),
        ),
        max_size=60,
    ),
    st.integers(20, 120),
)
def test_any_talk_gives_contiguous_chapters_and_separate_passages(rows, length):
    lines, events, time = [], [], 0.0
    for pause, seconds, text, who in rows:
        start, time = round(time + pause, 2), round(time + pause + seconds, 2)
        if who.startswith("S"):
            lines.append(said(start, time, text, who))
        else:
            events.append(event(start, time, who))
    heard = talk_of(*lines, events=events, duration=round(time + 1, 1))
    chapters = find_chapters(heard)
    assert (chapters[0].span.start, chapters[-1].span.end) == (0, heard.evidence.duration)
    assert all(x.span.end == y.span.start for x, y in pairwise(chapters))
    assert all(x.title and x.span.duration > 0 for x in chapters)
    spots = find_hot_spots(heard)
    passages = find_passages(heard, spots, length=length)
    assert all(20 <= x.span.duration <= 120 and 0 <= x.score <= 1 for x in passages)
    spans = sorted(x.span for x in [*spots, *passages])
    assert all(one.end <= other.start for one, other in pairwise(spans))


def find_chapters(talk, starts=None):
    return Findings((), talk, Decisions(chapter_starts=starts)).chapters
