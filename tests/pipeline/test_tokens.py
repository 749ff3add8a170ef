from dataclasses import replace

import numpy as np
import pytest

from detection.core.detector import LabelRule, Rules
from detection.core.events import Span, Word, spans_of
from detection.core.transcript import Transcript
from detection.interpret.events import detect
from detection.pipeline import token_candidates
from tests.support.evidence import RULES, event, evidence_of

SPOKEN = LabelRule(0.1, min_length=0.3, sure=0.5, longest=5, spoken=0.2)


@pytest.mark.parametrize(
    ("heard", "language", "held", "score", "seconds", "is_token"),
    [
        (" Wooow!", "en", False, 0.6, 1, True),
        (" Oh, wow.", "de", False, 0.6, 1, True),
        ("へぇー", "ja", False, 0.6, 1, True),
        ("フーン。", "ja", False, 0.6, 1, True),
        (" Ooh.", "en", False, 0.6, 1, True),
        (" Oh.", "en", True, 0.6, 1, False),
        (" Oh.", "en", True, 0.99, 1, True),
        ("ふ ーん", "ja", False, 0.6, 1, True),
        (" Um,", "en", True, 0.99, 1, False),
        (" Mm-hmm.", "en", True, 0.99, 1, False),
        ("えーと", "ja", True, 0.99, 1, False),
        ("はい", "ja", True, 0.99, 1, False),
        ("", "en", True, 0.99, 1, True),
        ("", "en", True, 0.6, 1, False),
        ("", "en", False, 0.99, 1, False),
        (" Wow", "en", True, 0.99, 4, False),
    ],
)
def test_tokens(heard, language, held, score, seconds, is_token):
    parts = heard.split() or [heard]
    evidence = evidence_of(
        [event(10, 10 + seconds, "reactive_token", score)],
        held_vowels=np.full(1200, held),
    )
    words = tuple(Word(Span(10, 11), part) for part in parts if part)
    found = detect(evidence, RULES, Transcript(words, language=language))
    assert bool(spans_of(found, "reactive_token")) == is_token


@pytest.mark.parametrize(
    ("heard", "score", "is_token"),
    [("Boom!", 0.9, True), ("Boom!", 0.6, False), ("Mm-hmm.", 0.9, False), ("はい", 0.9, False)],
)
def test_a_sure_token_is_vetoed_only_by_a_neutral_word(heard, score, is_token):
    evidence = evidence_of([event(10, 11, "reactive_token", score)])
    rules = Rules({**RULES.labels, "reactive_token": LabelRule(sure=0.8)})
    found = detect(evidence, rules, Transcript((Word(Span(10, 11), heard),), language="en"))
    assert bool(spans_of(found, "reactive_token")) == is_token


def test_a_syllable_of_running_speech_is_no_token():
    events = [event(5, 15, "speech"), event(10, 11, "reactive_token")]
    heard = Transcript((Word(Span(10, 11), " wow"),))
    assert not spans_of(detect(evidence_of(events), RULES, heard), "reactive_token")


def rules_with(rule):
    return Rules({**RULES.labels, "reactive_token": rule})


def talk(score=0.0, *, new_voice=False):
    """A minute without a pause, in which the token's score or another voice comes at 10 s."""
    voices = np.tile([1.0, 0.0], (120, 1))
    voices[20:] = [not new_voice, new_voice]
    events = [event(0, 60, "speech"), event(10, 10.3, "reactive_token", score)]
    return evidence_of(events, 60, voices=voices)


def tokens(evidence, text, language="en", rule=SPOKEN):
    """The second of the words in `text`, which bars divide, starts at 10 s."""
    spans = (Span(round(9.8 + 0.2 * n, 1), round(10 + 0.2 * n, 1)) for n in range(9))
    heard = Transcript(tuple(map(Word, spans, text.split("|"))), language=language)
    return [
        x.span for x in detect(evidence, rules_with(rule), heard) if x.label == "reactive_token"
    ]


@pytest.mark.parametrize(
    ("text", "language", "is_token"),
    [
        (" popular.| Oh| really?", "en", True),
        (" popular.| Wow.| Wow.", "en", True),
        (" beliebt.| Oh,| wirklich?", "de", True),
        ("です。|へ|えー、|そう", "ja", True),
        (" bom.| Nossa!| Que", "pt", True),
        (" thought,| wow,| great.", "en", False),
        (" said,| Oh| no.", "en", False),
        (" popular.| Yeah,| right.", "en", False),
        (" popular.| Hmm.", "en", False),
        (" popular.| Who| says?", "en", False),
        ("です。|わ|たし|は", "ja", False),
        ("東京|へ、|そして", "ja", False),
        (" bom.| Nossa| casa", "pt", False),
    ],
)
@pytest.mark.parametrize("evidence", [talk(0.03), talk(new_voice=True)])
def test_an_interjection_that_opens_a_sentence_is_a_token(evidence, text, language, is_token):
    assert tokens(evidence, text, language) == [Span(10, 10.3)] * is_token


def test_a_speaker_who_goes_on_with_oh_does_not_react():
    assert not tokens(talk(), " done.| Oh,| and| another")


def test_a_scream_that_is_written_as_a_word_is_no_token():
    assert not tokens(evidence_of([event(10, 11, "reactive_token", 0.03)]), " Go.| AHHH")


def test_an_earlier_detector_takes_no_token_from_words_alone():
    assert not tokens(talk(0.03, new_voice=True), " it.| Wow.", rule=replace(SPOKEN, spoken=0))


def test_an_interjection_takes_the_times_of_its_sound():
    evidence = evidence_of([event(10, 11, "speech"), event(10, 11, "reactive_token", 0.2)])
    assert tokens(evidence, " it.| Oh.") == [Span(10, 11)]


@pytest.mark.parametrize(("longest", "found"), [(2, []), (5, [Span(20, 24)])])
def test_a_crowds_long_ooh_is_a_token(longest, found):
    evidence = evidence_of([event(20, 24, "reactive_token")])
    assert tokens(evidence, " it.", rule=replace(SPOKEN, longest=longest)) == found


def test_only_where_a_token_can_be_is_plain_talk_transcribed():
    rules = rules_with(SPOKEN)
    assert token_candidates(talk(), rules, spoken=True) == []
    assert token_candidates(talk(0.03), rules, spoken=True) == [Span(9.6, 10.7)]
    assert token_candidates(talk(new_voice=True), rules, spoken=True) == [Span(9.6, 11.5)]
