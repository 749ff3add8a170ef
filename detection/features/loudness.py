"""The level of a recording, ten times a second."""

import numpy as np

from detection.core.events import SAMPLE_RATE, Span
from detection.core.evidence import LEVEL_HOP
from detection.core.scores import frames_of

FRAME_SAMPLES = round(LEVEL_HOP * SAMPLE_RATE)
FLOOR = -120.0
# Dither on 16-bit silence stays under this.
DIGITAL_SILENCE = -90.0


def loudness(samples: np.ndarray) -> np.ndarray:
    """Decibels below full scale for each frame; a constant offset counts as no sound."""
    frames = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES), mode="edge")
    power = frames.reshape(-1, FRAME_SAMPLES).var(axis=1)
    return 10 * np.log10(np.maximum(power, np.float32(10 ** (FLOOR / 10))))


def programme_level(levels: np.ndarray) -> float:
    """How loud the recording is while something happens: the upper part of its audible frames."""
    audible = levels[levels > DIGITAL_SILENCE]
    return float(np.quantile(audible, 0.85)) if len(audible) else FLOOR


def noise_floor(levels: np.ndarray) -> float:
    """The level in the pauses."""
    return float(np.quantile(levels, 0.05)) if len(levels) else FLOOR


def level_over(levels: np.ndarray, span: Span) -> float:
    """The level of the mean power within a span."""
    within = levels[frames_of(span, LEVEL_HOP)].astype(np.float64)
    return float(10 * np.log10(np.mean(10 ** (within / 10)))) if len(within) else FLOOR


def quietest(levels: np.ndarray, span: Span) -> float:
    """When the quietest frame of a span starts."""
    frames = frames_of(span, LEVEL_HOP)
    within = levels[frames]
    return round((frames.start + int(within.argmin())) * LEVEL_HOP, 3) if len(within) else span.end
