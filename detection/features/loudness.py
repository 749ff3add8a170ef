"""The level of a recording, ten times a second."""

import numpy as np

from detection.events import SAMPLE_RATE
from detection.evidence import LEVEL_HOP

FRAME_SAMPLES = round(LEVEL_HOP * SAMPLE_RATE)
FLOOR = -120.0


def loudness(samples: np.ndarray) -> np.ndarray:
    """Decibels below full scale for each frame; a constant offset counts as no sound."""
    frames = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES), mode="edge")
    power = frames.reshape(-1, FRAME_SAMPLES).var(axis=1)
    return 10 * np.log10(np.maximum(power, np.float32(10 ** (FLOOR / 10))))
