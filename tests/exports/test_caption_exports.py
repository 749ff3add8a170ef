import random
import re
from itertools import accumulate, pairwise

import pytest
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st

from detection.annotations import parse_annotations
from detection.core.events import Event, Span, Word
from detection.exports.episode import EpisodeContent
from detection.exports.formats import EXPORTS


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
        Event(Span(3, 4), "speech", speaker="Guest"),
        Event(Span(4, 3600), "silence"),
        Event(Span(3600, 3602.5), "laughter"),
    ],
    words=[*words(1, "<i>so</i> --> &\n\nthen what?"), *words(3.1, "Yes. Fine")],
)


def test_webvtt():
    assert EXPORTS["vtt"].write(EPISODE).split("\n\n") == [
        "WEBVTT",
        "00:00:01.000 --> 00:00:02.000\n<v A&gt;B>&lt;i&gt;so&lt;/i&gt; --&gt; &amp; then what?",
        "00:00:03.100 --> 00:00:03.800\n<v Guest>Yes. Fine",
        "01:00:00.000 --> 01:00:02.500\n[laughter]\n",
    ]


def test_srt():
    assert EXPORTS["srt"].write(EPISODE).split("\n\n") == [
        "1\n00:00:01,000 --> 00:00:02,000\nA›B: ‹i›so‹/i› --› & then what?",
        "2\n00:00:03,100 --> 00:00:03,800\nGuest: Yes. Fine",
        "3\n01:00:00,000 --> 01:00:02,500\n[laughter]\n",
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
        "[0:01] A>B: <i>so</i> --> & then what?\n\n[0:03] Guest: Yes. Fine\n"
    )


@pytest.mark.parametrize("change", [2.4, 3, 3.8])
def test_a_word_just_outside_its_turn_goes_with_its_sentence(change):
    texts = [" I", " went", " home.", " What", " did", " you", " study?"]
    words = [Word(Span(at, at + 1), text) for at, text in enumerate(texts)]
    turns = [Event(Span(0, change), "speech", 1, "A"), Event(Span(change, 7), "speech", 1, "B")]
    written = EXPORTS["txt"].write(EpisodeContent("Talk", 7, turns, words=words))
    assert written == "[0:00] A: I went home.\n\n[0:03] B: What did you study?\n"


def seconds(cue):
    start, end = (float(time[6:].replace(",", ".")) + 60 * int(time[3:5]) for time in cue[:2])
    return round(end - start, 3)


@pytest.mark.parametrize(
    ("key", "lines"),
    [
        ("srt", ["Ann: Did you stay?", "- Bo: No."]),
        ("vtt", ["<v Ann>Did you stay?</v>", "<v Bo>No.</v>"]),
    ],
)
def test_a_short_answer_joins_the_question_and_both_are_named(key, lines):
    turns = [(0, 1.5, "Ann"), (1.5, 1.8, "Bo"), (1.8, 4, "Ann")]
    events = [Event(Span(start, end), "speech", speaker=name) for start, end, name in turns]
    said = [*words(0, "Did you stay?", 0.5), *words(1.5, "No."), *words(1.8, "I see.", 1)]
    episode = EpisodeContent("a", 9, events, words=said)
    first, second = cues(key, episode)
    assert first[2] == lines
    assert "Ann" in second[2][0]
    rows = parse_annotations(EXPORTS[key].write(episode).encode()).rows
    assert {row.speaker for row in rows} == {"Ann", "Bo"}


def test_a_short_cue_that_cannot_join_takes_time_from_a_neighbour():
    full = "This sentence is long enough to fill both of its lines, truly."
    said = [*words(0, full), *words(3, "Indeed."), *words(3.25, full)]
    assert list(map(seconds, cues("srt", EpisodeContent("a", 9, words=said)))) == [2.55, 0.7, 3]


@pytest.mark.parametrize("seed", range(20))
def test_lively_talk_keeps_its_words_in_cues_that_can_be_read(seed):
    rng, time, said, events = random.Random(seed), 0.0, [], []
    for _ in range(25):
        text = " ".join(f"w{len(said) + n}" for n in range(rng.choice([1, 1, 2, 5, 16, 30])))
        said += words(time, f"{text}.", rng.uniform(0.25, 0.4))
        events.append(Event(Span(time, said[-1].span.end), "speech", speaker=rng.choice("AB")))
        time = said[-1].span.end + rng.choice([0, 0.1, 0.4, 2])
    for key in "srt", "vtt":
        found = cues(key, EpisodeContent("a", time + 1, events, words=said))
        shown = re.findall(r"w\d+", " ".join(line for *_, lines in found for line in lines))
        assert shown == [word.text.strip(" .") for word in said]
        assert all(one[1] <= other[0] for one, other in pairwise(found))
        assert all(0.7 <= seconds(cue) <= 7.5 and len(cue[2]) <= 2 for cue in found)


# The bars show where a line may end.
UNSPACED = {
    "ja": "今日は|新しい|コンピューターの|「ニュース」に|ついて、|ゆっくり|お話し|します、",
    "zh-hans": "今天|我们|讨论|经济|的|发展，|以及|它|对|社会|的|影响，",
    "zh-hant": "今天|我們|討論|經濟|的|發展，|以及|它|對|社會|的|影響，",
    "th": "วัน|นี้|เรา|จะ|พูด|ถึง|การ|พัฒนา|เทคโนโลยี|ใน|ประเทศ|ไทย|มากๆ|ครับ",
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("language", UNSPACED)
def test_scripts_without_spaces_break_between_words_however_they_were_cut(language, seed):
    parts = UNSPACED[language].split("|") * 4
    text = "".join(parts)
    cuts = sorted(random.Random(seed).sample(range(1, len(text)), len(text) // (2 + seed**2)))
    said = [Word(Span(a / 8, b / 8), text[a:b]) for a, b in pairwise([0, *cuts, len(text)])]
    for key, longest in ("srt", 32), ("vtt", 42):
        found = cues(key, EpisodeContent("a", 60, words=said))
        lines = [line for *_, lines in found for line in lines]
        assert "".join(lines) == text
        assert set(accumulate(map(len, lines))) <= set(accumulate(map(len, parts)))
        assert max(map(len, lines)) <= (longest if language == "th" else 16)
        assert all(len(lines) <= 2 for *_, lines in found)


def test_a_word_longer_than_a_line_is_not_cut_before_a_long_vowel():
    said = [Word(Span(0, 3), "ア" + "ラー" * 12 + "。")]
    assert not any(x[0] in "ー。" for x in cues("srt", EpisodeContent("a", 9, words=said))[0][2])


def test_sounds_that_share_a_cue_are_given_no_speaker():
    sounds = [Event(Span(0, 4), "music"), Event(Span(0, 4), "applause")]
    lines = EXPORTS["srt"].write(EpisodeContent("a", 4, sounds)).splitlines()
    assert sorted(lines[2:]) == ["[applause]", "[music]"]
