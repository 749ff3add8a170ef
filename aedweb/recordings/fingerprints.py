"""A recording's audio fingerprints: a file in its folder, made again wherever it is missing."""

from pathlib import Path

import numpy as np
from django.conf import settings

FINGERPRINTS = "fingerprints.npy"


def load_fingerprints(folder: str) -> np.ndarray | None:
    """Those in a `Recording.folder`, read as they are used. None if missing or cut short."""
    try:
        return np.asarray(np.load(Path(settings.MEDIA_ROOT, folder, FINGERPRINTS), mmap_mode="r"))
    except (EOFError, FileNotFoundError, ValueError):
        return None
