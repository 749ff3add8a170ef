"""The one way in which a recording's derived rows change."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils.module_loading import import_string

from aedweb.analyses.derived import Derived
from aedweb.analyses.models import Analysis, Clip, Correction, Speaker, Summary
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, job_transaction
from aedweb.recordings.models import Recording

logger = logging.getLogger(__name__)

# After an upgrade, a library of this size is rebuilt before the site opens.
MOST_REBUILT_AT_START = 200


@contextmanager
def changing(recording: Recording) -> Iterator[None]:
    """Lock the recording while its inputs are changed, and rebuild once the lock is free.

    Do not enter this within a transaction, which would hold the lock throughout.
    """
    with locked(recording):
        yield
        _outdate(Recording.objects.filter(pk=recording.pk))
    rebuild(recording)


def mark_stale(recordings: QuerySet[Recording]) -> Job:
    """For a change to many recordings' inputs, within its transaction. A job rebuilds them."""
    _outdate(recordings)
    ids = list(recordings.values_list("pk", flat=True))
    # Someone waits for it, and the long lane may be busy with a training for an hour.
    return enqueue(rebuild_stale, title="Update episodes", lane=Lane.REPORT, recording_ids=ids)


def _outdate(recordings: QuerySet[Recording]) -> None:
    Summary.objects.filter(recording__in=recordings).update(revision=F("revision") + 1, stale=True)


@contextmanager
def locked(recording: Recording) -> Iterator[None]:
    """A transaction in which nobody else changes the recording.

    Take it before a job's row, so that it cannot deadlock with a deletion.
    """
    with job_transaction():
        list(Recording.objects.locked().filter(pk=recording.pk).values_list("pk"))
        yield


def rebuild(
    recording: Recording,
    analysis: Analysis | None = None,
    *,
    storing: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> None:
    """Derive events, speakers, sentences, hot spots and totals, and write the rows that differ.

    Nothing is locked while it computes; if an input changes meanwhile, it starts again. Given an
    `analysis`, that one becomes current together with the rows, inside `storing`.
    """
    analyses = Analysis.objects.filter(recording=recording.pk)
    wanted = analyses.filter(pk=analysis.pk) if analysis else analyses.current()
    summary = Summary.objects.filter(pk=recording.pk).values_list("revision", flat=True)
    while True:
        revision = summary.first()
        if not (shown := wanted.select_related("recording", "detector").first()):
            return
        derived = Derived(shown)
        with locked(recording):
            if summary.first() == revision and wanted.exists():
                with storing():
                    if not shown.is_current:
                        analyses.current().update(is_current=False)
                        wanted.update(is_current=True)
                    derived.store((revision or 0) + 1)
                break
        if not analysis and not summary.filter(stale=True).exists():
            # Another rebuild has covered this one's changes.
            return
    for name in settings.AFTER_REBUILD:
        import_string(name)(shown.recording)


def stale_recordings() -> QuerySet[Recording]:
    """Those that an upgrade, or a process that was killed, has left to rebuild."""
    return Recording.objects.filter(summary__stale=True)


def rebuild_at_start() -> None:
    """Of a large library only what people have edited; a job in the background does the rest."""
    stale = stale_recordings()
    if stale.count() > MOST_REBUILT_AT_START:
        edits = (Correction.objects, Clip.objects, Speaker.objects.filter(pinned=True))
        stale = stale.filter(Q(*(Q(pk__in=x.values("recording")) for x in edits), _connector=Q.OR))
    rebuild_all(stale)


def rebuild_stale(run: Run, recording_ids: list[int] | None = None) -> None:
    """Those that someone has changed also get words for their new hot spots."""
    # Imported here because transcribing rebuilds.
    from aedweb.analyses.transcription import request_hot_spot_words

    stale = stale_recordings()
    ids = stale.values_list("pk", flat=True) if recording_ids is None else recording_ids
    for pk in run.each("Rebuilding episodes", ids):
        if recording := stale.filter(pk=pk).first():
            rebuild_all(stale.filter(pk=pk))
            if recording_ids:
                request_hot_spot_words(recording, bulk=True)


def rebuild_all(recordings: QuerySet[Recording]) -> None:
    """Those of them that are stale. A bad one must not stop the others, or the site's start."""
    for recording in recordings.filter(summary__stale=True):
        try:
            rebuild(recording)
        except Exception:
            logger.exception("Recording %d could not be rebuilt", recording.pk)
