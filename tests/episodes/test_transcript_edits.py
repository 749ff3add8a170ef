import pytest

from aedweb.analyses.rebuild import changing
from aedweb.recordings.transcripts import add_piece
from detection.core.events import Span
from detection.core.transcript import Transcript
from tests.support.episodes import CONVERSATION, Editor, analyse_again, said


def sentence(editor, word):
    return next(row[4] for row in editor.result["sentences"] if word in row[2])


def texts(editor):
    return [row[2] for row in editor.reload().result["sentences"]]


def export(editor, key):
    return editor.client.get(editor.url("export", key)).getvalue().decode()


def test_a_correction_keeps_word_times_and_reaches_cards_and_captions(editor):
    before = editor.recording.sentences.get(text__contains="boat").words
    editor.change("correct-sentence", sentence=sentence(editor, "boat"), text="I bought a goat.")
    after = editor.recording.sentences.get(text="I bought a goat.").words
    assert [word[:2] for word in after] == [word[:2] for word in before]
    assert "goat" in " ".join(editor.spots[0]["words"])
    assert "goat" in export(editor, "vtt")
    assert "boat" not in export(editor, "vtt")


def test_corrections_survive_another_detector_and_words_that_are_heard_again(editor):
    editor.change("correct-sentence", sentence=sentence(editor, "boat"), text="I bought a goat.")
    editor.change("replace-word", old="café", new="Ritz")
    analyse_again(editor.recording, CONVERSATION)
    heard = [*said(12.1, 15.9, "I brought a big boat."), *said(16.1, 20, "It sank by the café.")]
    with changing(editor.recording):
        editor.recording.transcript_pieces.update(outdated=True)
        add_piece(editor.recording, Transcript(tuple(heard), (Span(12, 20),)))
    assert texts(editor)[1:3] == ["I bought a goat.", "It sank by the Ritz."]


def test_a_sentence_that_is_typed_without_a_full_stop_stays_one_of_its_own(editor):
    editor.change("correct-sentence", sentence=sentence(editor, "boat"), text="I bought a goat")
    assert texts(editor)[1:3] == ["I bought a goat.", "It sank at the Café."]


def test_a_word_is_replaced_whole_and_throughout(editor):
    editor.change("replace-word", old="THE", new="our")
    assert {"Welcome back to our show.", "It sank at our Café."} < set(texts(editor))
    assert "no “boa”" in editor.attempt("replace-word", old="boa", new="x").json()["error"]


def test_an_emptied_sentence_goes_until_its_author_undoes_that(editor, colleague):
    before = texts(editor)
    editor.change("correct-sentence", sentence=sentence(editor, "boat"), text=" ")
    assert texts(editor) == [text for text in before if "boat" not in text]
    assert Editor(colleague, editor.recording).attempt("undo-words").status_code == 400
    editor.change("undo-words")
    assert texts(editor) == before


def test_a_sentence_that_a_colleague_has_corrected_is_not_overwritten(editor, colleague):
    key = sentence(editor, "boat")
    Editor(colleague, editor.recording).change("correct-sentence", sentence=key, text="Theirs.")
    assert (
        editor.reload().attempt("correct-sentence", sentence=key, text="Mine.").status_code == 400
    )


@pytest.mark.parametrize("times", [1, 2])
def test_selected_text_becomes_one_clip_of_whole_words(editor, times):
    first, last = sentence(editor, "boat"), sentence(editor, "sank")
    for _ in range(times):
        editor.change("clip-words", first=first, first_offset=4, last=last, last_offset=7)
    (clip,) = (spot for spot in editor.spots if spot["added"])
    assert (clip["start"], clip["end"]) == (13, 17.6)
    assert clip["words"][0] == "bought a boat. It sank"
