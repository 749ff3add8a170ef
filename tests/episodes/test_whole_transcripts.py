"""All talk is transcribed by default, after everything else."""

from itertools import pairwise

import pytest
from django.urls import reverse

from aedweb.analyses import actions, transcription
from aedweb.analyses.transcription import is_transcribed, request_transcript, request_words
from aedweb.jobs.execution import run_next
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import cancel, retry
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import load_transcript, transcribed
from detection.core.errors import ModelError
from detection.core.events import Span, Word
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


def test_it_goes_on_from_the_last_stored_piece_with_the_shows_names(monkeypatch):
    heard = []

    def add_words(transcript, evidence, path, spans, runtime, *, names, **options):
        heard.append((spans, names))
        if len(heard) == 2:
            raise ModelError("The model is gone.")
        return transcript

    monkeypatch.setattr("detection.speech.words.add_words", add_words)
    monkeypatch.setattr(transcription, "PIECE_SECONDS", 5)
    show = Show.objects.create(name="News", names="Sumi, Zoë Petridis,")
    job = request_transcript(recording := make_analysis(TALK, show=show).recording)
    run_jobs()
    assert transcribed(recording) == [TALK[0].span]
    retry(job)
    run_jobs()
    assert heard == [([TALK[x].span], ["Sumi", "Zoë Petridis"]) for x in (0, 1, 1, 2)]
    assert is_transcribed(recording)


def test_words_just_past_a_piece_are_not_heard_again(monkeypatch):
    class Transcriber:
        """Hears a word every tenth of a second."""

        def __init__(self, *arguments):
            pass

        def transcribe_talk(self, batch, language):
            counts = (len(samples) // 1600 for samples in batch)
            return [[Word(Span(x / 10, x / 10 + 0.1), " a") for x in range(n)] for n in counts]

    monkeypatch.setattr("detection.whisper.transcriber.Transcriber", Transcriber)
    analysis = make_analysis(TALK, show=Show.objects.create(name="News", language="en"))
    start, end = TALK[0].span.start, TALK[0].span.end
    pieces = iter([[Span(start, start + 2)], [Span(start + 2, end)], []])
    monkeypatch.setattr(transcription, "_missing", lambda *arguments: next(pieces))
    request_transcript(analysis.recording)
    run_jobs()
    words = load_transcript(analysis.recording).words
    assert len(words) > 25
    assert all(x.span.overlap(y.span) < 0.01 for x, y in pairwise(words))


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
