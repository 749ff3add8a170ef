"""A recording's seek index and fingerprints: kept from its analysis, or made in the background."""

import logging
import time
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np

from aedweb.analyses.rebuild import locked
from aedweb.jobs.run import Postponed, Run
from aedweb.recordings import files
from aedweb.recordings.fingerprints import FINGERPRINTS, load_fingerprints
from aedweb.recordings.models import Recording
from detection.audio.seek_index import SeekIndex, index_path
from detection.core.errors import AudioError

logger = logging.getLogger(__name__)

SEEK_INDEX = "seek-index"
# Then the lane's other jobs get a turn.
SHIFT_SECONDS = 60


def draft_indexes(folder: Path, seek_index: SeekIndex, fingerprints: np.ndarray) -> None:
    seek_index.save(folder / SEEK_INDEX)
    np.save(folder / FINGERPRINTS, fingerprints)


def keep_indexes(folder: Path, recording: Recording) -> None:
    files.keep(folder / SEEK_INDEX, recording, index_path(Path(recording.original.path)).name)
    files.keep(folder / FINGERPRINTS, recording, FINGERPRINTS)


def index_recordings(run: Run) -> None:
    """Those from an earlier version or a backup, newest first."""
    started, made = time.monotonic(), False
    for recording in list(Recording.objects.exclude(summary=None).defer("description", "tags")):
        # Not before one is done, or the job could start afresh for ever.
        if made and time.monotonic() - started > SHIFT_SECONDS:
            raise Postponed("Waiting for other jobs", delay=timedelta(seconds=5))
        try:
            if recording.has_original and not _is_indexed(recording):
                _index(run, recording)
                made = True
        except (AudioError, FileNotFoundError) as error:
            logger.warning("Recording %d could not be indexed: %s", recording.pk, error)


def _is_indexed(recording: Recording) -> bool:
    seeks = zipfile.is_zipfile(index_path(recording.original_path()))
    return seeks and load_fingerprints(recording.folder) is not None


def _index(run: Run, recording: Recording) -> None:
    from detection.audio.decode import AudioStream
    from detection.features.fingerprints import Fingerprinter

    stream, fingerprinter = AudioStream(recording.original_path()), Fingerprinter()
    progress = run.progress("Indexing a recording")
    for block in stream:
        fingerprinter.add(block)
        progress(stream.duration / (recording.duration or stream.duration))
    draft_indexes(run.folder, stream.seek_index, fingerprinter.frames())
    with locked(recording), run.committing():
        if Recording.objects.filter(pk=recording.pk).exists():
            keep_indexes(run.folder, recording)
