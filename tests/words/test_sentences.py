import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import Span, Word
from detection.core.transcript import Transcript
from detection.interpret.talk import Talk
from detection.pipeline import Decisions, interpret
from detection.speech.corrections import correct, replace_word, respelled
from detection.speech.sentences import sentences, text_of
from tests.support.evidence import event, evidence_of
from tests.support.talk import said


def spoken(text):
    """Words between bars, a third of a second each; an empty one is a pause of as much."""
    parts = enumerate(text.split("|"))
    return [Word(Span(at / 3, (at + 1) / 3), part) for at, part in parts if part]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (' Ask| Dr.| J.| Lee.| "Why?"| So.', ["Ask Dr. J. Lee.", '"Why?"', "So."]),
        ("そう|です。|へえ", ["そうです。", "へえ"]),
        (" Quoi ?| Oui !", ["Quoi ?", "Oui !"]),
        (" I| met| this||||| surgeon.", ["I met this surgeon."]),
        (" A| dream.||| that| pears| etc.| grow.", ["A dream, that pears etc. grow."]),
        (" The| U.S.| won.| Good.", ["The U.S. won.", "Good."]),
        (" we| left| early|||| nobody| saw| us", ["We left early.", "Nobody saw us."]),
        (" we| went| to| the|||| old| town| hall", ["We went to the old town hall."]),
        ("これ|は|本|です||||それ|は|何", ["これは本です。", "それは何。"]),
        (" We| went| to|| The| inn| and|| I| ate.", ["We went to the inn and I ate."]),
        (" A| ship| is| a|| Ship| to|| Ann| too.", ["A ship is a ship to Ann too."]),
        (" We| went| to|| The| Hague.", ["We went to The Hague."]),
        ("", []),
    ],
)
def test_sentences(words, expected):
    assert [sentence.text for sentence in sentences(spoken(words))] == expected


def test_run_on_text_is_cut_where_the_speaker_changes():
    lines = [said(0, 3, "i had no idea"), said(3, 6, "you did not show it", "S2")]
    found = sentences([*lines[0][1], *lines[1][1]], [turn for turn, _ in lines])
    assert [(x.speaker, x.text) for x in found] == [
        ("S1", "I had no idea."),
        ("S2", "You did not show it."),
    ]


@pytest.mark.parametrize(
    ("text", "change", "expected"),
    [
        (" Press| three| to| hear,|| kids| are| out| there.", 5, ["Press", "Kids"]),
        (" Press| three| to| hear,|| kids| are| out| there.", 6, ["Press", "Kids"]),
        (" Press| three| to| hear,|| kids| are| out| there.", 3, ["Press", "Kids"]),
        (" Press| three| to| hear.| Kids| are| out| there.", 3, ["Press", "Kids"]),
        (" Press| three| to| hear.| Kids| are| out| there.", 5, ["Press", "Kids"]),
        (" Press| three| to| hear|||| Okay.", 6, ["Press", "Okay."]),
    ],
)
def test_a_sentence_ends_with_its_turn_whose_edge_may_be_a_word_off(text, change, expected):
    turns = [
        event(0, change / 3, "speech", speaker="A"),
        event(change / 3, 9, "speech", speaker="B"),
    ]
    found = sentences(spoken(text), turns)
    assert [x.text.split()[0] for x in found] == expected
    assert [x.speaker for x in found] == ["A", "B"]


def test_a_long_pause_ends_a_sentence_even_if_it_is_filled_with_laughter():
    words = [*said(0, 3, "Press three to record a")[1], *said(8, 11, "Kids are talking.")[1]]
    assert len(sentences(words, [event(3, 8, "laughter")])) == 2


def test_words_over_music_alone_are_shown_but_are_not_talk():
    turn, words = said(0, 60, "One two three. La la la. " + "Sing it again. " * 18)
    events = [event(0, 3, "speech"), event(3, 60, "music")]
    talk = Talk(events, evidence_of(events), Transcript(tuple(words), (turn.span,)))
    assert talk.words == words
    assert talk.text(turn.span) == "One two three."
    sung = Transcript(tuple(words[3:]), (turn.span,))
    findings = interpret(evidence_of(events[1:]), None, sung, Decisions(events[1:]))
    assert findings.hot_spots == findings.passages == []
    assert not any("Sing" in chapter.title for chapter in findings.chapters)


