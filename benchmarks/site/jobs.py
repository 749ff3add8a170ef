"""The cases that run jobs: finding a sound, scoring a report, progress, and what is stored."""

import re
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from math import ceil

import numpy as np
from django.conf import settings
from django.db import connection, transaction
from django.test import Client

from aedweb.analyses.actions import submit
from aedweb.analyses.models import Analysis
from aedweb.analyses.transcription import give_file
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import run_next
from aedweb.recordings.files import FINGERPRINTS
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript
from aedweb.reports.actions import create_report
from aedweb.sounds.repeats import start_search
from aedweb.truth.store import attach_file
from benchmarks.harness import HOUR, clocked, programmes, write_wav
from benchmarks.site import Figure
from benchmarks.site.library import cancel_jobs, multiplied
from benchmarks.site.pages import answered, time_request
from benchmarks.sounds import fingerprints
from detection.core.events import SAMPLE_RATE, Span
from detection.core.streams import windows
from detection.features.fingerprints import HOP
from recipes.files import read_audio

SEARCHED_HOURS, REPEATS_AN_HOUR, SOUND_SECONDS = 1000, 4, 3
SCORED = 500
MOST_MB_AN_HOUR = 5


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


def _table_bytes() -> Counter[str]:
    """With their indexes, and in whole pages."""
    query = (
        "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) GROUP BY 1"
        if connection.vendor == "sqlite"
        else "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"
    )
    with connection.cursor() as cursor:
        cursor.execute(query)
        return Counter(dict(cursor.fetchall()))


def storage(client: Client, options: Namespace) -> Iterator[Figure]:
    """An hour of the corpus's broadcasts, given the words of its fastest hour of talk."""
    seconds = round(HOUR * min(1, options.scale))
    sounds = map(read_audio, cycle(sorted(options.corpus.glob("broadcasts/*.opus"))))
    blocks = islice(windows(sounds, SAMPLE_RATE), seconds)
    write_wav(path := settings.SCRATCH_DIR / "hour.wav", blocks)
    talks = (x.read_bytes() for x in options.corpus.glob("episodes/*.vtt"))
    hours = (text[: text.find(b"\n\n01:00:")] for text in talks if b"\n\n01:00:" in text)
    before, recording = _table_bytes(), submit(path).recording
    run_next("benchmark")
    cancel_jobs()
    recording.refresh_from_db()
    give_file(recording, max(hours, key=lambda text: len(re.sub(rb".*-->.*", b"", text).split())))
    path.unlink()
    while run_next("benchmark"):
        pass
    made = set((settings.MEDIA_ROOT / recording.folder).iterdir()) - {recording.original_path()}
    sizes = Counter({x.name: x.stat().st_size for x in made}) + (_table_bytes() - before)
    scale = HOUR / seconds / 1e6
    for name, size in sizes.most_common(12):
        yield Figure(name, size * scale, "MB an hour")
    total, words = sizes.total() * scale, f"{len(load_transcript(recording).words):,} words"
    yield Figure("All but the original", total, "MB an hour", words, total > MOST_MB_AN_HOUR)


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
