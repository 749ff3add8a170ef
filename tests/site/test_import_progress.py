import re
from datetime import timedelta
from itertools import count

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from aedweb.analyses.models import Analysis, Summary
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State, Worker
from aedweb.jobs.queue import retry
from aedweb.library import listing
from aedweb.recordings.models import Recording, Show

DAY = 86400
BEGAN = timezone.now() - timedelta(days=1)
serials = count()


def job(name, ran=None, *, queued=0, state=State.DONE, worker="first"):
    """Its times are seconds since the import began."""
    row = Job.objects.create(name=name, state=state if ran else State.QUEUED, worker=worker)
    times = zip(("created_at", "started_at", "finished_at"), (queued, *(ran or ())), strict=False)
    Job.objects.filter(pk=row.pk).update(**{x: BEGAN + timedelta(seconds=y) for x, y in times})
    return row


def hour(analysis, **fields):
    recording = Recording.objects.create(size=1, sha256=next(serials), duration=3600, **fields)
    if done := analysis.state == State.DONE:
        Summary.objects.create(recording=recording)
    detector = Detector.objects.builtin()
    Analysis.objects.create(recording=recording, detector=detector, job=analysis, is_current=done)


def start_worker():
    later = timezone.now() + timedelta(hours=1)
    Worker.objects.create(name=next(serials), cores=2, heartbeat_at=later)


@pytest.fixture
def shown(logged_in):
    def stages():
        parts = re.findall("<div>(.*?)</div>", logged_in.get("/library/progress").text, re.DOTALL)
        return [" ".join(strip_tags(part).split()) for part in parts]

    return stages


def test_time_left_follows_the_pace_and_the_workers(shown):
    hour(job("analyse", (-DAY, 5 - DAY), queued=-DAY))
    for _ in range(6):
        hour(job("analyse"))
    assert shown()[0] == "Analysis Waiting for a worker 0 of 6 recordings · 0 s of 6 h"
    start_worker()
    assert shown()[0] == "Analysis Time left is not known yet 0 of 6 recordings · 0 s of 6 h"

    # Two at once, and hours later a transcript that has the worker to itself.
    hour(job("analyse", (0, 60)), transcript_job=job("transcribe", queued=60))
    assert shown()[1].startswith("Words Time left is not known yet 0 of 7")
    hour(job("analyse", (0, 60)), transcript_job=job("transcribe", (9000, 9300), queued=60))
    hour(job("analyse", (60, 61), state=State.FAILED))
    hour(job("analyse", (60, 61), state=State.CANCELLED))
    assert shown() == [
        "Analysis About 3 min left 2 of 9 recordings · 2 h of 9 h · 1 failed",
        "Words About 38 min left 1 of 8 recordings · 1 h of 8 h",
    ]
    start_worker()
    assert shown()[1].startswith("Words About 19 min left")


def test_a_transcript_that_many_analyses_have_passed_still_gives_a_pace(shown, monkeypatch):
    monkeypatch.setattr(listing, "RECENT_JOBS", 2)
    start_worker()
    hour(job("analyse", (0, 1)), transcript_job=job("transcribe", (1, 601)))
    for _ in range(2):
        hour(job("analyse", (700, 760)), transcript_job=job("transcribe", queued=760))
    assert shown()[1].startswith("Words About 10 min left 1 of 3")


def test_it_counts_from_when_the_queue_was_last_empty_until_it_is_again(shown):
    show = Show.objects.create(name="Tides", transcribes=Show.HOT_SPOTS)
    hour(failed := job("analyse", (-DAY, 5 - DAY), queued=-DAY, state=State.FAILED))
    for at in (0, 40, 100):
        hour(job("analyse", (at, at + 50), queued=at), show=show)
    hour(job("analyse", (150, 200), queued=140), show=show, words_job=job("transcribe", queued=200))
    assert shown() == [
        "Analysis Finished 4 of 4 recordings · 4 h of 4 h",
        "Words of hot spots Waiting for a worker 3 of 4 recordings · 3 h of 4 h",
    ]
    Job.objects.filter(state=State.QUEUED).update(state=State.DONE, finished_at=BEGAN)
    assert shown() == []
    retry(failed)
    assert shown() == []
