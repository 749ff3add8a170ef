"""All talk is transcribed by default, after everything else."""

import pytest
from django.urls import reverse

from aedweb.analyses import actions, transcription
from aedweb.analyses.transcription import request_transcript, request_words
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import cancel, retry, run_next
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import load_transcript, transcribed
from detection.core.errors import ModelError
from detection.core.events import Span, Word
from detection.core.transcript import Transcript, TranscriptOptions
from tests.support.audio import tones, write_wav
from tests.support.factories import TALK_SHOW, make_analysis, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)

TALK = [event for event in TALK_SHOW if event.label == "speech"]


def test_it_follows_the_hot_spots_words_and_lets_an_upload_go_first(tmp_path):
    request_words(recording := make_analysis().recording)
    assert list(recording.transcript_job.after.all()) == [recording.words_job]
    cancel(recording.words_job)
    upload, _ = actions.submit(write_wav(tmp_path / "tune.wav", tones(3)))
    run_next("tests")
    assert upload.analyses.current().exists()
    assert Job.objects.get(pk=recording.transcript_job_id).state == State.QUEUED


def test_a_show_can_turn_it_off_also_while_it_waits():
    show = Show.objects.create(name="News")
    request_words(waiting := make_analysis(TALK, show=show).recording)
    Show.objects.update(transcribes=Show.HOT_SPOTS)
    request_words(later := Recording.objects.get(pk=make_analysis(TALK, show=show).recording_id))
    run_jobs()
    assert (transcribed(waiting), later.transcript_job) == ([], None)


def test_someone_who_asks_for_it_does_not_wait_at_the_lowest_priority():
    request_words(recording := make_analysis(TALK).recording)
    assert recording.transcript_job.lane == Lane.BACKGROUND
    request_transcript(recording)
    assert Job.objects.get(state=State.QUEUED).lane == Lane.LONG


def test_it_goes_on_from_the_last_stored_batch_with_the_shows_settings(monkeypatch, logged_in):
    asked = []

    def add_words(transcript, evidence, path, spans, runtime, options, progress):
        asked.append((*spans, options))
        if len(asked) == 2:
            raise ModelError("The model is gone.")
        word = Word(Span(spans[0].start + 6, spans[0].start + 7), " Hello.")
        return Transcript((word,), tuple(spans), "en", ("second/choice",), ("The first is gone.",))

    monkeypatch.setattr("detection.speech.words.add_words", add_words)
    monkeypatch.setattr(transcription, "BATCH_SECONDS", 30)
    show = Show.objects.create(name="News", language_hint="de", quality="best")
    job = request_transcript(recording := make_analysis(TALK, show=show).recording)
    run_jobs()
    assert transcribed(recording) == [Span(0, 30)]
    retry(job)
    run_jobs()
    options = TranscriptOptions(hint="de", quality="best")
    assert asked == [(Span(x, x + 30), options) for x in (0, 30, 30)]
    assert load_transcript(recording).models == ("second/choice",)
    page = logged_in.get(reverse("episodes:episode", args=[recording.pk])).text
    assert "Words from second/choice<" in page and page.count("The first is gone.") == 1


def test_cancelling_stops_both_jobs_until_they_are_tried_again(logged_in):
    request_words(recording := make_analysis().recording)
    for action, state in (("cancel_words", State.CANCELLED), ("retry", State.QUEUED)):
        for _ in range(2):
            logged_in.post(reverse(f"library:{action}", args=[recording.pk]))
        assert [job.state for job in Job.objects.filter(name="transcribe")] == [state] * 2


def test_the_library_offers_it_for_the_recordings_that_it_has(logged_in):
    url, off = reverse("library:untranscribed"), Show(name="Off", transcribes=Show.HOT_SPOTS)
    off.save()
    wanted, _ = make_analysis().recording, make_analysis(show=off)
    assert "1 recording" in logged_in.get(url).text
    logged_in.post(url)
    logged_in.post(url)
    run_next("tests")
    (job,) = Job.objects.filter(state=State.QUEUED)
    assert (job.arguments["recording_id"], job.lane) == (wanted.pk, Lane.BACKGROUND)
    assert "recording" not in logged_in.get(url).text


def test_transcribing_again_replaces_the_job_for_the_hot_spots_words():
    request_words(recording := make_analysis().recording)
    again = request_transcript(recording, again=True)
    assert list(Job.objects.filter(state=State.QUEUED)) == [again]
