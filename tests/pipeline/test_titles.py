from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detection.core.events import PASSAGE, Clip, HotSpot, Span, Word
from detection.core.transcript import Transcript
from detection.interpret.talk import Talk
from detection.interpret.titles import chapter_titles, clip_title, summary
from detection.pipeline import Decisions, Findings
from tests.pipeline.test_passages import understood
from tests.support.evidence import event, evidence_of
from tests.support.talk import in_turn, talk_of

ANSWER = [
    ("S2", "Well, it depends on a lot of things."),
    ("S2", "They need a dry hive, and the winter is hard on them."),
    ("S2", "That is how it goes."),
]


def spoken(*texts, language="en"):
    """Each text is a turn of five seconds."""
    spans = [Span(5 * at, 5 * at + 4.6) for at in range(len(texts))]
    events = [event(x.start, x.end, "speech", speaker=f"S{at % 2}") for at, x in enumerate(spans)]
    words = tuple(Word(span, f" {text}") for span, text in zip(spans, texts, strict=True))
    evidence = evidence_of(events, duration=5 * len(texts) + 1)
    return Talk(events, evidence, Transcript(words, tuple(spans), language))


def title_of(talk):
    return clip_title(talk, HotSpot(Span(0, talk.evidence.duration), (), 0.5))


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("So, um, why do do honey bees swarm?", "Why do honey bees swarm?"),
        ("So maybe can you tell us how to keep honey bees?", "How to keep honey bees"),
        ("Okay, and what's a queen excluder?", "What's a queen excluder?"),
    ],
)
def test_a_chapter_takes_its_question_without_the_run_up(question, title):
    talk = talk_of(*in_turn(("S1", question), *ANSWER), duration=20)
    assert chapter_titles(talk, [Span(0, 20)]) == [title]


@pytest.mark.parametrize(
    ("language", "text", "title"),
    [
        (
            "en",
            "And, you know, I think bees are, uh, better than wasps.",
            "Bees are better than wasps",
        ),
        ("en", "I don't think that bees sleep.", "I don't think that bees sleep"),
        (
            "fr",
            "Alors, euh, pourquoi les abeilles dansent-elles ?",
            "Pourquoi les abeilles dansent-elles\xa0?",
        ),
        ("es", "Bueno, ¿cómo se hace la miel?", "¿Cómo se hace la miel?"),
        ("de", "Also, ähm, warum tanzen die Bienen?", "Warum tanzen die Bienen?"),
        (
            "ja",
            "えーと、それでは、日本の養蜂について、これから少しずつ皆さんと一緒にゆっくり考えていきたいと思っております。",
            "日本の養蜂",
        ),
        ("fi", "Mehiläiset tekevät hunajaa.", "Mehiläiset tekevät hunajaa"),
    ],
)
def test_a_title_is_a_whole_phrase_without_fillers(language, text, title):
    assert title_of(spoken(text, language=language)) == title


def test_a_hot_spot_is_named_by_what_earned_its_laugh():
    filler = [("S1", "And so it went on.")] * 4
    lines = in_turn(
        ("S1", "Parking permits are expensive."), *filler, ("S1", "My goat ate a tuba.")
    )
    talk, spot = talk_of(*lines, duration=35), HotSpot(Span(0, 33), (), 0.5)
    assert clip_title(talk, spot) == "Parking permits are expensive"
    laughed = replace(spot, reactions=(event(30, 33, "laughter"),))
    assert clip_title(talk, laughed) == "My goat ate a tuba"


def test_no_two_chapters_share_a_title():
    talk = spoken(*["Why do honey bees swarm?"] * 4)
    titles = chapter_titles(talk, [Span(at, at + 5) for at in range(0, 20, 5)])
    assert titles[0] == "Why do honey bees swarm?"
    assert len(set(titles)) == 4


def test_without_words_chapters_are_numbered_and_clips_have_no_title():
    events = [event(0, 40, "music"), event(40, 80, "speech"), event(80, 120, "music")]
    talk = talk_of(events=events, duration=120)
    assert chapter_titles(talk, [x.span for x in events]) == ["Music", "Part 2", "Music, part 3"]
    assert title_of(talk) == summary(talk) == ""


def test_the_summary_is_the_introduction_without_greeting_or_advertisement():
    guest, who = "Today my guest is Ada Marsh.", "Ada is the head beekeeper at Kew Gardens."
    about = "In our conversation, we cover " + "why bees swarm in May, " * 6
    lines = [
        "Hello and welcome to the best show about honey bees.",
        guest,
        who,
        about + "how honey is made, " * 4 + "and much more.",
        "This episode is brought to you by Hivebox.",
        "Today, Hivebox is the leading maker of hives for honey bees in the city.",
    ]
    said = summary(understood([*(("S1", x) for x in lines), *ANSWER]))
    assert said == f"{guest} {who} {about[:-2]}."


def test_without_an_introduction_the_summary_draws_on_the_whole_talk():
    claims = [f"Honey bees are busiest in the {x}." for x in ("spring", "morning", "orchard")]
    texts = [x for claim in claims for x in ("Is that so?", claim, "A hive, the home of the bee.")]
    assert summary(spoken(*texts)) == " ".join(claims)


def test_clips_that_say_the_same_do_not_share_a_title():
    claim = "Parking permits are expensive."
    talk = spoken(claim, "We bought a bicycle.", claim, "We bought a tram ticket.")
    assert len({clip_title(talk, HotSpot(Span(x, x + 10), (), 0.5)) for x in (0, 10)}) == 2


def test_a_passage_leaves_a_hot_spot_its_title():
    lines = [("S1", "Parking permits are expensive."), *[("S1", "We bought a bicycle for it.")] * 9]
    talk = talk_of(*in_turn(*lines), duration=51)
    passage = Clip((Span(0, 50),), kind=PASSAGE)
    (alone,) = Findings((), talk, Decisions(clips=[passage])).clips
    hot_spot, beside = Findings((), talk, Decisions(clips=[Clip((Span(0, 5),)), passage])).clips
    assert alone.title == hot_spot.title == "Parking permits are expensive"
    assert beside.title not in ("", hot_spot.title)


@settings(max_examples=40)
@given(
    st.lists(st.text("ab I,.?-'…の蜂 ", min_size=1, max_size=90), min_size=1, max_size=4),
    st.sampled_from(["en", "ja", ""]),
)
def test_any_words_give_short_titles(texts, language):
    talk = spoken(*texts, language=language)
    (chapter,) = chapter_titles(talk, [Span(0, talk.evidence.duration)])
    assert 0 < len(chapter) <= 66
    assert "…" not in title_of(talk) + chapter + summary(talk)
