"""The seek index beside each original: kept from its analysis, or made later in the background."""

import logging
import time
import zipfile
from datetime import timedelta
from pathlib import Path

from aedweb.analyses.rebuild import locked
from aedweb.jobs.run import Postponed, Run
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from detection.audio.seek_index import index_path
from detection.core.errors import AudioError

logger = logging.getLogger(__name__)

DRAFT = "seek-index"
# Then the lane's other jobs get a turn.
SHIFT_SECONDS = 60


def keep_index(folder: Path, recording: Recording) -> None:
    files.keep(folder / DRAFT, recording, index_path(Path(recording.original.path)).name)


def index_recordings(run: Run) -> None:
    """Those from an earlier version or a backup, newest first."""
    started = time.monotonic()
    for recording in list(Recording.objects.exclude(summary=None).only("original", "size")):
        if time.monotonic() - started > SHIFT_SECONDS:
            raise Postponed("Waiting for other jobs", delay=timedelta(seconds=5))
        if recording.has_original and not zipfile.is_zipfile(index_path(recording.original_path())):
            try:
                _index(run, Recording.objects.get(pk=recording.pk))
            except (AudioError, FileNotFoundError, Recording.DoesNotExist) as error:
                logger.warning("Recording %d could not be indexed: %s", recording.pk, error)


def _index(run: Run, recording: Recording) -> None:
    from detection.audio.decode import index_file

    progress, duration = run.progress("Indexing a recording"), recording.duration or 1
    index = index_file(recording.original_path(), lambda seconds: progress(seconds / duration))
    index.save(run.folder / DRAFT)
    with locked(recording), run.committing():
        if recording.has_original:
            keep_index(run.folder, recording)
