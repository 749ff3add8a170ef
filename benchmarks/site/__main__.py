"""The site's speed on one made-up library, and that of reading and scoring files, in one table.

The library is built on first use and kept in the cache folder; it takes about 1 MB a recording.
No real site is ever touched.
"""

import argparse
import hashlib
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from django.utils.module_loading import import_string

import aedweb
from benchmarks import harness
from benchmarks.site import Figure, files, use_site

# By name, because models can be imported only once Django knows the library's folder.
LIBRARY_CASES = {
    "search": "pages.search",
    "totals": "pages.totals",
    "people": "pages.people",
    "episode": "pages.episode",
    "zoom": "pages.zoom",
    "edits": "pages.edits",
    "sounds": "jobs.find_sound",
    "reports": "jobs.score_report",
    "progress": "jobs.show_progress",
    "storage": "jobs.storage",
    "load": "load.load",
}
FILE_CASES = {"scoring": files.scoring, "decoding": files.decoding, "annotations": files.reading}


def open_library(options: argparse.Namespace) -> None:
    database = _digest(options.database) if options.database else "sqlite"
    folder = options.cache.resolve() / f"library-{options.recordings}-{database}"
    # A library that is unfinished, or that other code made, is built again.
    finished = folder / f"finished-{_version()}"
    if folder.exists() and not finished.exists():
        shutil.rmtree(folder)
    use_site(folder, AEDWEB_DATABASE_URL=options.database)
    from aedweb.operations.backup import site_is_empty
    from benchmarks.site import library

    if site_is_empty():
        print(f"Building {options.recordings:,} recordings in {folder}", file=sys.stderr)
        library.build(options.recordings)
        finished.touch()
    elif not (finished.exists() and library.is_made_up()):
        sys.exit("This database holds a site or another library. Give an empty one.")


def _version() -> str:
    migrations = sorted(Path(aedweb.__file__).parent.glob("*/migrations/*.py"))
    makers = [Path(__file__).with_name(name) for name in ("library.py", "talk.py")]
    return _digest("".join(file.read_text(encoding="utf-8") for file in migrations + makers))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def measure(name: str, options: argparse.Namespace) -> Iterator[Figure]:
    if name in FILE_CASES:
        yield from FILE_CASES[name](options.scale)
        return
    from benchmarks.site.library import logged_in_client, remove_additions

    # Also beforehand, since a run may have been killed.
    remove_additions(options.recordings)
    yield from import_string(f"{__package__}.{LIBRARY_CASES[name]}")(logged_in_client(), options)
    remove_additions(options.recordings)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--recordings", type=int, default=10_000, help="of one hour each")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--repeats", type=int, default=7, help="of a request, for its median")
    parser.add_argument("--database", default="", metavar="URL", help="an empty PostgreSQL one")
    options = harness.parse_with_cases(parser, [*LIBRARY_CASES, *FILE_CASES])
    if min(options.scale, options.recordings, options.repeats) <= 0:
        parser.error("--scale, --recordings and --repeats must be above 0.")
    options.recordings = max(4, round(options.recordings * options.scale))
    if LIBRARY_CASES.keys() & options.cases:
        open_library(options)
    rows, missed = [["Case", "What", "Figure", "Unit", "Note"]], []
    try:
        for case in options.cases:
            print(f"Measuring {case}", file=sys.stderr)
            for figure in measure(case, options):
                whole = figure.value >= 20 or isinstance(figure.value, int)
                value = f"{figure.value:,.{0 if whole else 2}f}"
                rows.append([case, figure.name, value, figure.unit, figure.note])
                missed += [figure.name] * figure.missed
    finally:
        harness.print_table(rows)
    if missed:
        sys.exit(f"Over the limit: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
