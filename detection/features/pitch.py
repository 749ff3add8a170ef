"""A voice's pitch and how it moves: a singer holds notes, a talker glides, a laugh jumps."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from detection.core.events import SAMPLE_RATE
from detection.features.pooling import band_sums

# The harmonics under 2 kHz carry the pitch.
RATE = 4000
TAPER_SAMPLES, FFT_SIZE = 200, 256
STEPS_A_FRAME = 5
LOWEST, STEPS_A_SEMITONE, SEMITONES = 62.0, 3, 42
PITCH_FEATURES = SEMITONES + 3 * STEPS_A_FRAME + 1
_TAPER = np.hanning(TAPER_SAMPLES).astype(np.float32)


def _combs() -> np.ndarray:
    """For each pitch, teeth at its first and prime harmonics, as in Camacho's SWIPE'.

    Leaving out the other harmonics keeps half the pitch from scoring as well.
    """
    hertz = np.arange(FFT_SIZE // 2 + 1)[:, None] * RATE / FFT_SIZE
    harmonic = hertz / (
        LOWEST * 2 ** (np.arange(SEMITONES * STEPS_A_SEMITONE) / 12 / STEPS_A_SEMITONE)
    )
    combs = np.zeros_like(harmonic)
    for tooth in (1, 2, 3, 5, 7, 11, 13, 17, 19, 23):
        distance = np.abs(harmonic - tooth)
        combs += np.cos(2 * np.pi * harmonic) * np.select(
            [distance < 0.25, distance < 0.75], [1, 0.5]
        )
    combs /= np.sqrt(hertz + 30)
    return (combs / np.linalg.norm(combs.clip(0), axis=0)).astype(np.float32)


_COMBS = _combs()
_SEMITONE_SUMS = band_sums(range(0, _COMBS.shape[1], STEPS_A_SEMITONE), _COMBS.shape[1])


def pitch(samples: np.ndarray, frames: int) -> np.ndarray:
    """(frames, PITCH_FEATURES): each semitone's salience, then the best pitch every 20 ms."""
    low = soxr.resample(samples, SAMPLE_RATE, RATE, "LQ")
    hop = len(low) // (frames * STEPS_A_FRAME)
    padded = np.pad(low, (TAPER_SAMPLES - hop) // 2)
    pieces = sliding_window_view(padded, TAPER_SAMPLES)[::hop] * _TAPER
    loudness = np.sqrt(np.abs(rfft(pieces, FFT_SIZE)))
    salience = loudness @ _COMBS / (np.linalg.norm(loudness, axis=1, keepdims=True) + 1e-2)
    semitones, strength = _peaks(salience)
    voiced = np.clip(strength * 5 - 0.5, 0, 1)
    glide = np.diff(semitones, prepend=semitones[0])
    sure = voiced * np.roll(voiced, 1) * (np.abs(glide) < 3)
    steps = [strength, sure * np.tanh(glide), sure * np.exp(-np.abs(glide) * 4)]
    height = (voiced * (semitones / SEMITONES - 0.4)).reshape(frames, -1).mean(axis=1)
    by_frame = np.square(salience.clip(0)).reshape(frames, STEPS_A_FRAME, -1).sum(axis=1)
    by_semitone = np.sqrt(by_frame @ _SEMITONE_SUMS)
    parts = [by_semitone, *(step.reshape(frames, -1) for step in steps), height[:, None]]
    return np.hstack(parts, dtype=np.float32)


def _peaks(salience: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's highest point in semitones, refined by a parabola, and its height."""
    best = salience[:, 1:-1].argmax(axis=1) + 1
    below, peak, above = (salience[np.arange(len(best)), best + side] for side in (-1, 0, 1))
    shift = (above - below) / np.maximum(2 * (2 * peak - above - below), 1e-6)
    return (best + shift.clip(-0.5, 0.5)) / STEPS_A_SEMITONE, peak
