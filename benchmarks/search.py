"""Times the library's pages on many one-hour recordings of made-up talk.

It fills the empty site that AEDWEB_DATA_DIR and AEDWEB_DATABASE_URL name, and reuses it when run
again. Words are drawn by Zipf's law from 30,000, the common ones being short as in English.
A hundred recordings are made and indexed as usual, and SQL copies their rows to the others.
"""

# The models can be imported only once Django is set up.
# ruff: noqa: E402

import argparse
import os
import statistics
import time
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import django
import numpy as np

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aedweb.settings")
django.setup()

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Model
from django.test import Client
from django.utils import timezone

from aedweb.analyses.models import Analysis, Event, HotSpot, Person, Sentence, Speaker, Summary
from aedweb.database import migrate
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane, State
from aedweb.recordings.models import Recording, Show
from aedweb.search.index import NAMES, Part, key_of, terms_of, update_index
from aedweb.search.models import NUMBER_BITS, Block, Indexed
from aedweb.search.query import searchable
from benchmarks.running import print_table

ORIGINALS, VOCABULARY, SENTENCES, SENTENCE_WORDS, HOT_SPOTS, LAUGHS = 100, 30_000, 720, 12, 20, 60
SYLLABLES = [first + second for first in "bdfghklmnprstvwz" for second in "aeiou"]


