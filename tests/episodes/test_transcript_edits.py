import pytest

from aedweb.analyses.actions import change_details
from aedweb.analyses.rebuild import changing, rebuild_all
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import add_piece
from detection.core.events import Span
from detection.core.transcript import Transcript
from tests.support.episodes import (
    CONVERSATION,
    WORDS,
    Editor,
    analyse_again,
    make_conversation,
    said,
)
from tests.support.factories import run_jobs
from tests.support.web import settings_of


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


def test_wordless_speech_is_a_gap_until_it_is_typed_into(logged_in):
    editor = Editor(logged_in, make_conversation(words=[*WORDS[:14], *WORDS[-5:]]))
    assert editor.result["gaps"] == [[26, 40]]
    editor.change("fill-gap", start=26, text="and " + "more " * 16)
    assert editor.result["gaps"] == []
    assert editor.result["sentences"][3][:4] == [26, 40, "And" + " more" * 16 + ".", "Speaker 1"]
    assert editor.attempt("fill-gap", start=26, text="Again").status_code == 400
    editor.change("undo-words")
    assert editor.result["gaps"] == [[26, 40]]


def test_words_added_to_a_sentence_spread_over_the_wordless_speech_after_it(logged_in):
    editor = Editor(logged_in, make_conversation(words=[*WORDS[:18], *WORDS[-5:]]))
    text = "We raised some money" + " more" * 17 + "."
    editor.change("correct-sentence", sentence=sentence(editor, "money"), text=text)
    assert editor.result["sentences"][3][:3] == [26, 40, text]


def test_one_sentence_goes_to_another_speaker_and_back(logged_in):
    words = [*WORDS[:5], *said(12.2, 19, "I bought a boat."), *said(19.2, 20, "Yes.")]
    editor = Editor(logged_in, make_conversation(words=words))
    before = editor.result
    editor.change("reassign-talk", start=12.2, end=19, label="speech", speaker="Speaker 3")
    assert [row[3][-1] for row in editor.result["sentences"]] == ["1", "3", "2"]
    assert editor.speakers["Speaker 2"] == 0.8
    editor.change("undo")
    assert editor.result["sentences"] == before["sentences"]


def test_a_shows_names_correct_its_episodes_under_peoples_own_corrections(editor):
    show = Show.objects.create(name="Boats")
    Recording.objects.update(show=show)
    heard = [*said(12, 16, "I met Leesa."), *said(16, 20, "Jon sank it.")]
    with changing(editor.recording):
        editor.recording.transcript_pieces.update(outdated=True)
        add_piece(editor.recording, Transcript(tuple(heard), (Span(12, 20),)))
    editor.reload().change("replace-word", old="Jon", new="Joan")
    names = settings_of(editor.client, show) | {"names": "Lisa, John"}
    editor.client.post(f"/shows/{show.pk}/settings/", names)
    rebuild_all(Recording.objects.all())
    assert texts(editor)[1:3] == ["I met Lisa.", "Joan sank it."]


def test_an_episode_that_moves_to_a_show_gets_its_spellings(logged_in):
    editor = Editor(logged_in, make_conversation(words=said(12, 20, "We met Krista McAuliff.")))
    Show.objects.create(name="Space", names="Christa McAuliffe")
    change_details(editor.recording, {"show": "Space"})
    run_jobs()
    assert editor.reload().result["sentences"][0][2] == "We met Christa McAuliffe."
