"""Times a report over 500 three-minute recordings, and its pages in a library of 10,000."""

import secrets
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.new_site import logged_in_client, new_site
from benchmarks.running import parser, programmes

SCORED, LIBRARY = 500, 10_000
_JOBS = ("playback_job_id", "words_job_id", "transcript_job_id")


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def run_jobs() -> None:
    from aedweb.jobs.execution import run_next
    from aedweb.jobs.models import Job, Lane, State

    words = Job.objects.filter(lane__in=[Lane.WORDS, Lane.BACKGROUND])
    while run_next("benchmark"):
        words.update(state=State.CANCELLED)


def copied(row: Any, **changes: Any) -> Any:
    fields = {x.attname: getattr(row, x.attname) for x in row._meta.fields if not x.primary_key}
    return type(row)(**fields | changes)


def add_copy(original: Any, number: int, *, analysed: bool) -> None:
    """The copy reads the original's evidence file; four originals in turn defeat its cache."""
    from aedweb.analyses.models import Event

    names = {"title": f"Episode {number}", "sha256": secrets.token_hex(32)}
    (recording := copied(original, **names, **dict.fromkeys(_JOBS), folder=f"copy-{number}")).save()
    (truth := copied(original.ground_truth, recording_id=recording.pk)).save()
    if analysed:
        copied(original.ground_truth.parts.get(), truth_id=truth.pk, file_id=None).save()
        first = original.analyses.get()
        (job := copied(first.job)).save()
        (analysis := copied(first, recording_id=recording.pk, job_id=job.pk)).save()
        Event.objects.bulk_create(copied(x, analysis_id=analysis.pk) for x in first.events.all())


def run(paths: list[Path]) -> None:
    from django.db import transaction

    from aedweb.analyses.actions import submit
    from aedweb.recordings.models import Recording
    from aedweb.reports.actions import create_report
    from aedweb.truth.store import attach_file

    for path in paths:
        attach_file(submit(path).recording, "truth.tsv", path.with_suffix(".tsv").read_bytes())
    run_jobs()
    originals = list(Recording.objects.all())
    with transaction.atomic():
        for number, original in islice(enumerate(cycle(originals)), len(originals), LIBRARY):
            add_copy(original, number, analysed=number < SCORED)
    report = create_report(list(Recording.objects.order_by("pk")[:SCORED]))
    print(f"Scoring {SCORED} recordings: {cpu_seconds(run_jobs):.1f} CPU s", flush=True)
    client = logged_in_client()
    downloads = (f"{report.pk}/download/{kind}" for kind in ("csv", "json", "latex", "html"))
    for page in ("new/", "", f"{report.pk}/", *downloads):
        get = partial(client.get, f"/reports/{page}")
        response = get()
        size = len(response.content) / 1000
        print(
            f"/reports/{page}: {response.status_code}, {size:,.0f} kB, {cpu_seconds(get):.3f} CPU s"
        )


def main() -> None:
    paths = programmes(parser(__doc__).parse_args().corpus)[::4]
    with new_site():
        run(paths)


if __name__ == "__main__":
    main()
