"""How long the job that finds a sound takes in a library of one-hour recordings.

Run as `python -m benchmarks.sound_search [--database URL]`; the PostgreSQL database must be empty.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.new_site import new_site
from benchmarks.running import HOUR, write_wav
from benchmarks.sounds import fingerprints
from detection.core.events import SAMPLE_RATE, Span
from detection.features.fingerprints import HOP

REPEATS_AN_HOUR = 4


def run(count: int) -> None:
    from django.conf import settings
    from django.db import connection

    from aedweb.jobs.execution import run_next
    from aedweb.recordings.fingerprints import FINGERPRINTS
    from aedweb.recordings.models import Recording
    from aedweb.sounds.repeats import start_search

    rng = np.random.default_rng(0)
    sound = rng.normal(0, 0.1, 3 * SAMPLE_RATE).astype(np.float32)
    write_wav(example := Path(settings.MEDIA_ROOT, "example.wav"), [sound])
    size = example.stat().st_size
    repeat = fingerprints([sound])
    recordings = Recording.objects.bulk_create(
        Recording(sha256=f"{number:064x}", size=size, duration=HOUR, original=example.name)
        for number in range(count)
    )
    for recording in recordings:
        frames = rng.integers(2**64, size=round(HOUR / HOP), dtype=np.uint64)
        for part in np.array_split(frames, REPEATS_AN_HOUR):
            part[: len(repeat)] = repeat
        (folder := Path(settings.MEDIA_ROOT, recording.folder)).mkdir(parents=True)
        np.save(folder / FINGERPRINTS, frames)
    search = start_search(recordings[0], Span(0, 3))
    wall, cpu = time.monotonic(), time.process_time()
    run_next("benchmark")
    wall, cpu = time.monotonic() - wall, time.process_time() - cpu
    print(f"{count:,} hours on {connection.display_name}: {wall:.1f} s, {cpu:.1f} CPU s")
    print(f"{search.repeats.count():,} of {REPEATS_AN_HOUR * count:,} repeats found")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument("--database", default="", metavar="URL")
    arguments = parser.parse_args()
    with new_site(arguments.database):
        run(arguments.hours)


if __name__ == "__main__":
    main()
