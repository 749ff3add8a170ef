"""Fingerprints the recordings whose analysis left none: those of an earlier version or a backup."""

import logging
import time
from datetime import timedelta

import numpy as np

from aedweb.analyses.rebuild import locked
from aedweb.jobs.run import Postponed, Run
from aedweb.recordings import files
from aedweb.recordings.fingerprints import FINGERPRINTS, load_fingerprints
from aedweb.recordings.models import Recording
from detection.core.errors import AudioError

logger = logging.getLogger(__name__)

# Then the lane's other jobs get a turn.
SHIFT_SECONDS = 60


def fingerprint_recordings(run: Run) -> None:
    started, made = time.monotonic(), False
    for recording in list(Recording.objects.exclude(summary=None).defer("description", "tags")):
        if made and time.monotonic() - started > SHIFT_SECONDS:
            raise Postponed("Waiting for other jobs", delay=timedelta(seconds=5))
        if load_fingerprints(recording.folder) is None:
            try:
                _fingerprint(run, recording)
                made = True
            except (AudioError, FileNotFoundError) as error:
                logger.warning("Recording %d has no fingerprints: %s", recording.pk, error)


def _fingerprint(run: Run, recording: Recording) -> None:
    from detection.audio.decode import AudioStream
    from detection.features.fingerprints import Fingerprinter

    stream, fingerprinter = AudioStream(recording.original_path()), Fingerprinter()
    progress = run.progress("Fingerprinting a recording")
    for block in stream:
        fingerprinter.add(block)
        progress(stream.duration / (recording.duration or stream.duration))
    np.save(run.folder / FINGERPRINTS, fingerprinter.frames())
    with locked(recording), run.committing():
        if Recording.objects.filter(pk=recording.pk).exists():
            files.keep(run.folder / FINGERPRINTS, recording, FINGERPRINTS)
