import pytest
import webvtt

from detection.annotations import parse_annotations
from detection.core.events import Event, Span, Word
from detection.exports.catalogue import EXPORTS
from detection.exports.episode import Episode


def words(start, text, step=0.25):
    return [
        Word(Span(start + index * step, start + (index + 1) * step), f" {word}")
        for index, word in enumerate(text.split(" "))
    ]


EPISODE = Episode(
    "A show",
    4000,
    events=[
        Event(Span(1, 2), "speech", speaker="A>B"),
        Event(Span(2, 3), "speech", speaker="Guest"),
        Event(Span(3, 3600), "silence"),
        Event(Span(3600, 3602.5), "laughter"),
    ],
    words=words(1, "<i>so</i> --> &\n\nthen what Yes. Fine"),
)


def test_webvtt():
    assert EXPORTS["vtt"].write(EPISODE).split("\n\n") == [
        "WEBVTT",
        "00:00:01.000 --> 00:00:02.000\n<v A&gt;B>&lt;i&gt;so&lt;/i&gt; --&gt; &amp; then what",
        "00:00:02.000 --> 00:00:02.250\n<v Guest>Yes.",
        "00:00:02.250 --> 00:00:02.500\n<v Guest>Fine",
        "01:00:00.000 --> 01:00:02.500\n[laughter]\n",
    ]


def test_srt():
    assert EXPORTS["srt"].write(EPISODE).split("\n\n") == [
        "1\n00:00:01,000 --> 00:00:02,000\nA›B: ‹i›so‹/i› --› & then what",
        "2\n00:00:02,000 --> 00:00:02,250\nGuest: Yes.",
        "3\n00:00:02,250 --> 00:00:02,500\nFine",
        "4\n01:00:00,000 --> 01:00:02,500\n[laughter]\n",
    ]


@pytest.mark.parametrize("key", ["vtt", "srt"])
def test_sound_cues_read_back(key):
    last = parse_annotations(EXPORTS[key].write(EPISODE).encode()).rows[-1]
    assert (last.span, last.label) == (Span(3600, 3602.5), "laughter")


def test_long_talk_becomes_short_cues_and_loses_no_word():
    text = " ".join(f"word{number}" for number in range(200))
    written = EXPORTS["vtt"].write(Episode("a", 60, words=words(0, text)))
    captions = webvtt.from_string(written, strict=True).captions
    assert " ".join(caption.text.replace("\n", " ") for caption in captions) == text
    assert all(len(each.lines) <= 2 and max(map(len, each.lines)) <= 42 for each in captions)
