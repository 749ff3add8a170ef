"""The jobs that remove what nobody needs any more, and read what earlier releases did not."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path, PurePath
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet
from django.db.models.functions import Now

from aedweb.clips.models import Video
from aedweb.database import last_ids
from aedweb.detectors.models import Detector
from aedweb.feeds.models import Entry
from aedweb.jobs.models import ACTIVE, Job
from aedweb.jobs.run import Run
from aedweb.recordings.air_time import MONTH, date_of, day_of
from aedweb.recordings.files import delete_stored
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError

# The Status page shows a failure for this long.
JOBS_KEPT = timedelta(days=7)
BATCH = 500


def prune(run: Run) -> None:
    """Expired logins, and finished jobs other than those from which a row reads its state."""
    SessionStore.clear_expired()
    jobs = Job.objects.filter(scheduled=False, finished_at__lt=Now() - JOBS_KEPT)
    jobs = jobs.exclude(state__in=ACTIVE)
    for relation in Job._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and relation.related_model is not Job.after.through:
            rows = relation.field.model._base_manager
            jobs = jobs.exclude(Exists(rows.filter(**{relation.field.name: OuterRef("pk")})))
    ids = list(jobs.values_list("pk", flat=True))
    for start in run.each("Removing old jobs", range(0, len(ids), BATCH)):
        jobs.filter(pk__in=ids[start : start + BATCH]).delete()


def date_recordings(run: Run, dated: bool = False) -> None:
    """Reads older recordings again. If they were `dated` before, a missing day was cleared."""
    from aedweb.feeds.downloads import take_chapters
    from detection.audio.media import read_tags

    for recording in run.each("Reading tags", Recording.objects.all()):
        row = Recording.objects.filter(pk=recording.pk)
        with suppress(DetectionError):
            if not recording.given_chapters:
                recording.tags = recording.tags or read_tags(recording.original_path())
                row.update(tags=recording.tags)
                entry = Entry.objects.filter(recording=recording).first()
                take_chapters(entry or Entry(), recording)
        for field, text in recording.tagged.items():
            row.filter(**{field: ""}).update(**{field: text})
        row.filter(aired=recording.aired).update(aired=_air_time(recording, dated))


def _air_time(recording: Recording, dated: bool) -> str | None:
    # Higher folders may lie above the one that was imported, and be a backup's.
    near = re.search(r"(/[\d-]+)*/[^/]*/[^/]*$", recording.source)
    tags, path = recording.tags, PurePath(near[0] if near else recording.filename)
    found, stored = date_of(tags, path), recording.aired
    if not stored:
        return None if dated and day_of(found) else found
    # "Ep 12 March 2024" was read as if its number stood apart.
    misread = stored == date_of({}, PurePath(re.sub(r"(?<!\d)(?=\d\d?\D)", "|", path.name)))
    return found if misread and found == stored[:MONTH] else date_of(tags, path, stored)


def remove_leftovers(run: Run, until: float) -> None:
    """The files that an earlier release, last at work at `until`, was killed before deleting.

    It kept no note of them, and a file without a row may as well be another database's. So a
    file goes only if this database has lost a row from the very time at which it was written.
    """
    media = settings.MEDIA_ROOT
    # Listed before the rows are read, so that no new file seems to lack its row.
    originals = {path.parent: path for path in media.glob("recordings/*/original*")}
    weights = {path: path for path in media.glob("detectors/*.npz")}
    videos = list(media.glob("recordings/*/video-*.mp4"))
    folders = {media / name for name in Recording.objects.values_list("folder", flat=True)}
    interrupted = Job.objects.filter(arguments__action="delete", attempt__gt=1)
    if not (folders & originals.keys() if folders else interrupted.exists()):
        return
    wanted = {video.path for video in Video.objects.select_related("recording")}
    for path in (
        *_of_deleted(Recording.objects.all(), "folder", originals, until),
        *_of_deleted(Detector.objects.all(), "file", weights, until),
        *(path for path in videos if path.parent in folders and path not in wanted),
    ):
        delete_stored(str(path.relative_to(media)))


def _of_deleted(
    rows: QuerySet[Any], field: str, written: Mapping[Path, Path], until: float
) -> Iterator[Path]:
    """The places without a row that fit into a gap in the ids, by the time of their file."""
    found = list(rows.order_by("pk").values_list("pk", "created_at", field))
    ids = [0, *(pk for pk, _, _ in found), last_ids().get(rows.model._meta.db_table, 0) + 1]
    times = [created_at.timestamp() for _, created_at, _ in found]
    made: datetime = MigrationRecorder(connection).migration_qs.earliest("applied").applied
    by_gap = defaultdict(list)
    for place in written.keys() - {settings.MEDIA_ROOT / name for _, _, name in found}:
        with suppress(FileNotFoundError):
            if made.timestamp() < (time := written[place].lstat().st_mtime) <= until:
                by_gap[bisect_left(times, time)].append(place)
    for gap, places in by_gap.items():
        if len(places) < ids[gap + 1] - ids[gap]:
            yield from places
