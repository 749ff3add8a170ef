from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from detection.core.events import Span
from detection.core.transcript import EMBEDDING_SIZE, SentenceEmbeddings, Transcript
from detection.interpret.hot_spots import BLUR, LEAST_TALK, describe, find_hot_spots
from detection.interpret.talk import Talk
from detection.pipeline import spans_to_transcribe
from tests.support.evidence import RULES, event, evidence_of
from tests.support.talk import said, talk_of


def talk(start, end, speaker="S1"):
    """Utterances of 4.5 s, one every 5 s."""
    return [event(at, at + 4.5, "speech", speaker=speaker) for at in range(start, end, 5)]


def spots(events, *lines, **fields):
    return find_hot_spots(talk_of(*lines, events=events, **fields))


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
    breaths = [(at, at + 0.1, -50) for at in (13, 28, 41)]
    (spot,) = spots([event(0, 60, "speech"), event(60, 62, "laughter")], levels=breaths)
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


def test_a_run_of_laughs_is_one_hot_spot_and_beats_a_single_laugh():
    laughs = [event(at, at + 2, "laughter") for at in (20, 30, 40, 100)]
    run, single = spots([*talk(0, 40), *talk(80, 100), *laughs])
    assert [x.span.start for x in run.reactions] == [20, 30, 40]
    assert (run.span, single.span) == (Span(0, 42), Span(80, 102))
    assert run.score > single.score


def test_an_endless_run_is_divided_into_about_a_minute_each():
    laughs = [event(at + 4.5, at + 5, "laughter") for at in range(5, 600, 10)]
    found = spots([*talk(0, 600), *laughs], duration=600)
    assert sum(len(spot.reactions) for spot in found) == len(laughs)
    assert all(15 < spot.span.duration <= 65 for spot in found)


def test_a_second_of_talk_is_no_clip():
    assert spots([event(10, 11, "speech"), event(11, 12, "laughter")]) == []


def test_a_chuckle_within_talk_is_no_hot_spot_but_one_in_a_pause_is():
    assert spots([*talk(0, 30), event(21, 21.4, "laughter")]) == []
    assert len(spots([*talk(0, 20), event(20, 20.4, "laughter")])) == 1


def test_an_ovation_for_a_song_ranks_under_the_faintest_joke():
    song = [event(30, 90, "music"), *talk(30, 90), event(90, 100, "applause", 1)]
    faint = event(20, 20.5, "laughter", 0.55)
    found = spots([*talk(0, 20), faint, *song], levels=[(90, 100, -5), (20, 20.5, -26)])
    assert [spot.reaction_start for spot in found] == [20, 90]


@pytest.mark.parametrize("reaction", [event(60, 63, "laughter"), event(90, 95, "applause")])
def test_scraps_of_a_song_are_no_talk(reaction):
    scraps = [event(at, at + 3, "speech", 0.7) for at in range(7, 90, 10)]
    assert spots([event(0, 90, "music"), *scraps, reaction]) == []
    assert len(spots([event(0, 90, "music"), *talk(0, 90), reaction])) == 1


def test_sparse_but_clear_talk_over_a_bed_is_talk():
    lines = [event(at, at + 3, "speech", 0.95) for at in range(7, 90, 10)]
    assert len(spots([event(0, 90, "music"), *lines, event(60, 63, "laughter")])) == 1


def test_an_answer_starts_with_its_question():
    (spot,) = spots(
        [event(32, 34, "laughter")],
        said(0, 8, "We moved there in the spring of that year.", "S2"),
        said(9, 12, "What did you do for a living there?"),
        said(13, 16, "I worked in the fields.", "S2"),
        said(17, 32, "Corn was all that anybody in that town ever talked about.", "S2"),
    )
    assert (spot.span.start, spot.speaker) == (8.75, "S2")
    assert spot.text.startswith("What did you do")


def test_it_starts_with_a_sentence_even_where_an_utterance_starts_later():
    (spot,) = spots(
        [event(30, 32, "laughter")],
        said(5, 13, "We came out of the hall and I was"),
        said(15, 30, "very drunk because I had not eaten a thing."),
    )
    assert spot.text.startswith("We came out")


