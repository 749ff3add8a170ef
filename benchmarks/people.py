"""How quickly people are suggested in the made-up library of `benchmarks.totals`.

Each recording gets five speakers of a hundred turns. Its show's host is named in one recording of
ten, and a guest in another one of ten.
"""

from functools import partial

import numpy as np

from benchmarks import totals
from benchmarks.new_site import time_request

SPEAKERS, TURNS, GUESTS = 5, 100, 5000


def add_speakers() -> None:
    from aedweb.analyses.models import Person, Speaker
    from aedweb.detectors.models import Detector
    from aedweb.recordings.models import Recording
    from detection.engines.neural.head import VOICE_SIZE
    from detection.interpret.clustering import unit

    rng, detector = np.random.default_rng(0), Detector.objects.builtin()
    voices = rng.normal(size=(totals.SHOWS + GUESTS, VOICE_SIZE))
    turns = [[round(36.1 * turn, 2), round(36.1 * turn + 6.45, 2)] for turn in range(TURNS)]
    for number, (pk, show) in enumerate(Recording.objects.values_list("pk", "show")):
        guests = totals.SHOWS + rng.choice(GUESTS, SPEAKERS - 1, replace=False)
        cast = [show % totals.SHOWS, *guests.tolist()]
        centres = unit(voices[cast] + rng.normal(0, 0.4, (SPEAKERS, VOICE_SIZE)))
        own = {"recording_id": pk, "detector": detector, "seconds": 645, "turns": turns}
        rows = [
            Speaker(title=f"Speaker {place + 1}", embedding=embedding.tobytes(), **own)
            for place, embedding in enumerate(centres.astype(np.float32))
        ]
        if (place := number % 10) < 2:
            name = f"Voice {cast[place]}"
            rows[place].person = Person.objects.called(name).first() or Person.objects.create(
                name=name
            )
            rows[place].title = name
        Speaker.objects.bulk_create(rows)


def run(count: int) -> None:
    from django.db import connection, transaction

    from aedweb.analyses.models import Person, Speaker
    from aedweb.people.suggestions import suggest

    client = totals.open_library(count)
    with transaction.atomic():
        add_speakers()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    host = Person.objects.earliest("pk").pk
    counts = Speaker.objects.count(), Person.objects.count(), len(suggest([host]))
    print("{:,} speakers and {:,} people; {} suggestions for the first".format(*counts))
    for address in (
        f"/people/{host}/",
        f"/api/people/{host}/suggestions",
        "/people/in-episode/3",
        "/people/",
        "/totals/?by=person",
    ):
        time_request(address, partial(client.get, address))


if __name__ == "__main__":
    totals.main(run, __doc__)
