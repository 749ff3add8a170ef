"""How many hours of audio one core gets through in a day, by the CPU time of the site's own jobs.

Each language's broadcasts are joined into one MP3, which a new site imports. No real site is
touched. The time counts all that follows from the import, but not that of fetching the models.
"""

import os
import sys
import tempfile
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.site import use_site
from detection.core.events import SAMPLE_RATE
from recipes.files import read_audio

WARM_UP_SECONDS = 20
HOURS_A_DAY = 24


def programme(corpus: Path, language: str, seconds: float, path: Path) -> Path:
    rows = [row for row in harness.listed(corpus, "broadcasts") if row["language"] == language]
    if not rows:
        sys.exit(f"The corpus has no broadcast in “{language}”.")
    # Songs would leave less to transcribe than talk radio does.
    files = cycle(corpus / row["file"] for row in rows if not row["song"])
    parts, left = [], round(seconds * SAMPLE_RATE)
    while left:
        parts.append(read_audio(next(files))[:left])
        left -= len(parts[-1])
    harness.write_mp3(path, [np.concatenate(parts)], bit_rate=128_000, layout="stereo")
    return path


def cpu_seconds(file: Path) -> dict[str, float]:
    """Imports the file and runs the queue until it is empty."""
    from aedweb.analyses.actions import submit
    from aedweb.jobs.models import Job, State
    from aedweb.jobs.queue import claimable, run_next

    def cpu() -> float:
        # With child processes.
        return sum(os.times()[:4])

    spent: dict[str, float] = defaultdict(float)
    _, spent["import"] = harness.clocked(lambda: submit(file, bulk=True), cpu)
    while job := claimable("benchmark").first():
        kind = job.lane if job.name == "transcribe" else "import"
        spent[kind] += harness.clocked(lambda: run_next("benchmark"), cpu)[1]
    if failed := Job.objects.filter(state=State.FAILED).first():
        sys.exit(f"A job failed: {failed.error}")
    return spent


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="of audio in each language")
    parser.add_argument("--languages", nargs="+", default=["en", "fr"], metavar="CODE")
    options = parser.parse_args()
    seconds = 60 * options.minutes
    if seconds <= WARM_UP_SECONDS:
        parser.error(f"Give more than {WARM_UP_SECONDS} seconds.")
    rows = [["Hours a day, one core", "No words", "Hot spots' words", "All words", "Models"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        use_site(folder / "site", AEDWEB_CORES="1")
        from aedweb.database import migrate
        from aedweb.jobs.models import Lane
        from aedweb.recordings.models import Recording

        migrate()
        for language in options.languages:
            for length in (WARM_UP_SECONDS, seconds):
                spent = cpu_seconds(programme(options.corpus, language, length, folder / "a.mp3"))
            costs = spent["import"], spent["import"] + spent[Lane.WORDS], sum(spent.values())
            models = ", ".join(Recording.objects.latest("pk").transcript_origin["made_by"])
            rows.append([language, *(f"{HOURS_A_DAY * seconds / x:,.0f}" for x in costs), models])
    harness.print_table(rows)


if __name__ == "__main__":
    main()