def word(rank: int) -> str:
    """The 80 commonest have two letters, the next 160 four, and the others six."""
    count = 1 if rank < 80 else 2 if rank < 240 else 3
    return "".join(SYLLABLES[rank // 80**place % 80] for place in range(count))


def fill(count: int) -> None:
    recordings = _add_recordings(count)
    random, words = np.random.default_rng(0), np.array([word(x) for x in range(VOCABULARY)])
    shares = 1 / np.arange(1, VOCABULARY + 1)
    for recording in recordings[:ORIGINALS]:
        drawn = random.choice(words, (SENTENCES, SENTENCE_WORDS), p=shares / shares.sum())
        _add_talk(recording, [" ".join(row).capitalize() + "." for row in drawn], random)
        update_index(recording)
    _copy_rows(recordings[ORIGINALS:])


@transaction.atomic
def _add_recordings(count: int) -> list[Recording]:
    shows = [Show.objects.create(name=name) for name in ("Morning Show", "Evening News")]
    recordings = Recording.objects.bulk_create(
        Recording(
            title=f"Episode {number}",
            filename=f"{number}.mp3",
            show=shows[number % 10 == 0],
            date=date(1998, 1, 1) + timedelta(number * 7 % count),
            sha256=str(number),
            size=0,
            duration=3600,
        )
        for number in range(count)
    )
    jobs = Job.objects.bulk_create(Job(lane=Lane.ANALYSIS, state=State.DONE) for _ in recordings)
    finished = {"detector": Detector.objects.builtin(), "finished_at": timezone.now()}
    Analysis.objects.bulk_create(
        Analysis(pk=recording.pk, recording=recording, job=job, is_current=True, **finished)
        for recording, job in zip(recordings, jobs, strict=True)
    )
    totals = {"speech": 3200, "music": 300, "laughter": 120}
    Summary.objects.bulk_create(
        Summary(
            recording=x,
            revision=1,
            transcribed=True,
            totals=totals,
            speech=3200,
            music=300,
            reactions=120,
        )
        for x in recordings
    )
    people = [Person.objects.create(name=f"Guest {number}") for number in range(50)]
    Speaker.objects.bulk_create(
        Speaker(pk=x.pk, recording=x, person=(person := people[x.pk % 50]), title=person.name)
        for x in recordings
    )
    return recordings


@transaction.atomic
def _add_talk(recording: Recording, said: Sequence[str], random: np.random.Generator) -> None:
    own = {"recording": recording, "speaker_id": recording.pk}
    Sentence.objects.bulk_create(
        Sentence(start=5 * index, end=5 * index + 4.5, text=text, words=[], **own)
        for index, text in enumerate(said)
    )
    for index in range(0, SENTENCES, SENTENCES // HOT_SPOTS):
        HotSpot.objects.create(
            start=5 * index,
            end=5 * index + 20,
            text=" ".join(said[index : index + 4]),
            score=random.random(),
            reaction_labels="laughter",
            **own,
        )
    Event.objects.bulk_create(
        Event(analysis_id=recording.pk, start=60 * x, end=60 * x + 2, label="laughter", score=0.9)
        for x in range(LAUGHS)
    )


@transaction.atomic
def _copy_rows(copies: Sequence[Recording]) -> None:
    _copy(Sentence, "recording_id", speaker_id="copy.id")
    _copy(HotSpot, "recording_id", speaker_id="copy.id", score="score * (1 - copy.id / 1e5)")
    _copy(Event, "analysis_id")
    _copy(Block, "recording_id", key=f"key + (copy.id - recording_id) * {2**NUMBER_BITS}")
    _copy(Indexed, "recording_id", title="copy.title")
    for recording in copies:
        text = searchable(f"{recording.title} {recording.filename}")
        names = Block.objects.filter(key=key_of(recording.pk, NAMES))
        names.update(text=text, terms=terms_of(Part.NAMES, text))


def _copy(model: type[Model], owner: str, **changed: str) -> None:
    columns = [field.attname for field in model._meta.fields if field.attname != "id"]
    values = {name: f'own."{name}"' for name in columns} | changed | {owner: "copy.id"}
    names, table = ", ".join(f'"{name}"' for name in values), model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE own AS SELECT * FROM {table}")
        cursor.execute(f"CREATE INDEX own_owner ON own ({owner})")
        cursor.execute(
            f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())}"
            f" FROM recordings_recording copy CROSS JOIN own WHERE copy.id > {ORIGINALS}"
            f" AND own.{owner} = (copy.id - 1) % {ORIGINALS} + 1 ORDER BY copy.id"
        )
        cursor.execute("DROP TABLE own")


def index_bytes() -> int:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT sum(pgsize) FROM dbstat('main', 1) WHERE name LIKE '%search_%'")
        else:
            cursor.execute(
                "SELECT pg_total_relation_size('search_block')"
                " + pg_total_relation_size('search_indexed')"
            )
        return int(cursor.fetchone()[0])


def pages() -> dict[str, str]:
    common, usual, rare = word(0), word(300), word(20_000)
    return {
        "The commonest word": f"/search/?q={common}",
        "A word said three times an hour": f"/search/?q={usual}",
        "A rare word": f"/search/?q={rare}",
        "A word never said": "/search/?q=zeppelin",
        "The start of a common word": f"/search/?q={common}*",
        "Two words in one sentence": f"/search/?q={usual}+{word(1000)}",
        "A phrase of three common words": f'/search/?q="{word(9)}+{word(5)}+{word(20)}"',
        "A phrase that is never said": f'/search/?q="{word(250)}+{word(241)}+{usual}"',
        "The commonest word, by one person": f"/search/?q={common}&speaker=Guest+7",
        "The commonest word, starred (none)": f"/search/?q={common}&starred=on",
        "The commonest word, through the API": f"/api/search?q={common}",
        "All hot spots": "/hot-spots/",
        "Hot spots with the commonest word": f"/hot-spots/?q={common}",
        "Hot spots with a three-an-hour word": f"/hot-spots/?q={usual}",
        "Hot spots with a rarer word": f"/hot-spots/?q={word(500)}",
        "All laughter": "/search/sounds/?label=laughter",
        "The Library": "/",
        "The Library's box": "/library/rows?q=episode+12",
        "A show with 90% of the recordings": "/shows/1/",
    }


def timed(client: Client, url: str, repeats: int) -> list[str]:
    runs = []
    for _ in range(repeats + 1):
        wall, cpu = time.perf_counter(), _cpu_seconds()
        response: Any = client.get(url)
        assert response.status_code == 200, (url, response.status_code)
        runs.append((time.perf_counter() - wall, _cpu_seconds() - cpu))
    return [f"{1000 * statistics.median(times):.0f}" for times in zip(*runs[1:], strict=True)]


def _cpu_seconds() -> float:
    """This process's, and that of PostgreSQL's, which must run on this machine."""
    if connection.vendor == "sqlite":
        return time.process_time()
    import psutil

    server = psutil.Process(connection.connection.info.backend_pid).cpu_times()
    return time.process_time() + server.user + server.system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if "AEDWEB_DATA_DIR" not in os.environ:
        parser.error("Set AEDWEB_DATA_DIR to a new folder, so that no real site is filled.")
    migrate()
    if not (user := User.objects.filter(username="search-benchmark").first()):
        if User.objects.exists() or Recording.objects.exists():
            parser.error("This site is not empty.")
        fill(arguments.recordings)
        user = User.objects.create_user("search-benchmark")
        if connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")
    if connection.vendor == "postgresql":
        # Other processes' CPU time would not be counted.
        connection.cursor().execute("SET max_parallel_workers_per_gather = 0")
    client = Client(headers={"Host": "localhost"})
    client.force_login(user)
    rows = [[name, *timed(client, url, arguments.repeats)] for name, url in pages().items()]
    print_table([["Page", "Median ms", "CPU ms"], *rows])
    hours = Recording.objects.count()
    print(f"{connection.display_name}, {hours:,} hours: {index_bytes() / hours / 1e3:.0f} kB each")


if __name__ == "__main__":
    main()
