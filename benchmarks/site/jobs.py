"""The cases that time jobs: finding a sound, scoring a report, and showing their progress."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
from django.conf import settings
from django.db import transaction
from django.test import Client

from aedweb.analyses.actions import submit
from aedweb.analyses.models import Analysis
from aedweb.jobs.execution import run_next
from aedweb.jobs.models import Job, Lane, State
from aedweb.recordings.files import FINGERPRINTS
from aedweb.recordings.models import Recording
from aedweb.reports.actions import create_report
from aedweb.sounds.repeats import start_search
from aedweb.truth.store import attach_file
from benchmarks.harness import HOUR, clocked, programmes, write_wav
from benchmarks.site import Figure
from benchmarks.site.library import cancel_jobs, multiplied
from benchmarks.site.pages import answered, time_request
from benchmarks.sounds import fingerprints
from detection.core.events import SAMPLE_RATE, Span
from detection.features.fingerprints import HOP

SEARCHED_HOURS, REPEATS_AN_HOUR, SOUND_SECONDS = 1000, 4, 3
SCORED = 500


def run_jobs() -> None:
    """All but transcripts and background work."""
    failed = Job.objects.filter(state=State.FAILED)
    before = failed.count()
    while run_next("benchmark"):
        cancel_jobs(lane__in=[Lane.WORDS, Lane.BACKGROUND])
    if failed.count() > before:
        sys.exit(f"A job failed: {failed.latest('pk').error}")


def find_sound(client: Client, options: Namespace) -> Iterator[Figure]:
    """Only so many recordings get fingerprints, and only meanwhile, since those are large."""
    rng = np.random.default_rng(0)
    sound = rng.normal(0, 0.1, SOUND_SECONDS * SAMPLE_RATE).astype(np.float32)
    repeat, searched = fingerprints([sound]), Recording.objects.all()[:SEARCHED_HOURS]
    paths = [settings.MEDIA_ROOT / recording.folder / FINGERPRINTS for recording in searched]
    for path in paths:
        frames = rng.integers(2**64, size=round(HOUR / HOP), dtype=np.uint64)
        for part in np.array_split(frames, REPEATS_AN_HOUR):
            part[: len(repeat)] = repeat
        np.save(path, frames)
    write_wav(example := settings.SCRATCH_DIR / "example.wav", [sound])
    recording = submit(example).recording
    cancel_jobs()
    search = start_search(recording, Span(0, SOUND_SECONDS))
    (_, cpu), seconds = clocked(partial(clocked, run_jobs), time.monotonic)
    for path in paths:
        path.unlink()
    found = f"{search.repeats.count():,} of {REPEATS_AN_HOUR * len(paths):,} repeats found"
    yield Figure(f"Find a sound in {len(paths):,} hours", seconds, "s", f"{cpu:.1f} CPU s; {found}")


def show_progress(client: Client, options: Namespace) -> Iterator[Figure]:
    """As if the whole library had just been imported."""
    jobs = Job.objects.filter(pk__in=Analysis.objects.values("job"))
    with transaction.atomic():
        name = f"Progress of {jobs.update(name='analyse', state=State.QUEUED):,} waiting recordings"
        figure = time_request(name, partial(client.get, "/library/progress"), options.repeats)
        transaction.set_rollback(True)
    yield figure


def score_report(client: Client, options: Namespace) -> Iterator[Figure]:
    """Copies of four of the corpus's programmes, which in turn defeat the cache of evidence."""
    count = ceil(SCORED * options.scale)
    paths = programmes(options.corpus)[::4][:count]
    with multiplied(times := count // len(paths)):
        for path in paths:
            attach_file(submit(path).recording, "truth.tsv", path.with_suffix(".tsv").read_bytes())
        run_jobs()
    report = create_report(list(Recording.objects.order_by("pk")[options.recordings :]))
    yield Figure(f"Score {times * len(paths)} recordings", clocked(run_jobs)[1], "CPU s")
    downloads = (f"{report.pk}/download/{kind}" for kind in ("csv", "json", "latex", "html"))
    for page in ("new/", "", f"{report.pk}/", *downloads):
        get = partial(client.get, f"/reports/{page}")
        size = len(answered(get()).content) / 1000
        yield Figure(f"/reports/{page}", clocked(get)[1], "CPU s", f"{size:,.0f} kB")
