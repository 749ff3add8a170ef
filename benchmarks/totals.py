"""How quickly the Totals and Detectors pages answer in a library of one-hour recordings.

Run as `python -m benchmarks.totals [--database URL]`; the PostgreSQL database must be empty.
"""

import argparse
import datetime
import random
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.new_site import logged_in_client, new_site, time_request

SHOWS = 200
DAYS = 20 * 365
ADDRESSES = (
    "/totals/?by=month",
    "/totals/?by=show",
    "/totals/?by=recording&page=200",
    "/api/totals?by=month",
    "/api/totals?by=recording",
    "/totals.csv?by=recording",
    "/totals.xlsx?by=recording",
    "/detectors/",
)


def fill_library(count: int) -> None:
    """Only the rows that these pages read. All have ground truth, and a tenth no date."""
    from aedweb.analyses.models import Summary
    from aedweb.recordings.models import Recording, Show
    from aedweb.truth.models import GroundTruth

    chance, first_day = random.Random(0), datetime.date(2004, 1, 1)
    shows = Show.objects.bulk_create(Show(name=f"Show {number}") for number in range(SHOWS))
    recordings = Recording.objects.bulk_create(
        Recording(
            title=f"Morning Show Episode {number}",
            sha256=f"{number:064x}",
            size=0,
            duration=3600,
            show=chance.choice(shows),
            date=first_day + datetime.timedelta(chance.randrange(DAYS)) if number % 10 else None,
        )
        for number in range(count)
    )
    # As large as a real one, since the database reads past it.
    strip = [{"label": label, "runs": [[n, n + 3] for n in range(0, 300, 5)]} for label in "abcd"]
    seconds = {"speech": 2400, "female": 1000, "male": 1400, "music": 900, "reactions": 90}
    Summary.objects.bulk_create(
        Summary(recording=recording, strip=strip, music_under_speech=300, **seconds)
        for recording in recordings
    )
    GroundTruth.objects.bulk_create(GroundTruth(recording=x, version=1) for x in recordings)


def open_library(count: int) -> Any:
    """Returns a client that is logged in."""
    from django.db import connection

    fill_library(count)
    client = logged_in_client()
    print(f"{f'CPU milliseconds on {connection.display_name}':<48}{'median':>8}{'worst':>8}")
    return client


def run(count: int) -> None:
    client = open_library(count)
    for address in ADDRESSES:
        time_request(address, partial(client.get, address))


def main(run: Callable[[int], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--recordings", type=int, default=10_000)
    parser.add_argument("--database", default="", metavar="URL")
    arguments = parser.parse_args()
    with new_site(arguments.database):
        run(arguments.recordings)


if __name__ == "__main__":
    main(run, __doc__)