@given(st.lists(st.sampled_from([" so", " The", " end.", ",", " it,", "", "", "語"]), max_size=200))
def test_sentences_keep_every_word_and_its_time(texts):
    words = spoken("|".join(texts))
    found = [word for sentence in sentences(words) for word in sentence.words]
    assert [word.span for word in found] == [word.span for word in words]
    assert [x.text.lower().strip(".,。") for x in found] == [
        x.text.lower().strip(".,") for x in words
    ]


def times(words):
    return [(word.text, round(word.span.start, 1), round(word.span.end, 1)) for word in words]


def test_a_correction_keeps_the_times_of_the_words_that_stay():
    _, words = said(0, 5, "At the Metcallon last um")
    assert times(correct(words, " at the  Met Gala,\nlast night")) == [
        (" at", 0, 1),
        (" the", 1, 2),
        (" Met", 2, 2.4),
        (" Gala,", 2.4, 3),
        (" last", 3, 4),
        (" night", 4, 5),
    ]
    assert correct(words, " ") == []


@given(st.text("ab .?語ี", min_size=1), st.text("abc .?語ี\n"))
def test_any_correction_reads_as_typed_and_stays_in_order(before, typed):
    _, words = said(10, 20, f"x {before}")
    after = correct(words, typed)
    assert text_of(after) == " ".join(typed.split())
    edges = [10, *(time for word in after for time in (word.span.start, word.span.end)), 20]
    assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (" Leesa,| leesa's| Leesanne", "leesa", "Lisa", [" Lisa,", " Lisa's"]),
        (" Teh| teh.", "teh", "the", [" The", " the."]),
        (" the| Mad| Gallant.", "mad gallant", "Met Gala", [" Met Gala."]),
        (" Don| don't", "don", "Dawn", [" Dawn"]),
        (" nasa| NASA", "nasa", "NASA", [" NASA"]),
        ("パ|ビ|コンは", "パビコン", "ファビコン", ["ファビコンは"]),
        (" a.b| axb", "a.b", r"\1", [r" \1"]),
    ],
)
def test_a_word_is_replaced_throughout(text, old, new, expected):
    changes = replace_word(spoken(text), old, new)
    assert ["".join(word.text for word in after) for _, after in changes] == expected
    for before, after in changes:
        assert all(before[0].span.start <= x.span.start < before[-1].span.end for x in after)


@pytest.mark.parametrize(
    ("text", "old", "expected"),
    [
        ("Go. You know, it is, you know, big, you know. So", "you know", "Go. It is big. So"),
        ("Right, right, so it is, right? Right. Well, right, no.", "right", "So it is. Well, no."),
        ("Did it go right? Yes.", "right", "Did it go? Yes."),
        ("Right.", "right", ""),
    ],
)
def test_a_removed_phrase_leaves_its_capital_and_its_stop(text, old, expected):
    _, words = said(0, 20, text)
    for before, after in replace_word(words, old, ""):
        words[words.index(before[0]) : words.index(before[-1]) + 1] = after
    assert text_of(words) == expected


@pytest.mark.parametrize("text", ["It was {} late.", "{} It was late.", "It was late. {}"])
def test_typed_words_get_time_to_be_read(text):
    _, words = said(10, 14, "It was late.")
    after = correct(words, text.format("more " * 17), Span(2, 22))
    assert min(word.span.duration for word in after) > 0.1
    if not text.startswith("It was {"):
        assert set(words) < set(after)


NAMES = ["Lisa Müller", "Kathryn", "Artemis", "Justin", "Mark", "Tom", "Paula", "Jordan", "SpaceX"]
NAMES += ["Andy", "Anita"]


@pytest.mark.parametrize(
    ("heard", "expected"),
    [
        ("Ask Leesa Muller, or Catherine.", "Ask Lisa Müller, or Kathryn."),
        ("Artimus is Jordon's, said Marc.", "Artemis is Jordan's, said Mark."),
        ("On art a miss, with a Space X ship.", "On Artemis, with a SpaceX ship."),
        ("He said, And I use Vanta.", None),
        ("This just in: mark my words, at least.", None),
        ("Tim and Paul met a Jordanian in space. X is an artist.", None),
    ],
)
def test_listed_names_are_respelled_and_other_words_stay(heard, expected):
    _, words = said(0, 10, heard)
    after = respelled(words, NAMES)
    assert text_of(after) == (expected or heard)
    assert (after[0].span, after[-1].span) == (words[0].span, words[-1].span)
    assert respelled(after, NAMES) == after
