import re

import pytest

from detection.core.events import Parts, Span, Word
from detection.exports.captions import shown_words
from detection.exports.episode import EpisodeContent, Marker
from detection.exports.formats import EXPORTS
from detection.speech.sentences import text_of
from tests.support.episodes import Editor, make_conversation


def episode(text, **more):
    pieces = re.findall(r" ?(?:[\u0e00-\u9fff]|[^ \u0e00-\u9fff]+)", f" {text}")
    words = [Word(Span(n / 4, (n + 1) / 4), piece) for n, piece in enumerate(pieces)]
    return EpisodeContent("A show", 60, words=words, **more)


@pytest.mark.parametrize(
    ("language", "said", "shown"),
    [
        ("en", "Um, so we, uh, went home, uh. Uh. Uh, um, fine.", "So we went home. Fine."),
        ("", "It was um a good, er, year for the ER.", "It was a good year for the ER."),
        ("en", "Uh-huh. Uh, UM has an umbrella.", "Uh-huh. UM has an umbrella."),
        ("en", "Um, no. Wir treffen uns um acht Uhr.", "No. Wir treffen uns um acht Uhr."),
        ("de", "Ähm, er kommt äh um acht. Um Berlin.", "Er kommt um acht. Um Berlin."),
        ("de", "Gut. I think um that we should go.", "Gut. I think that we should go."),
        ("", "Um dia eu vi um gato.", "Um dia eu vi um gato."),
        ("pt", "Quantos? Um.", "Quantos? Um."),
        ("nl", "Ehm, hij is er, denk ik.", "Hij is er, denk ik."),
        ("fr", "Euh, il a euh eu peur.", "Il a eu peur."),
        ("ja", "えーと、あの人はあのー先生です。", "あの人は先生です。"),
        ("ja", "ええと、考えっていうのは。", "考えっていうのは。"),
        ("zh", "呃，我觉得很好。", "我觉得很好。"),
        ("th", "เอ่อวันนี้อากาศดี", "วันนี้อากาศดี"),
    ],
)
def test_fillers_go_and_words_stay(language, said, shown):
    assert text_of(shown_words(episode(said, language=language))) == shown


def test_the_other_words_keep_their_times():
    shown = shown_words(episode("Uh, we uh went."))
    assert shown == [Word(Span(0.25, 0.5), " We"), Word(Span(0.75, 1), " went.")]


@pytest.mark.parametrize("key", ["srt", "vtt", "txt", "audition", "show-notes"])
def test_exports_have_fillers_only_when_asked_and_titles_stay_as_typed(key):
    said = "Uh, we uh went."
    markers = [Marker(Parts([Span(0, 1)]), "The uh title", said, starred=True)]
    written = EXPORTS[key].write(episode(said, markers=markers))
    assert "We went." in written
    assert ("The uh title" in written) == (key in ("audition", "show-notes"))
    assert said in EXPORTS[key].write(episode(said, markers=markers, fillers=True))


def test_a_clip_is_told_of_fillers():
    clip = episode("So uh yes.", fillers=True).excerpt(Parts([Span(0, 1)]), "Clip")
    assert "So uh yes." in EXPORTS["srt"].write(clip)


def test_the_page_and_the_api_can_ask_for_fillers(logged_in):
    words = [Word(Span(6 + n, 7 + n), text) for n, text in enumerate([" So", " uh", " yes."])]
    recording = make_conversation(words=words)
    page = Editor(logged_in, recording).url("export", "txt")
    for url in page, f"/api/recordings/{recording.pk}/exports/txt":
        assert b"So yes." in logged_in.get(url).getvalue()
        assert b"So uh yes." in logged_in.get(url, {"fillers": "true"}).getvalue()
