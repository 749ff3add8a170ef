"""The level of a recording ten times a second, and a slow gain control that evens it out."""

from collections.abc import Iterable, Iterator

import numpy as np

from detection.core.events import SAMPLE_RATE, Span
from detection.core.evidence import LEVEL_HOP, frames_of
from detection.core.streams import windows, windows_in_context

FRAME_SAMPLES = round(LEVEL_HOP * SAMPLE_RATE)
FLOOR = -120.0
# Dither on 16-bit silence stays under this.
DIGITAL_SILENCE = -90.0

# Features must not depend on how loud a recording was made, so it is brought to this.
TARGET_DB = -20.0
# Any more would turn the hiss of an empty track into a sound.
MAX_GAIN_DB = 30.0
# Slow enough that pauses and fades stay quiet.
RELEASE_DB_PER_SECOND = 0.1
CHUNK = 30 * SAMPLE_RATE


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


def levelled(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The audio, a second at a time, with its loudest recent second brought to `TARGET_DB`."""
    gain_db = None
    for chunk in windows(blocks, CHUNK):
        seconds = list(windows([chunk], SAMPLE_RATE))
        levels = [10 * np.log10(second.var(dtype=np.float64) + 1e-20) for second in seconds]
        allowed = [min(MAX_GAIN_DB, float(TARGET_DB - level)) for level in levels]
        if gain_db is None:
            # A quiet opening is judged by what follows it.
            gain_db = min(allowed)
        for second, limit in zip(seconds, allowed, strict=True):
            previous, gain_db = gain_db, min(gain_db + RELEASE_DB_PER_SECOND, limit)
            ramp = np.linspace(10 ** (previous / 20), 10 ** (gain_db / 20), len(second))
            yield (second * ramp).astype(np.float32)


def levelled_chunks(
    blocks: Iterable[np.ndarray], *, margin: int, unit: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Chunks of levelled audio with `margin` samples on each side, and the length without them.

    The recording is mirrored at both ends, and the last chunk filled up to a multiple of `unit`.
    """
    for samples, own in windows_in_context(levelled(blocks), CHUNK, margin):
        length = own.stop - own.start
        padded = np.pad(samples, (margin, margin + unit), "symmetric")
        yield padded[own.start : own.stop + -length % unit + 2 * margin], length
