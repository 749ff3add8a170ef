"""Words belong to the recording, and change only when someone asks for them again."""

import pytest

from aedweb.analyses import actions
from aedweb.analyses.transcription import request_transcript
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State
from aedweb.jobs.queue import run_next
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import add_piece, load_transcript
from detection.core.events import Span
from detection.core.transcript import Transcript
from tests.support.episodes import CONVERSATION, WORDS, Editor, make_conversation, said
from tests.support.factories import make_analysis, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def texts(editor):
    return [sentence[2] for sentence in editor.reload().result["sentences"]]


def test_every_detector_shows_the_same_words(editor):
    before = texts(editor)
    make_analysis(CONVERSATION, recording=editor.recording)
    assert texts(editor) == before != []


def test_words_are_shown_whatever_the_detector_hears_there(logged_in):
    words = sorted([*WORDS, *said(1, 2, "Hello."), *said(21, 22, "Stop!")])
    assert {"Hello.", "Stop!"} < set(texts(Editor(logged_in, make_conversation(words=words))))


def test_another_detector_asks_for_no_more_words(editor):
    before = load_transcript(editor.recording)
    actions.reanalyse(editor.recording, Detector.objects.builtin("svm"))
    run_next("tests")
    assert not Job.objects.filter(name="transcribe").exists()
    assert load_transcript(editor.recording) == before


def test_a_move_to_another_language_and_an_edit_leave_the_words(editor):
    before = texts(editor)
    Recording.objects.update(show=Show.objects.create(name="Le matin", language="fr"))
    editor.change("hint-speakers", count=2)
    run_jobs()
    assert texts(editor) == before


def test_asking_again_replaces_the_words_in_the_language_of_the_show(logged_in):
    editor = Editor(logged_in, make_conversation(CONVERSATION[1:2], WORDS[:5], duration=12))
    Recording.objects.update(show=Show.objects.create(name="Le matin", language="fr"))
    before = texts(editor)
    editor.post(editor.url("transcribe"), again="")
    editor.change("add-event", start=1, end=2, label="jingle")
    assert texts(editor) == before
    run_jobs()
    assert not set(texts(editor)) & set(before)
    assert load_transcript(editor.recording).language == "fr"
    assert not editor.recording.transcript_pieces.filter(outdated=True).exists()


def test_a_queued_transcript_outlives_a_new_analysis():
    recording = make_analysis(events=(), duration=4).recording
    job = request_transcript(recording)
    make_analysis(events=(), recording=recording, detector=Detector.objects.builtin("bic"))
    actions.reanalyse(recording, Detector.objects.builtin(), take_over=False)
    run_jobs()
    job.refresh_from_db()
    assert job.state == State.DONE
    assert load_transcript(recording).transcribed == (Span(0, 4),)


def test_of_two_jobs_that_hear_the_same_time_the_first_keeps_it():
    recording = make_analysis().recording
    first, second = said(5, 9, "One two"), said(7, 13, "Two three four")
    add_piece(recording, Transcript(tuple(first), (Span(5, 9),)))
    add_piece(recording, Transcript(tuple(second), (Span(7, 13),)))
    assert load_transcript(recording).words == (*first, *second[1:])
