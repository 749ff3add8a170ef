import pytest

from detection.core.errors import AnnotationError
from detection.core.events import Event, Span, Word
from detection.exports.episode import EpisodeContent
from detection.exports.formats import EXPORTS
from tests.annotations.annotation_samples import heard


def srt(*texts):
    cues = (
        f"{n + 1}\n00:00:{3 * n:02},000 --> 00:00:{3 * n + 2:02},000\n{text}\n"
        for n, text in enumerate(texts)
    )
    return "\n".join(cues)


def vtt(*cues):
    return "WEBVTT\n\n" + "\n\n".join(f"{start} --> {end}\n{text}" for start, end, text in cues)


@pytest.mark.parametrize(
    ("texts", "speakers"),
    [
        (["[SPEAKER_00]: Hello.", "[SPEAKER_01]: Hi."], ["SPEAKER_00", "SPEAKER_01"]),
        (["[SPEAKER_00] Hello.", "[Ida]: Hi."], ["SPEAKER_00", "Ida"]),
        (
            ["(speaker 0) Hello.", "(speaker 1) Hi.", "(speaker ?) Hm."],
            ["speaker 0", "speaker 1", ""],
        ),
        (["Hello. [SPEAKER_TURN]", "Hi."], ["", ""]),
        (["Ida Berg: Hello.", "omar's phone 2: Hi."], ["Ida Berg", "omar's phone 2"]),
        (
            ["Ida: Hello.", "Again.", "Dr. van Dijk:\nHi.", "Yes."],
            ["Ida", "Ida", *["Dr. van Dijk"] * 2],
        ),
        (["田中: こんばんは。", "はい。", "Ольга: Да."], ["田中", "田中", "Ольга"]),
        (["<v Ida>Hello.", "Again.", "<v.loud Omar>Hi.</v>"], ["Ida", "Ida", "Omar"]),
        (["Ida: Hello.", "Listen: it works.", "There is one thing: time."], ["Ida"] * 3),
        (["Listen: it works.", "It does.", "Bring these: a pen."], [""] * 3),
        (["It starts at 10:30.", "See https://example.org"], [""] * 2),
        ([">> HOST: Hello.", "Again.", ">> Hi."], ["HOST", "HOST", ""]),
        (["Hello.", "Ida: Hi.", "Omar: Hi."], ["", "Ida", "Omar"]),
    ],
)
def test_a_name_holds_until_the_next(texts, speakers):
    expected = [(3 * n, 3 * n + 2, "speech", *filter(None, [x])) for n, x in enumerate(speakers)]
    assert heard(srt(*texts)) == expected


def test_a_name_outlasts_a_sound_and_a_cue_can_hold_two_voices():
    assert heard(srt("Ida: Hello.", "[laughter]\n[music]", "Again.\n- OMAR: Hi.")) == [
        (0, 2, "speech", "Ida"),
        (3, 5, "laughter"),
        (3, 5, "music"),
        (6, 8, "speech", "Ida"),
        (6, 8, "speech", "OMAR"),
    ]


def test_a_blank_line_does_not_end_a_cue():
    assert heard(srt("\nHello.\n\n[applause]", "1984")) == [
        (0, 2, "applause"),
        (0, 2, "speech"),
        (3, 5, "speech"),
    ]


ROLLING = [
    ("00:01.000", "00:03.000", " \n[Applause]"),
    ("00:03.000", "00:03.010", "[Applause]\n "),
    ("00:03.010", "00:06.000", "[Applause]\ngood<00:04.000><c> evening</c>"),
    ("00:06.000", "00:06.010", "good evening\n "),
    ("00:06.010", "00:09.000", "good evening\n[Music]"),
    ("00:09.000", "00:09.010", "[Music]\n "),
    ("00:09.010", "00:12.000", "[Music]\nand<00:10.000><c> now</c>"),
]


def test_rolling_captions_count_once():
    events = [(1, 3, "applause"), (3, 6, "speech"), (6, 9, "music"), (9, 12, "speech")]
    assert heard(vtt(*ROLLING)) == events
    plain = [(start.replace(".010", ".000"), end, text) for start, end, text in ROLLING[::2]]
    assert heard(vtt(*plain)) == events


def test_a_sound_that_goes_on_under_words_is_not_rolling():
    cues = [("00:01.000", "00:03.000", "[music]"), ("00:03.000", "00:06.000", "[music]\nHello.")]
    assert heard(vtt(*cues)) == [(1, 6, "music"), (3, 6, "speech")]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["00:00:02", "00:00:05", "00:07", "00:09"], [2, 5, 7, 9]),
        (["0:0:2.120", "0:0:4.7", "0:0:6.80", "0:0:6.300"], [2.12, 4.007, 6.08, 6.3]),
        (["0:00:02.5", "0:00:04.25", "0:00:06.0", "0:00:07.75"], [2.5, 4.25, 6, 7.75]),
        (["00:00:02,050", "00:00:04,5", "00:00:06,000", "00:00:07:250"], [2.05, 4.5, 6, 7.25]),
    ],
)
def test_times_as_writers_shorten_them(times, seconds):
    events = heard(vtt((*times[:2], "Hello."), (*times[2:], "[laughter]")))
    assert events == [(*seconds[:2], "speech"), (*seconds[2:], "laughter")]


def test_short_milliseconds_that_could_be_either_are_refused():
    with pytest.raises(AnnotationError, match=r"Line 3: “\.5” could be 5 ms or 500 ms"):
        heard(vtt(("00:00:02.125", "00:00:04.5", "Hello.")))


def test_what_whisper_cpp_prints():
    text = "[00:00:00.000 --> 00:00:02.000]  Hello.\n[00:00:02.000 --> 00:00:04.000]  [BLANK_AUDIO]"
    assert heard(text) == [(0, 2, "speech"), (2, 4, "silence")]


@pytest.mark.parametrize("key", ["srt", "vtt"])
@pytest.mark.parametrize(
    "names",
    [("Speaker 1", "Speaker 2"), ("Ida Berg", "omar"), ("the host", "田中")],
)
def test_our_own_subtitles_read_back_with_their_speakers(key, names):
    lines = ["Good evening.", "Listen: we have news.", "Do we?", "Tell me.", "We do."]
    turns = [(3 * n, 3 * n + 2, "speech", names[n // 2 % 2]) for n in range(len(lines))]
    events = [Event(Span(start, end), label, speaker=name) for start, end, label, name in turns]
    words = [Word(event.span, f" {line}") for event, line in zip(events, lines, strict=True)]
    episode = EpisodeContent("A talk", 20, [*events, Event(Span(16, 19), "laughter")], words=words)
    assert heard(EXPORTS[key].write(episode)) == [*turns, (16, 19, "laughter")]


@pytest.mark.parametrize("name", ["So-yeon", "He Wei", "I-Chen Lin"])
def test_a_name_may_begin_like_a_sentence(name):
    lines = ["Ida: Good evening.", "How are you?", f"{name}: Fine.", "So listen: it works."]
    text = "".join(f"00:00:0{i},000 --> 00:00:0{i},900\n{x}\n\n" for i, x in enumerate(lines))
    assert [row[3] for row in heard(text)] == ["Ida", "Ida", name, name]
