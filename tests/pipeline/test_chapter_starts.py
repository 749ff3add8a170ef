import numpy as np
import pytest

from detection.core.events import Span
from detection.core.transcript import EMBEDDING_SIZE, SentenceEmbeddings, Transcript
from detection.interpret.chapters import SHORTEST, best_starts, find_chapters
from detection.interpret.talk import Talk
from recipes.chapters import Case, fit, inputs_of, log_odds
from tests.support.evidence import event, evidence_of
from tests.support.talk import in_turn, talk_of

TELLING = "Every hive of honey bees keeps its nectar in wax."
ASKING = "What can you tell us about that?"


def starts(talk):
    return [round(span.start) for span in find_chapters(talk)]


def turns(start, end, speaker="S1"):
    return [event(at, at + 4.5, "speech", speaker=speaker) for at in range(start, end, 5)]


def about(subjects, lines, seed=0):
    """Each line's meaning lies near those of the others with the same subject."""
    rng, events = np.random.default_rng(seed), [turn for turn, _ in lines]
    vectors = rng.normal(size=(max(subjects) + 1, EMBEDDING_SIZE))[subjects]
    vectors += 1.5 * rng.normal(size=vectors.shape)
    embeddings = SentenceEmbeddings(np.array([x.span.middle for x in events]), vectors)
    words = tuple(word for _, words in lines for word in words)
    transcript = Transcript(words, (Span(0, 5 * len(lines)),), "en", embeddings=embeddings)
    return Talk(events, evidence_of(events, duration=5 * len(lines)), transcript)


def test_a_chapter_starts_with_a_question_that_gets_a_long_answer():
    topic = [("S1", ASKING), *[("S2", TELLING)] * 30, ("S1", "Was that so long ago?")]
    topic += [("S2", TELLING), ("S1", "That is quite a story."), *[("S2", TELLING)] * 6]
    assert starts(talk_of(*in_turn(*topic * 3), duration=600)) == [0, 200, 400]


def test_one_speaker_starts_a_chapter_with_each_new_subject():
    subjects = [0] * 24 + [1] * 40 + [2] * 16 + [3] * 30
    talk = about(subjects, in_turn(*[("S1", TELLING)] * len(subjects)))
    assert starts(talk) == [0, 120, 320, 400]


def test_a_few_minutes_on_one_subject_are_one_chapter():
    assert starts(about([0] * 48, in_turn(*[("S1", TELLING)] * 48))) == [0]


def test_without_words_a_jingle_or_a_new_voice_starts_a_chapter():
    events = [*turns(0, 100), event(100, 105, "music"), *turns(105, 200), *turns(200, 300, "S2")]
    assert starts(talk_of(events=events, duration=300)) == [0, 100, 200]


def test_without_words_one_voice_is_cut_at_its_long_pauses():
    events = [*turns(0, 145), *turns(150, 415), *turns(420, 600)]
    found = starts(talk_of(events=events, duration=600))
    assert {150, 420} <= set(found)
    assert len(found) <= 4


def test_a_whole_piece_of_music_is_a_chapter_and_a_bed_is_not():
    music = [event(100, 280, "music"), event(330, 370, "music")]
    events = [*turns(0, 100), *music, *turns(280, 400)]
    assert starts(talk_of(events=events, duration=400)) == [0, 100, 280]


@pytest.mark.parametrize("events", [[], turns(0, 5), [event(120, 160, "music")]])
def test_next_to_nothing_is_one_chapter(events):
    assert find_chapters(talk_of(events=events, duration=100)) == [Span(0, 100)]


def test_given_starts_are_kept_however_close():
    spans = find_chapters(talk_of(events=turns(0, 300), duration=300), [205, 400, 200, 0])
    assert spans == [Span(0, 200), Span(200, 205), Span(205, 300)]


def test_likely_lines_close_together_start_one_chapter_at_the_likeliest():
    talk, chances = talk_of(events=turns(0, 400), duration=400), np.zeros(80)
    chances[[2, 38, 40, 43, 60, 78]] = 0.9, 0.2, 0.3, 0.2, 0.2, 0.9
    assert best_starts(talk, chances, np.array([0.15, 0.3, 0.001])) == [200]


def test_no_chapter_is_too_short_however_many_jingles_play():
    jingles = [event(at + 5, at + 10, "music") for at in range(0, 600, 10)]
    spans = find_chapters(talk_of(events=[*turns(0, 600)[::2], *jingles], duration=600))
    assert len(spans) > 5
    assert min(span.duration for span in spans) >= SHORTEST


def test_the_recipe_learns_where_an_unseen_interview_is_cut():
    lines = in_turn(*[("S1", ASKING), *[("S2", TELLING)] * 9] * 4)
    subjects = np.repeat(range(4), 10).tolist()
    unseen, *seen = (Case("interview", about(subjects, lines, x), [50, 100, 150]) for x in range(7))
    weights = fit([seen[:3], seen[3:]])
    odds = log_odds(inputs_of(unseen, weights["probe"]), weights)
    assert sorted(1 + np.argsort(-odds[1:])[:3]) == [10, 20, 30]
