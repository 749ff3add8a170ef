from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from aedweb.detectors.models import runtime
from detection.core.events import PASSAGE, Span
from detection.core.transcript import Transcript
from detection.interpret.hot_spots import find_hot_spots
from detection.interpret.passages import find_passages
from detection.interpret.talk import Talk
from detection.speech.embeddings import embed_sentences
from tests.support.evidence import event
from tests.support.talk import in_turn, said, talk_of

BEES = "Every hive of honey bees keeps its nectar in wax."
ASKING = "What can you tell us about that?"
STORY = [
    "Everybody in the valley believed my bees could never survive the frost.",
    "One morning I opened the hives and found nothing alive.",
    "I had lost my life's work, and I wanted to give up.",
    "My old neighbour told me I had been killing the bees with kindness.",
    "Most keepers make the same mistake, because the books are wrong.",
    "The less you do for a colony, the stronger it gets.",
]
FILLER = [
    "We usually check the frames on Tuesdays or sometimes on Wednesdays.",
    "There is a spreadsheet with a column for each of the boxes.",
    "The lids come in a couple of different sizes, more or less.",
    "A colleague then puts the numbers into the weekly report.",
    "Some jars go on the left shelf, and some on the right.",
    "The order of the steps depends a little on the schedule.",
]


def turn(speaker, texts):
    return [(speaker, text) for text in texts]


def interview(*answers):
    return [x for answer in answers for x in [("S1", ASKING), *turn("S2", answer)]]


def understood(lines):
    """Talk with the embeddings of its sentences."""
    plain = talk_of(*in_turn(*lines), duration=5 * len(lines) + 1)
    transcript = Transcript(tuple(plain.words), (Span(0, plain.evidence.duration),), "en")
    embeddings = embed_sentences(transcript, runtime())
    return Talk(plain.turns, plain.evidence, replace(transcript, embeddings=embeddings))


def test_a_passage_is_a_question_with_its_answer():
    heard = talk_of(*in_turn(*interview(*[[BEES] * 7] * 3)), duration=121)
    found = find_passages(heard, length=40)
    assert sorted(round(x.span.start) for x in found) == [0, 40, 80]
    assert {(x.kind, x.speaker, x.reactions) for x in found} == {(PASSAGE, "S2", ())}
    assert {x.reason for x in found} == {"A question and its answer."}
    assert find_passages(heard, length=40, kept=[found[0].span]) == found[1:]


def test_a_story_outranks_a_chuckle_and_filler_does_not():
    story, *filler = find_passages(understood(interview(FILLER, FILLER, STORY)), length=35)
    assert STORY[1] in story.text and 0.6 <= story.score <= 0.8
    assert filler and all(x.score < 0.3 for x in filler)


@pytest.mark.parametrize(
    ("cue", "reason"),
    [
        ({"levels": [(45, 80, -12)]}, "louder than the speaker usually is"),
        ({"events": [event(61, 61.5, "reactive_token")]}, "the listener responds once"),
    ],
)
def test_the_sound_lifts_a_passage_and_is_named(cue, reason):
    heard = talk_of(*in_turn(*interview(*[[BEES] * 7] * 3)), duration=121, **cue)
    best, *others = find_passages(heard, find_hot_spots(heard), length=40)
    assert best.span.start < 61 < best.span.end and reason in best.reason
    assert others and not any(reason in x.reason for x in others)


@pytest.mark.parametrize(
    ("hello", "sponsor", "offer", "closing", "farewell"),
    [
        (
            "Welcome back to Garden Hour, everybody.",
            "Today's episode comes to you thanks to Acme Coffee.",
            "Visit acme dot com and use code BEES for fifteen percent off.",
            "Where can folks find you?",
            "Thanks so much for coming, and goodbye.",
        ),
        (
            "Salut tout le monde, ravi de vous retrouver.",
            "Cet épisode vous est offert par les matelas Dodo.",
            "Rendez-vous sur dodo.fr avec le code ABEILLE pour dix euros offerts.",
            "Avez-vous un livre à recommander à nos auditeurs ?",
            "Merci beaucoup d'être venue, au revoir.",
        ),
    ],
)
def test_housekeeping_is_never_suggested(hello, sponsor, offer, closing, farewell):
    pitch = ["Most people have been getting their mornings completely wrong."] * 5
    advertisement = [("S1", sponsor), *turn("S3", pitch), ("S1", offer)]
    last_round = [("S1", closing), *turn("S2", pitch), ("S1", farewell)]
    talk = turn("S2", [*STORY, *FILLER])
    heard = understood([("S1", hello), *talk, *advertisement, *talk, *last_round])
    spans = [x.span for x in find_passages(heard, length=20)]
    assert len(spans) >= 2
    assert not any(x.overlap(Span(*y)) for x in spans for y in [(0, 4), (65, 99), (160, 195)])


@pytest.mark.parametrize("needy", ["Like how on earth did they know all of it?", "No idea at all."])
def test_a_passage_starts_with_its_own_set_up(needy):
    lines = turn(
        "S1", ["People write their future jobs in the school yearbook.", *[needy] * 3, BEES]
    )
    found = find_passages(talk_of(*in_turn(*lines * 4), duration=101), length=20)
    assert found and not any(x.text.startswith(needy) for x in found)


@pytest.mark.parametrize("length", [20, 45, 120])
def test_a_monologue_has_passages_near_the_chosen_length(length):
    found = find_passages(talk_of(*in_turn(*[("S1", BEES)] * 60), duration=301), length=length)
    assert found[0].span.duration == pytest.approx(length, abs=6)


@pytest.mark.parametrize("seed", range(20))
def test_passages_are_whole_sentences_within_a_third_of_the_length(seed):
    rng = np.random.default_rng(seed)
    lines, time, speaker = [], 0.0, "S1"
    for _ in range(80):
        start = round(time + rng.choice([0, 0.1, 0.5, 2, 9], p=[0.3, 0.3, 0.3, 0.08, 0.02]), 2)
        time = round(start + rng.uniform(0.5, 12), 2)
        speaker = f"S{rng.integers(3)}" if rng.random() < 0.2 else speaker
        lines.append(said(start, time, rng.choice([*STORY, ASKING, "Yeah."]), speaker))
    heard, length = talk_of(*lines, duration=round(time + 1, 1)), rng.uniform(20, 120)
    kept = Span(start := rng.uniform(0, time), start + 10)
    spans = [x.span for x in find_passages(heard, length=length, kept=[kept])]
    assert spans
    assert all(max(20, length * 2 / 3) <= x.duration <= min(120, length * 4 / 3) for x in spans)
    assert all(one.end <= other.start for one, other in pairwise(sorted([*spans, kept])))
    edges = np.array([(x.start, x.end) for x in spans]).reshape(-1, 1)
    assert not ((heard.starts + 0.05 < edges) & (edges < heard.ends - 0.05)).any()


def test_talk_without_words_has_no_passage_and_a_wrong_length_is_refused():
    heard = talk_of(events=[event(0, 100, "speech")])
    assert find_passages(heard) == []
    with pytest.raises(ValueError, match="20 to 120"):
        find_passages(heard, length=5)
