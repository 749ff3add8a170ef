"""Synthetic tunes of one to three voices. Jingles are this sparse; the corpus's songs are not."""

import numpy as np
from numpy.random import Generator

from detection.core.events import SAMPLE_RATE
from recipes.mixing.effects import reverberate, rms

SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 4, 7, 9), tuple(range(12)))


def tune(length: int, rng: Generator) -> np.ndarray:
    """At unit level."""
    steps = np.add.outer([0, 12], SCALES[rng.integers(len(SCALES))]).ravel()
    pitches = 2 ** (rng.uniform(7, 8.8) + steps / 12)
    beat = rng.uniform(0.13, 0.5)
    octaves = (1, 0.5, 1)[: rng.integers(1, 4)]
    samples = np.sum([_voice(length, pitches * x, beat, rng) for x in octaves], axis=0)
    if rng.random() < 0.6:
        samples = reverberate(samples, rng, decay=rng.uniform(0.3, 1.5), wet=rng.uniform(-15, 0))
    return samples / np.float32(rms(samples))


def chimes(length: int, rng: Generator) -> np.ndarray:
    """One slow voice of nearly pure notes, which only the melody tells from time pips."""
    steps = np.add.outer([0, 12], SCALES[rng.integers(len(SCALES))]).ravel()
    pitches = 2 ** (rng.uniform(7.3, 9.5) + steps / 12)
    samples = _voice(length, pitches, rng.uniform(0.2, 0.6), rng, partials=(1, 4), longest_ring=1.2)
    if rng.random() < 0.3:
        samples = reverberate(samples, rng, decay=rng.uniform(0.3, 1.5), wet=rng.uniform(-15, 0))
    return samples / np.float32(rms(samples))


def _voice(
    length: int,
    pitches: np.ndarray,
    beat: float,
    rng: Generator,
    partials: tuple[int, int] = (2, 9),
    longest_ring: float = 2.5,
) -> np.ndarray:
    """Plucked or held, by chance."""
    harmonics = np.arange(rng.integers(*partials)) + 1
    strengths = rng.uniform(0.2, 1, len(harmonics)) / harmonics ** rng.uniform(0.7, 2)
    decay, attack, ring = (
        rng.uniform(0, 6),
        10 ** rng.uniform(-3, -1.2),
        rng.uniform(1, longest_ring),
    )
    samples, start = np.zeros(length, np.float32), 0
    while start < length:
        seconds, pitch = beat * rng.choice([1, 1, 2]), rng.choice(pitches)
        room = samples[start : start + round(seconds * ring * SAMPLE_RATE)]
        time = np.arange(len(room), dtype=np.float32) / SAMPLE_RATE
        waves = np.sin(np.outer((2 * np.pi * pitch * harmonics).astype(np.float32), time))
        envelope = np.exp(-decay * time) * (time / attack).clip(0, 1) * (time[::-1] * 50).clip(0, 1)
        room += (strengths * (pitch * harmonics < SAMPLE_RATE / 2)) @ waves * envelope
        start += round(seconds * SAMPLE_RATE)
    return samples
