from itertools import pairwise

import pytest
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st

from detection.annotations import parse_annotations
from detection.core.events import Event, Span, Word
from detection.exports.catalogue import EXPORTS
from detection.exports.episode import EpisodeContent


def words(start, text, step=0.25):
    return [
        Word(Span(start + index * step, start + (index + 1) * step), f" {word}")
        for index, word in enumerate(text.split(" "))
    ]


EPISODE = EpisodeContent(
    "A show",
    4000,
    events=[
        Event(Span(1, 2), "speech", speaker="A>B"),
        Event(Span(2, 3), "speech", speaker="Guest"),
        Event(Span(3, 3600), "silence"),
        Event(Span(3600, 3602.5), "laughter"),
    ],
    words=words(1, "<i>so</i> --> &\n\nthen what? Yes. Fine"),
)


def test_webvtt():
    assert EXPORTS["vtt"].write(EPISODE).split("\n\n") == [
        "WEBVTT",
        "00:00:01.000 --> 00:00:02.000\n<v A&gt;B>&lt;i&gt;so&lt;/i&gt; --&gt; &amp; then what?",
        "00:00:02.000 --> 00:00:02.250\n<v Guest>Yes.",
        "00:00:02.250 --> 00:00:02.500\n<v Guest>Fine",
        "01:00:00.000 --> 01:00:02.500\n[laughter]\n",
    ]


def test_srt():
    assert EXPORTS["srt"].write(EPISODE).split("\n\n") == [
        "1\n00:00:01,000 --> 00:00:02,000\nA›B: ‹i›so‹/i› --› & then what?",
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
    written = EXPORTS["vtt"].write(EpisodeContent("a", 60, words=words(0, text)))
    captions = webvtt.from_string(written, strict=True).captions
    assert " ".join(caption.text.replace("\n", " ") for caption in captions) == text
    assert all(len(each.lines) <= 2 and max(map(len, each.lines)) <= 42 for each in captions)


def cues(key, episode):
    written = EXPORTS[key].write(episode).removeprefix("WEBVTT").strip()
    blocks = [block.split("\n")[key == "srt" :] for block in written.split("\n\n") if block]
    return [(*times.split(" --> "), lines) for times, *lines in blocks]


def test_a_bed_is_shown_only_in_the_longer_pauses_of_the_talk():
    events = [Event(Span(0, 20), "music"), Event(Span(12, 14), "applause")]
    said = [*words(3, "One two.", 1), *words(5.5, "Three.", 1)]
    assert [
        (a[6:], b[6:], x) for a, b, x in cues("vtt", EpisodeContent("a", 20, events, words=said))
    ] == [
        ("00.000", "03.000", ["[music]"]),
        ("03.000", "05.000", ["One two."]),
        ("05.500", "06.500", ["Three."]),
        ("06.500", "12.000", ["[music]"]),
        ("12.000", "14.000", ["[applause]", "[music]"]),
        ("14.000", "20.000", ["[music]"]),
    ]


def test_srt_names_nobody_else_by_accident():
    said = words(0, "Hello. Note: this. Who?", 1)
    episode = EpisodeContent("a", 9, [Event(Span(0, 3), "speech", speaker="Dr: Ann")], words=said)
    assert [lines for *_, lines in cues("srt", episode)] == [
        ["Dr꞉ Ann: Hello."],
        ["Dr꞉ Ann: Note: this."],
        ["Unknown: Who?"],
    ]


SPANS = st.builds(
    lambda start, length: Span(start, start + length), st.floats(0, 30), st.floats(0, 6)
)
TEXTS = st.sampled_from([" a", " well.", " extraordinarily", "日本語の文", " " + "x" * 40])
LABELS = st.sampled_from(["speech", "music", "laughter", "wind"])
SPEAKERS = st.sampled_from(["", "Ann", "Professor Bartholomew Featherstonehaugh"])


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.builds(Word, SPANS, TEXTS), max_size=30),
    st.lists(st.builds(Event, SPANS, LABELS, speaker=SPEAKERS), max_size=10),
)
def test_cues_never_overlap_and_lines_are_short(said, events):
    for key, longest in ("srt", 32), ("vtt", 42):
        found = cues(key, EpisodeContent("a", 40, events, words=said))
        assert all(start < end for start, end, _ in found)
        assert all(one[1] <= other[0] for one, other in pairwise(found))
        lines = [line.rpartition(">")[2] for *_, lines in found for line in lines]
        assert all(len(line) <= longest for line in lines)
        assert "".join(lines).count("語") == sum("語" in word.text for word in said)


def test_the_text_has_a_paragraph_for_each_turn():
    assert EXPORTS["txt"].write(EPISODE) == (
        "[0:01] A>B: <i>so</i> --> & then what?\n\n[0:02] Guest: Yes. Fine\n"
    )


@pytest.mark.parametrize("change", [2.4, 3, 3.8])
def test_a_word_just_outside_its_turn_goes_with_its_sentence(change):
    texts = [" I", " went", " home.", " What", " did", " you", " study?"]
    words = [Word(Span(at, at + 1), text) for at, text in enumerate(texts)]
    turns = [Event(Span(0, change), "speech", 1, "A"), Event(Span(change, 7), "speech", 1, "B")]
    written = EXPORTS["txt"].write(EpisodeContent("Talk", 7, turns, words=words))
    assert written == "[0:00] A: I went home.\n\n[0:03] B: What did you study?\n"
