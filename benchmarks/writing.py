"""What the language model at AEDWEB_LLM_URL writes for a recording, beside the drafts.

The recording goes through the jobs of a site of its own, which is deleted afterwards.
"""

import argparse
import os
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks import harness


def compare(file: Path) -> None:
    # Models can be imported only once Django knows the site's folder.
    from aedweb.analyses.actions import submit
    from aedweb.analyses.models import Chapter, HotSpot, Summary, Writing
    from aedweb.jobs.models import Job
    from aedweb.jobs.queue import run_next

    def texts() -> list[tuple[str, str]]:
        cards = [(("Title", x.draft_title), ("Post", x.post)) for x in HotSpot.objects.all()]
        chapters = [("Chapter", x.title) for x in Chapter.objects.all()]
        return [
            *sum(cards, ()),
            *chapters,
            *(("Summary", x.abstract) for x in Summary.objects.all()),
        ]

    submit(file)
    drafts = []
    while run_next("benchmark"):
        if not Writing.objects.exists():
            drafts = texts()
    rows = [(*draft, text) for draft, (_, text) in zip(drafts, texts(), strict=True)]
    harness.print_table([("", "Draft", "Written"), *rows])
    print(f"{Writing.objects.exclude(text='').count()} of {Writing.objects.count()} were usable.")
    for job in Job.objects.filter(name="write"):
        assert job.started_at and job.finished_at
        print(f"The job is {job.state} after {job.finished_at - job.started_at}. {job.error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    if not os.environ.get("AEDWEB_LLM_URL"):
        parser.error("Set AEDWEB_LLM_URL, for example to http://127.0.0.1:11434 for Ollama.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(AEDWEB_DATABASE_URL="", AEDWEB_BROKER_URL="", AEDWEB_MEDIA_DIR="")
        os.environ.update(AEDWEB_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="aedweb.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        compare(file)


if __name__ == "__main__":
    main()