@pytest.mark.parametrize(
    ("next_line", "end", "last_word"),
    [
        (said(15.8, 20, "Anyway, here is a song."), 15.8, "senators."),
        (said(14.6, 20, "Anyway, here is a song."), 20.35, "song."),
        (said(10.5, 20, "And that is two more than they need."), 20.35, "need."),
        (said(18, 20, "Anyway, here is a song."), 16, "senators."),
    ],
)
def test_it_ends_after_the_laugh_and_between_sentences(next_line, end, last_word):
    joke = said(0, 10, "It is the only state with three senators.")
    (spot,) = spots([event(10, 16, "laughter")], joke, next_line)
    assert (spot.span.end, spot.text.split()[-1]) == (end, last_word)


def test_a_long_sentence_over_the_end_of_the_applause_is_left_at_a_breath():
    (spot,) = spots(
        [event(10, 16, "applause")],
        said(0, 10, "We shall build it here."),
        said(15, 17, "I have a plan"),
        said(18, 34, "that will take, with luck, less than ten years to carry out."),
    )
    assert (spot.span.end, spot.text.split()[-1]) == (17.5, "plan")


@pytest.mark.parametrize(("subjects", "start"), [([0, 0, 0], 0), ([1, 0, 0], 6), ([1, 1, 0], 12)])
def test_it_starts_with_the_first_sentence_on_the_subject_of_the_punch_line(subjects, start):
    lines = [said(at, at + 5.5, "Here is one more sentence.") for at in (0, 6, 12)]
    events = [*(turn for turn, _ in lines), event(17.5, 20, "laughter")]
    meant = SentenceEmbeddings(np.array([3, 9, 15]), np.eye(EMBEDDING_SIZE)[subjects])
    words = tuple(word for _, words in lines for word in words)
    transcript = Transcript(words, (Span(0, 20),), "en", embeddings=meant)
    (spot,) = find_hot_spots(Talk(events, evidence_of(events), transcript))
    assert spot.span.start == max(0, start - 0.25)


@pytest.mark.parametrize(
    ("laughs", "decibels", "least", "most"),
    [
        ([event(20, 20.8, "laughter", 0.6)], -26, 0.25, 0.4),
        ([event(at, at + 0.8, "laughter", 0.6) for at in range(20, 45, 5)], -26, 0.4, 0.6),
        ([event(20, 26, "laughter", 0.85)], -20, 0.75, 0.85),
    ],
)
def test_a_big_laugh_beats_a_good_passage_and_chuckles_do_not(laughs, decibels, least, most):
    levels = [(x.span.start, x.span.end, decibels) for x in laughs]
    (spot,) = spots([*talk(0, 40), *laughs], levels=levels)
    assert least < spot.score < most


def test_a_clip_that_ends_before_its_laugh_leaves_a_card_only_with_talk_on_it():
    heard = talk_of(said(0, 10, "It sank at once."), events=[event(10, 13, "laughter")])
    assert find_hot_spots(heard, [Span(0, 9.5)]) == []
    assert [spot.span for spot in find_hot_spots(heard, [Span(0, 5)])] == [Span(5, 13)]


def test_a_trimmed_span_has_only_its_own_speaker_and_reactions():
    heard = talk_of(
        said(0, 10, "The first one tells a joke."),
        said(14, 18, "The other replies.", "S2"),
        events=[event(10, 12, "applause"), event(18, 22, "laughter")],
    )
    spot = describe(heard, Span(13, 20))
    assert (spot.speaker, spot.text, spot.reason[:5]) == ("S2", "The other replies.", "2.0 s")
    assert [reaction.label for reaction in spot.reactions] == ["laughter"]
    assert describe(heard, Span(0, 9)).score == 0
    assert describe(heard, Span(11, 18)).speaker == "S2"


def test_enough_talk_is_transcribed_to_find_the_edges():
    events = [*talk(0, 60), event(60, 62, "laughter"), event(62, 70, "music"), *talk(70, 100)]
    evidence = evidence_of(events)
    around = spans_to_transcribe(evidence, RULES, events, [spot.span for spot in spots(events)])
    assert (around[0], around[-2:]) == (Span(20, 24.5), [Span(70, 74.5), Span(75, 77)])
    assert spans_to_transcribe(evidence, RULES, events, [Span(0, 100)])[-1] == Span(95, 99.5)


