"""The made-up library, and the only place where the benchmarks write derived rows themselves.

At full size it has 10,000 one-hour recordings over twenty years, all with ground truth. The site
derives and indexes a hundred of them, and SQL copies their rows a hundred times.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import pairwise
from math import isqrt
from typing import Any

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import CASCADE, FileField, Max, Min, Model
from django.test import Client

from aedweb.analyses.models import Event, Person, Speaker
from aedweb.database import migrate
from aedweb.jobs.models import ACTIVE, Job, State
from aedweb.recordings.files import delete_folder
from aedweb.recordings.models import Recording, Show
from aedweb.reports.models import Report
from aedweb.search.models import NUMBER_BITS, Block
from aedweb.truth.store import attach_file
from benchmarks.harness import HOUR
from benchmarks.site.talk import ZIPFIAN, add_episode
from detection.engines.neural.head import VOICE_SIZE
from detection.interpret.speakers import unit

USER, REGULAR = "benchmark", "Regular guest"
SHOWS, GUESTS = 200, 5000
FIRST_DAY, DAYS = date(2004, 1, 1), 20 * 365
EVENT_PIECES = 3


def build(count: int) -> None:
    migrate()
    originals = max(n for n in range(1, isqrt(count) + 1) if count % n == 0)
    with multiplied(count // originals):
        for number in range(originals):
            recording = add_episode(HOUR, ZIPFIAN, number)
            attach_file(recording, "truth.csv", f"start,end,label\n0,{HOUR},speech\n".encode())
            _break_up_events(recording)
    rng = np.random.default_rng(0)
    _spread_over_shows(rng)
    _cast_speakers(rng)
    User.objects.create(username=USER)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def is_made_up() -> bool:
    return list(User.objects.values_list("username", flat=True)) == [USER]


def logged_in_client() -> Client:
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get())
    return client


def remove_additions(count: int) -> None:
    """Removes what cases added, so that each finds the library as it was built."""
    cancel_jobs()
    Report.objects.all().delete()
    for recording in Recording.objects.order_by("pk")[count:]:
        delete_folder(recording.folder)
        recording.delete()
    Person.objects.filter(speakers=None).delete()


def cancel_jobs(**only: Any) -> None:
    Job.objects.filter(state__in=ACTIVE, **only).update(state=State.CANCELLED)


def _break_up_events(recording: Recording) -> None:
    """Real talk breaks up more than the made-up kind; this gives over 2,000 events an hour."""
    speech, pieces = Event.objects.filter(analysis__recording=recording, label="speech"), []
    for row in speech.values():
        edges = np.linspace(row["start"], row["end"], EVENT_PIECES + 1).round(3).tolist()
        pieces += [Event(**row | {"id": None, "start": a, "end": b}) for a, b in pairwise(edges)]
    speech.delete()
    Event.objects.bulk_create(pieces)


@transaction.atomic
def _spread_over_shows(rng: np.random.Generator) -> None:
    """The first show has nine tenths of the recordings, and a tenth have no date."""
    shows = [Show.objects.create(name=f"Show {number}") for number in range(SHOWS)]
    for number, pk in enumerate(list(Recording.objects.values_list("pk", flat=True))):
        Recording.objects.filter(pk=pk).update(
            show=shows[0 if number % 10 else rng.integers(1, SHOWS)],
            aired=str(FIRST_DAY + timedelta(int(rng.integers(DAYS)))) if number % 10 != 5 else None,
        )


@transaction.atomic
def _cast_speakers(rng: np.random.Generator) -> None:
    """Gives each recording one of the hosts, and guests, as its voices.

    The host is named in one recording of ten, a guest in another, and `REGULAR` in one of fifty.
    """
    voices = rng.normal(size=(SHOWS + GUESTS + 1, VOICE_SIZE))
    for number, pk in enumerate(list(Recording.objects.values_list("pk", flat=True))):
        speakers = list(Speaker.objects.filter(recording=pk).only("pk"))
        cast = [rng.integers(SHOWS), *SHOWS + rng.choice(GUESTS, len(speakers) - 1, replace=False)]
        names = {number % 10: f"Voice {cast[number % 10]}"} if number % 10 < 2 else {}
        if number % 50 == 2:
            cast[2], names[2] = SHOWS + GUESTS, REGULAR
        embeddings = unit(voices[cast] + rng.normal(0, 0.4, (len(cast), VOICE_SIZE)))
        for place, speaker in enumerate(speakers):
            speaker.embedding = embeddings[place].astype(np.float32).tobytes()
            if name := names.get(place):
                speaker.person, speaker.title = Person.objects.get_or_create(name=name)[0], name
            speaker.save()


@contextmanager
def multiplied(times: int) -> Iterator[None]:
    """Afterwards each recording that was added within exists `times`, with all its rows and files.

    A table's new ids form a range, and each copy takes the next range of that length.
    """
    models: list[type[Model]] = list(dict.fromkeys([Job, *_with_dependants(Recording)]))
    before = {model: model._base_manager.aggregate(x=Max("pk"))["x"] or 0 for model in models}
    yield
    cancel_jobs()
    ranges = {}
    for model in models:
        ends = model._base_manager.filter(pk__gt=before[model]).aggregate(a=Min("pk"), b=Max("pk"))
        if ends["a"]:
            ranges[model] = range(ends["a"], ends["b"] + 1)
    added = Recording.objects.filter(pk__gt=before[Recording])
    folders = [settings.MEDIA_ROOT / recording.folder for recording in added]
    with connection.cursor() as cursor:
        for copy in range(1, times):
            with transaction.atomic():
                for model in ranges:
                    cursor.execute(_copying(model, ranges, copy))
            # Under names of their own, so that no cache serves one recording's file for another's.
            for folder in folders:
                target = folder.with_name(f"{copy}-{folder.name}")
                shutil.copytree(folder, target, copy_function=os.link)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _with_dependants(model: type[Model]) -> Iterator[type[Model]]:
    yield model
    for relation in model._meta.get_fields(include_hidden=True):
        if getattr(relation, "on_delete", None) is CASCADE and relation.related_model is not model:
            yield from _with_dependants(relation.related_model)  # type: ignore[arg-type]


def _copying(model: type[Model], ranges: dict[type[Model], range], copy: int) -> str:
    """The SQL that makes one copy of a table's new rows."""

    def value(field: Any) -> str:
        column = f'"{field.column}"'
        if isinstance(field, FileField) or (model, field.name) == (Recording, "folder"):
            return f"replace({column}, 'recordings/', 'recordings/{copy}-')"
        if (model, field.name) == (Recording, "sha256"):
            return f"'{copy:08}' || substr({column}, 9)"
        if (model, field.name) == (Block, "key"):
            return f"{column} + {copy * len(ranges[Recording]) << NUMBER_BITS}"
        target = field.related_model or (model if field.primary_key else None)
        return f"{column} + {copy * len(ranges[target])}" if target in ranges else column

    fields, table, ids = model._meta.fields, model._meta.db_table, ranges[model]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return (
        f"INSERT INTO {table} ({columns}) SELECT {', '.join(map(value, fields))} FROM {table}"
        f' WHERE "{model._meta.pk.column}" BETWEEN {ids[0]} AND {ids[-1]}'
    )
