"""Filled-pause detection after Goto, Itou and Hayamizu (1999).

A vowel is held where, for a while, the sound is voiced, its pitch glides slowly and its spectral
envelope barely changes. Fillers and sung notes pass too, so this is only a gate.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detection.core.events import SAMPLE_RATE
from detection.core.evidence import runs

HOP_SAMPLES = 160
FRAME_SAMPLES = 640
FFT_SIZE = 1024
PERIODS = range(SAMPLE_RATE // 600, SAMPLE_RATE // 70)
BAND_EDGES = np.round(np.array([100, 500, 1000, 1600, 2400, 4000]) * FFT_SIZE / SAMPLE_RATE)
MIN_PERIODICITY = 0.4
MAX_OCTAVES_A_FRAME = 0.06
MAX_DECIBELS_A_FRAME = 2.5
MIN_FRAMES = 15


def held_vowels(samples: np.ndarray) -> np.ndarray:
    """A flag for every 10 ms of the audio."""
    count = -(-len(samples) // HOP_SAMPLES)
    padded = np.pad(samples, FRAME_SAMPLES // 2)
    frames = sliding_window_view(padded, FRAME_SAMPLES)[::HOP_SAMPLES][:count]
    taper = np.hanning(FRAME_SAMPLES)
    power = np.abs(np.fft.rfft(frames * taper, FFT_SIZE)) ** 2 + 1e-20
    periodicity, octaves = _pitch(power, taper)
    bands = 10 * np.log10(np.add.reduceat(power, BAND_EDGES.astype(int), axis=1)[:, :-1])
    envelope = bands - bands.mean(axis=1, keepdims=True)
    # A pitch tracker slips by whole octaves; the voice does not.
    glide = np.abs((np.diff(octaves, prepend=octaves[:1]) + 0.5) % 1 - 0.5)
    change = np.abs(np.diff(envelope, axis=0, prepend=envelope[:1])).mean(axis=1)
    steady = (
        (periodicity > MIN_PERIODICITY)
        & (glide < MAX_OCTAVES_A_FRAME)
        & (change < MAX_DECIBELS_A_FRAME)
    )
    held = np.zeros(count, bool)
    for first, end in runs(steady):
        held[first:end] = end - first >= MIN_FRAMES
    return held


def _pitch(power: np.ndarray, taper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strength and the log2 period of each frame's autocorrelation peak."""
    correlation = np.fft.irfft(power)
    of_taper = np.fft.irfft(np.abs(np.fft.rfft(taper, FFT_SIZE)) ** 2)
    lags = np.array(PERIODS)
    normalised = correlation[:, lags] / correlation[:, :1] / (of_taper[lags] / of_taper[0])
    # The slope prefers a period to its multiples.
    best = np.argmax(normalised * (1 - 0.2 * lags / lags[-1]), axis=1)
    return normalised[np.arange(len(best)), best], np.log2(lags[best])