def test_a_run_keeps_its_hot_spot_when_its_first_laugh_has_too_little_talk():
    laughs = [event(1, 2, "laughter"), event(9.5, 11.7, "laughter")]
    (spot,) = spots([event(0, 1, "speech"), event(2.5, 9.5, "speech"), *laughs])
    assert (spot.reaction_start, spot.span.end) == (9.5, 11.7)


@st.composite
def talks(draw):
    labels = st.sampled_from(["speech", "words", "words", "laughter", "applause", "music"])
    rows = draw(st.lists(st.tuples(st.integers(0, 1990), st.integers(1, 200), labels), min_size=8))
    events = [event(at / 10, (at + n) / 10, label) for at, n, label in rows if label != "words"]
    starts = sorted({(at, length) for at, length, label in rows if label == "words"})
    lines = [
        said(at / 10, min(at + length, following) / 10, "This is one sentence.")
        for (at, length), (following, _) in pairwise([*starts, (2200, 0)])
        if following > at
    ]
    return talk_of(*lines, events=events, duration=220)


def holding(spans, time):
    return sum(span.start <= time < span.end for span in spans)


@given(talks())
def test_hot_spots_are_ranked_and_never_overlap_or_cut_a_word(heard):
    found = find_hot_spots(heard)
    assert [spot.score for spot in found] == sorted((spot.score for spot in found), reverse=True)
    spans = sorted(spot.span for spot in found)
    assert all(one.end <= other.start for one, other in pairwise(spans))
    for spot in found:
        assert 0 < spot.score <= 1
        assert 0 <= spot.span.start < spot.reaction_start < spot.span.end <= 220
        assert heard.seconds_in(Span(spot.span.start, spot.reaction_start)) > LEAST_TALK - 1e-6
        for edge in (spot.span.start, spot.span.end):
            assert not any(x.span.start + 1e-3 < edge < x.span.end - 1e-3 for x in heard.words)


CLIPS = st.lists(
    st.builds(
        lambda at, n: Span(at / 10, (at + n) / 10), st.integers(0, 2000), st.integers(1, 400)
    ),
    max_size=5,
)


def after_a_second_of_talk(*later):
    return talk_of(events=[event(0, 1, "speech"), event(1, 4.4, "laughter"), *later])


@given(talks(), CLIPS)
@example(after_a_second_of_talk(event(4.4, 11.8, "speech"), event(11.7, 19, "laughter")), [])
@example(after_a_second_of_talk(event(3, 6, "speech"), event(6, 9, "laughter")), [])
def test_each_reaction_after_enough_talk_is_in_one_hot_spot_or_clip(heard, clips):
    found = [spot.span for spot in find_hot_spots(heard, clips)]
    assert not any(a.overlap(b) for a, b in [*product(found, clips), *combinations(found, 2)])
    for onset, end in ((x.span.start, x.span.end) for x in heard.reactions):
        free = max([onset - 4, *(clip.end for clip in clips if clip.start <= onset)])
        sung = any(song.overlap(Span(onset - 4, onset)) for song in heard.songs)
        if heard.seconds_in(Span(free, onset)) > LEAST_TALK and end - onset > 0.5 and not sung:
            assert holding(found, onset) == 1


@given(talks(), CLIPS)
def test_no_hot_spot_ends_in_one_of_its_reactions_unless_a_clip_is_in_the_way(heard, clips):
    for spot in find_hot_spots(heard, clips):
        own = {(x.span.start, x.label) for x in spot.reactions}
        ended = max(x.span.end for x in heard.reactions if (x.span.start, x.label) in own)
        if spot.span.end not in {clip.start for clip in clips}:
            assert spot.span.end >= ended - (BLUR + 1e-6) * (spot.span.end in heard.starts)


@given(talks(), st.randoms())
def test_a_star_moves_no_other_hot_spot(heard, random):
    found = find_hot_spots(heard)
    starred = [spot for spot in found if random.random() < 0.5]
    others = find_hot_spots(heard, [spot.span for spot in starred])
    assert others == [spot for spot in found if spot not in starred]
