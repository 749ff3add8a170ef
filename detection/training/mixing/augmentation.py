"""Widens a corpus whose sounds have few sources, so that a long fit cannot learn them by heart."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from detection.core.events import APPLAUSE, BACKGROUNDS, LAUGHTER, MUSIC, SAMPLE_RATE, SPEECH, TOKEN
from detection.training.mixing import effects, synthesis
from detection.training.corpus import Clip, Corpus

IMITATORS = {APPLAUSE: synthesis.applause, "water": synthesis.water, "engine": synthesis.engine}
IMITATIONS_A_SOURCE = 0.15
IMITATION_SAMPLES = 8 * SAMPLE_RATE
ALTERED_SHARE = 0.5


def widened(corpus: Corpus, rng: Generator) -> Corpus:
    """Speech and music have sources enough, and stay as they are."""
    clips = [
        _altered(clip, corpus, rng)
        if clip.label not in (SPEECH, MUSIC) and rng.random() < ALTERED_SHARE
        else clip
        for clip in corpus.clips
    ]
    for label, imitate in IMITATORS.items():
        sources = len({clip.group for clip in corpus.clips if clip.label == label})
        clips += [
            Clip(imitate(IMITATION_SAMPLES, rng), label, f"{label} {index}", "synthetic")
            for index in range(round(IMITATIONS_A_SOURCE * sources))
        ]
    return replace(corpus, clips=tuple(clips))


def _altered(clip: Clip, corpus: Corpus, rng: Generator) -> Clip:
    # A voice stops being one sooner than a noise does.
    change = 0.12 if clip.label in (LAUGHTER, TOKEN) else 0.35
    samples = effects.change_speed(clip.samples, float(np.exp(rng.uniform(-change, change))))
    if clip.label in BACKGROUNDS and rng.random() < 0.4:
        other = np.resize(corpus.draw(clip.label, rng).samples, len(samples))
        gain = effects.amplitude(rng.uniform(-8, 0))
        samples = effects.unit(samples) + effects.unit(other) * gain
    if clip.label in ("wind", "engine") and rng.random() < 0.5:
        samples = samples[::-1]
    samples = effects.equalise(samples, effects.random_curve(rng, 4))
    if rng.random() < 0.3:
        decay, wet = rng.uniform(0.2, 1.2), rng.uniform(-12, 3)
        samples = effects.reverberate(samples, rng, decay=decay, wet=wet)
    if rng.random() < 0.25:
        samples = effects.compress(samples, rng.uniform(1.5, 4))
    if rng.random() < 0.2:
        samples = effects.band_limit(samples, 20, rng.uniform(3000, 7000))
    return replace(clip, samples=effects.unit(samples))
