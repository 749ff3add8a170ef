import json
import random
from dataclasses import replace

import pytest

from detection.core.errors import AnnotationError
from detection.core.events import SPEECH, Event, Span, Word
from detection.core.transcript import Transcript
from detection.speech.given import aligned, read_transcript, speaker_names, with_names
from detection.speech.sentences import text_of

VTT = """WEBVTT

00:01.000 --> 00:03.000
<v Ann>Good <i>morning</i> [laughs] to you.

00:03.000 --> 00:05.000
[music]

00:05.000 --> 00:07.000
<v Bo>And to you &amp; yours.
"""
ROLLING = """WEBVTT

00:00:01.000 --> 00:00:04.000

so<00:00:01.200><c> we</c><00:00:03.000><c> left</c>

00:00:04.000 --> 00:00:04.010
so we left

00:00:04.010 --> 00:00:06.000
so we left
for<00:00:05.500><c> home</c>
"""


def read(content):
    return read_transcript((content if isinstance(content, str) else json.dumps(content)).encode())


def starts(given):
    return [(word.text, word.span.start) for word in given.transcript.words]


def test_voices_are_kept_and_sounds_are_no_words():
    given = read(VTT)
    assert text_of(given.transcript.words) == "Good morning to you. And to you & yours."
    assert [(x.span, x.speaker) for x in given.turns] == [(Span(1, 3), "Ann"), (Span(5, 7), "Bo")]
    assert (given.transcript.language, given.transcript.models) == ("en", ("given",))
    voices = [Event(Span(0, 3.2), SPEECH, speaker="S2"), Event(Span(4, 8), SPEECH, speaker="S1")]
    assert speaker_names(given, voices) == {"S2": "Ann", "S1": "Bo"}
    parted = with_names(given, [Event(Span(0, 8), SPEECH, speaker="S1")])
    assert [(x.span, x.speaker) for x in parted] == [(Span(0, 5), "Ann"), (Span(5, 8), "Bo")]


def test_rolling_captions_are_said_once_at_their_words_times():
    assert starts(read(ROLLING)) == [
        (" so", 1),
        (" we", 1.2),
        (" left", 3),
        (" for", 4),
        (" home", 5.5),
    ]


def test_json_words_keep_their_times_and_untimed_ones_their_place():
    words = [
        {"word": "Es", "start": 0, "end": 1},
        {"word": "sind", "start": 3, "end": 4},
        {"word": "20"},
        {"word": "Grad.", "start": 5, "end": 6},
    ]
    given = read(
        {"segments": [{"start": 0, "end": 6, "text": " Es sind 20 Grad.", "words": words}]}
    )
    assert starts(given) == [
        (" Es", 0),
        (" sind", 3),
        (" 20", pytest.approx(3.6, abs=0.3)),
        (" Grad.", 5),
    ]
    assert given.transcript.language == "de"


def test_a_podcast_transcript_in_japanese_gets_no_spaces():
    first = {"speaker": "花子", "startTime": 0, "endTime": 1, "body": "今日は"}
    given = read({"segments": [first, {"startTime": 1, "endTime": 2, "body": "雨ですね。"}]})
    assert text_of(given.transcript.words) == "今日は雨ですね。"
    assert (given.transcript.language, [x.speaker for x in given.turns]) == ("ja", ["花子"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just some words.", "no SRT, WebVTT or JSON"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\n[music]\n", "no timed words"),
        ("WEBVTT\n\n00:03.000 --> 00:02.000\nHello\n", "Line 3: the end"),
        ({"segments": [{"text": "Hello", "start": 1}]}, "Segment 1: the end is missing"),
        ({"segments": [{"text": "Hello", "start": 1, "end": 90_000}]}, "24 hours"),
        ('{"segments": [', "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(AnnotationError, match=cause):
        read(content)


def talk(seed, count):
    draw = random.Random(seed)
    texts = ["".join(draw.choices("abcdefghij", k=5)) for _ in range(count)]
    return [f" {text}." if n % 10 == 9 else f" {text}" for n, text in enumerate(texts)]


def timed(texts):
    words = tuple(Word(Span(n / 2, n / 2 + 0.4), text) for n, text in enumerate(texts))
    return Transcript(words, (Span(0, len(texts) / 2),))


@pytest.fixture(scope="module")
def given():
    texts = talk(1, 100) + talk(2, 60) + talk(3, 200)
    rows = [
        {
            "start": n / 2,
            "end": n / 2 + 5,
            "text": "".join(texts[n : n + 10]),
            "speaker": "AB"[n >= 160],
        }
        for n in range(0, 360, 10)
    ]
    return read({"segments": rows})


@pytest.mark.parametrize("replacement", [0, 60])
def test_it_follows_advertisements_that_come_and_go(given, replacement):
    second = talk(3, 200)
    said = (
        talk(4, 30)
        + talk(1, 100)
        + talk(7, replacement)
        + second[:100]
        + talk(5, 50)
        + second[100:]
    )
    misheard = [" oops" if n % 7 == 0 and text in second else text for n, text in enumerate(said)]
    moved = aligned(given, timed(misheard))
    assert moved.transcript.words == timed(said).words
    assert [x.speaker for x in moved.turns if x.speaker] == ["A", "B", "B"]


def test_it_fills_what_was_not_heard(given):
    heard = timed(talk(4, 30) + [word.text for word in given.transcript.words])
    moved = aligned(given, replace(heard, words=heard.words[:60] + heard.words[120:-40]))
    assert text_of(moved.transcript.words) == text_of(heard.words)


def test_another_recordings_transcript_does_not_fit(given):
    assert aligned(given, timed(talk(1, 30) + talk(6, 300))) is None
    assert aligned(given, Transcript()) is None
