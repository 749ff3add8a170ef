"""Made-up music, in which tune 0 is the jingle."""

import numpy as np

from detection.core.events import SAMPLE_RATE


def tune(seed, seconds=3):
    rng, time = np.random.default_rng(seed), np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    notes = [
        sum(np.sin(2 * np.pi * pitch * n * time) / n for pitch in chord for n in range(1, 6))
        for chord in rng.uniform(200, 700, (4 * seconds, 2))
    ]
    return (np.concatenate([note * np.exp(-6 * time) for note in notes]) / 8).astype(np.float32)


def programme(seed, jingles_at):
    samples = tune(seed, 30)
    for start in jingles_at:
        samples[round(start * SAMPLE_RATE) :][: 3 * SAMPLE_RATE] = tune(0)
    return samples
