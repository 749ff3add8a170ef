"""The files made from a recording's sound: playback copy, waveform, seek index and fingerprints."""

import logging
import time
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np

from aedweb.analyses.rebuild import locked
from aedweb.jobs.models import ACTIVE, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Postponed, Run, Superseded
from aedweb.recordings import files
from aedweb.recordings.files import FINGERPRINTS, load_fingerprints
from aedweb.recordings.models import Recording
from detection.audio.peaks import Peaks
from detection.audio.seek_index import SeekIndex, index_path
from detection.core.errors import AudioError

PLAYBACK = "playback.m4a"
PEAKS = "peaks.npz"
logger = logging.getLogger(__name__)
SEEK_INDEX = "seek-index"
# Then the lane's other jobs get a turn.
SHIFT_SECONDS = 60


def request_playback(recording: Recording, *, bulk: bool = False) -> None:
    """Unless both files are whole, or on their way."""
    if files.is_whole(recording.playback) and files.is_whole(recording.peaks):
        return
    with locked(recording):
        row = Recording.objects.filter(pk=recording.pk)
        if row.exclude(playback_job__state__in=ACTIVE).exists():
            title = f"Make the playback copy of {recording}"
            job = enqueue(make_playback, title, Lane.RENDER, bulk=bulk, recording_id=recording.pk)
            row.update(playback_job=job)


def make_playback(run: Run, recording_id: int) -> None:
    from detection.audio.decode import AudioStream

    if not (recording := Recording.objects.filter(pk=recording_id).first()):
        raise Superseded
    stream = AudioStream(recording.original_path(), run.folder / PLAYBACK)
    peaks, progress = Peaks(), run.progress("Making the playback copy")
    for block in stream:
        peaks.add(block)
        progress(stream.duration / (recording.duration or stream.duration))
    peaks.save(run.folder / PEAKS)
    for path in run.folder.iterdir():
        files.flush_to_disk(path)
    with locked(recording), run.finishing():
        recording.playback = files.keep(run.folder / PLAYBACK, recording, PLAYBACK)
        recording.peaks = files.keep(run.folder / PEAKS, recording, PEAKS)
        recording.save(update_fields=["playback", "peaks"])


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
