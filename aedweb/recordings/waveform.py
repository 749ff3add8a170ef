"""A recording's waveform: the stored one, or as much as its first analysis has decoded."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from aedweb.recordings.models import Recording
from detection.audio.peaks import Peaks
from detection.core.errors import ModelError


def draft_name(recording: Recording) -> str:
    """What a job calls the waveform in its scratch folder."""
    return f"peaks-{recording.pk}.npz"


def load_peaks(recording: Recording) -> Peaks:
    if recording.peaks:
        with suppress(FileNotFoundError, ModelError):
            return _stored(recording.peaks.path)
    # The job may finish, and take its folder with it, at any moment.
    with suppress(FileNotFoundError):
        for draft in settings.SCRATCH_DIR.glob(f"job-*/{draft_name(recording)}"):
            return Peaks.load(draft)
    return Peaks()


@lru_cache(maxsize=4)
def _stored(path: str) -> Peaks:
    """Zooming asks for the same waveform many times a second."""
    return Peaks.load(Path(path))
