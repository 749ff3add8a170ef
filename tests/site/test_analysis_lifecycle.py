"""Analyses and their results, with real detectors but in the test's own process."""

from pathlib import Path

import pytest

from aedweb.analyses import actions
from aedweb.analyses.actions import delete_recording
from aedweb.analyses.models import Analysis
from aedweb.analyses.models.analysis import set_by_hand
from aedweb.analyses.rebuild import changing
from aedweb.analyses.status import SPEECH_OVER_MUSIC, status_of
from aedweb.analyses.transcription import request_transcript
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane, State
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from aedweb.truth.store import attach_file
from detection.core.detector import LabelRule, Rules
from detection.core.events import Span, Word
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, own_events, run_jobs, set_thresholds

pytestmark = pytest.mark.django_db(transaction=True)


def test_totals_and_strip_summarise_the_events():
    summary = make_analysis().recording.summary
    assert summary.totals == {
        "speech": 39,
        "music": 8,
        "laughter": 3,
        "applause": 4,
        SPEECH_OVER_MUSIC: 3,
    }
    assert summary.strip[-1] == {"label": "laughter", "runs": [[100, 115]]}


def test_new_rules_redraw_events_and_hot_spots_from_the_evidence():
    analysis = make_analysis()
    revision = analysis.recording.summary.revision
    set_thresholds(analysis, {"applause": 0.8})
    recording = Recording.objects.get()
    assert "applause" not in recording.summary.totals
    assert [spot.reaction_labels for spot in recording.hot_spots.all()] == ["laughter"]
    assert recording.summary.revision > revision
    assert (recording.words_job.state, recording.words_job.lane) == (State.QUEUED, Lane.WORDS)


def test_a_recording_keeps_one_result_for_each_detector(tmp_path):
    source = write_wav(tmp_path / "tune.wav", tones(6))
    recording, _ = actions.submit(source)
    run_jobs()
    neural, svm = Detector.objects.builtin("neural"), Detector.objects.builtin("svm")
    for detector in (svm, neural, svm, svm):
        actions.reanalyse(recording, detector)
    assert recording.analyses.unfinished().count() == 2
    run_jobs()

    recording.refresh_from_db()
    assert recording.duration == pytest.approx(6, abs=0.01)
    kept = recording.analyses.values_list("detector", "is_current")
    assert list(kept) == [(svm.pk, True), (neural.pk, False)]
    assert len(list(Path(recording.original.path).parent.glob("evidence*"))) == 2
    assert source.exists()
    actions.make_current(recording.analyses.get(detector=neural))
    assert status_of(recording).current.detector == neural


def test_of_two_reanalyses_the_later_is_shown_even_if_the_earlier_is_slower():
    recording = make_analysis(duration=5, events=()).recording
    slower, later = (
        actions.reanalyse(recording, Detector.objects.builtin(x)) for x in ("bic", "svm")
    )
    Job.objects.filter(pk=slower.job_id).update(bulk=True)
    run_jobs()
    finished = recording.analyses.order_by("finished_at")
    assert [(x, x.is_current) for x in finished][1:] == [(later, True), (slower, False)]


def test_an_analysis_for_comparison_leaves_the_shown_one_alone():
    shown = make_analysis(events=(), duration=4)
    actions.reanalyse(shown.recording, Detector.objects.builtin("svm"), take_over=False)
    run_jobs()
    assert shown.recording.analyses.finished().count() == 2
    assert status_of(shown.recording).current == shown


def test_reanalysis_keeps_thresholds_and_words():
    words = (Word(Span(1, 2), " Hello"),)
    earlier = make_analysis(events=(), words=words, duration=4)
    with changing(earlier.recording):
        set_by_hand(earlier.recording, earlier.detector, {"music": 0.123})
        Recording.objects.update(speaker_count=3)
    actions.reanalyse(earlier.recording)
    run_jobs()
    later = Analysis.objects.get()
    assert later.pk != earlier.pk
    assert (later.rules.thresholds["music"], later.rules.speaker_count) == (0.123, 3)
    assert load_transcript(later.recording).words == words


def test_a_failed_or_cancelled_reanalysis_keeps_the_old_result(settings, tmp_path):
    earlier = make_analysis()
    events = own_events(earlier)
    settings.ENCODER = str(tmp_path / "missing")
    actions.reanalyse(earlier.recording)
    run_jobs()
    status = status_of(earlier.recording)
    assert (status.state, status.current) == (State.FAILED, earlier)
    assert "missing" in status.job.error

    actions.retry(earlier.recording)
    actions.cancel(earlier.recording)
    assert status_of(earlier.recording).state == State.DONE
    assert own_events(earlier) == events


def test_words_follow_the_timeline_as_a_second_job(corpus):
    recording, _ = actions.submit(sorted((corpus / "programmes").glob("talk*.opus"))[0])
    run_jobs()
    analysis = status_of(recording).current
    assert analysis.recording.words_job.state == State.DONE
    assert analysis.recording.words_job.started_at >= analysis.job.finished_at
    assert [bool(spot.text) for spot in recording.hot_spots.all()[:3]] == [True] * 3


def test_a_whole_transcript_is_one_long_job_however_often_it_is_asked_for():
    analysis = make_analysis()
    job = request_transcript(analysis.recording)
    assert job.lane == Lane.LONG
    assert request_transcript(analysis.recording) == job


def test_deleting_takes_jobs_and_every_file_along(settings):
    before = set(settings.MEDIA_ROOT.rglob("*.*"))
    analysis = make_analysis()
    request_transcript(analysis.recording)
    attach_file(analysis.recording, "truth.txt", b"1\t2\tspeech\n")
    delete_recording(analysis.recording)
    assert set(settings.MEDIA_ROOT.rglob("*.*")) == before
    assert not Job.objects.exists()


def test_a_removed_detector_stays_only_for_its_results():
    weights = Detector.objects.builtin("svm").weights()
    used, unused = (Detector.objects.create_from(weights, name) for name in ("Used", "Unused"))
    analysis, unused_path = make_analysis(detector=used, events=(), duration=1), unused.path
    used.remove()
    unused.remove()
    assert all(detector.is_builtin for detector in Detector.objects.available())
    assert Analysis.objects.get() == analysis
    assert not unused_path.exists()


def test_only_changed_thresholds_reach_a_new_version_of_the_detector():
    old = Detector.objects.create(
        name="Neural",
        engine="neural",
        retired=True,
        rules_json=Rules(dict.fromkeys(["music", "speech"], LabelRule(0.987))).to_json(),
    )
    earlier = make_analysis(events=(), duration=4, detector=old)
    set_thresholds(earlier, {"music": 0.123, "speech": 0.987})
    actions.reanalyse(earlier.recording)
    run_jobs()
    later = Analysis.objects.current().get()
    assert later.rules == Detector.objects.builtin().rules.with_thresholds({"music": 0.123})
