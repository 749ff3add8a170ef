"""Adds synthetic and resynthesised clips for the sounds of which a corpus has few or none."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from detection.core.events import APPLAUSE, SAMPLE_RATE, SPEECH, TOKEN
from detection.training.corpus import ORATORY, OTHER, RESTYLED, SINGING, Clip, Corpus
from detection.training.mixing import noises, resynthesis, synthesis

SYNTHESISERS = (
    (APPLAUSE, synthesis.applause, 0.2),
    ("water", synthesis.water, 0.1),
    ("engine", synthesis.engine, 0.1),
    (OTHER, noises.signal_tones, 0.06),
)
# The clips of each kind that are made for every hundred speakers.
SYNTHETIC, SUNG, DECLAIMED, CONVERSATIONAL, INTERJECTIONS = 20, 70, 45, 80, 30
PIECE_SAMPLES = 8 * SAMPLE_RATE


def augmented(corpus: Corpus, cache: Path, rng: Generator) -> Corpus:
    """The new clips are kept in the file `cache`."""
    if not cache.exists():
        clips = [*_synthetic(corpus, rng), *_resynthesised(corpus, rng)]
        Corpus(tuple(clips), ()).save_clips(cache)
    return replace(corpus, clips=corpus.clips + Corpus.read_clips(cache))


def _synthetic(corpus: Corpus, rng: Generator) -> Iterator[Clip]:
    count = _count(corpus, SYNTHETIC)
    for label, synthesise, share in SYNTHESISERS:
        weight = share * corpus.weight_of(label) / count
        for index in range(count):
            samples = synthesise(PIECE_SAMPLES, rng)
            yield Clip(samples, label, f"{label} {index}", "synthetic", weight=weight)


def _resynthesised(corpus: Corpus, rng: Generator) -> Iterator[Clip]:
    def piece(samples: np.ndarray) -> np.ndarray:
        return samples[rng.integers(max(1, len(samples) - PIECE_SAMPLES)) :][:PIECE_SAMPLES]

    def syllable(samples: np.ndarray) -> np.ndarray:
        return resynthesis.longest_syllable(piece(samples))

    def copies(
        label: str,
        style: resynthesis.Style,
        count: int,
        cut: Callable[[np.ndarray], np.ndarray],
        weight: float = 1.0,
    ) -> Iterator[Clip]:
        for _ in range(count):
            clips = corpus.draw_person(rng)
            clip = clips[rng.integers(len(clips))]
            if (samples := resynthesis.restyled(cut(clip.samples), style, rng)) is not None:
                yield replace(clip, samples=samples, label=label, weight=weight)

    songs, short = _count(corpus, SUNG), _count(corpus, INTERJECTIONS)
    yield from copies(SINGING, resynthesis.sung, songs, piece, corpus.weight_of(SINGING) / songs)
    yield from copies(ORATORY, resynthesis.declaimed, _count(corpus, DECLAIMED), piece)
    yield from copies(RESTYLED, resynthesis.conversational, _count(corpus, CONVERSATIONAL), piece)
    weight = 0.5 * corpus.weight_of(TOKEN) / short
    yield from copies(TOKEN, resynthesis.exclaimed, short, syllable, weight)
    for clip in copies(SPEECH, resynthesis.hesitant, short, syllable, 0.5):
        yield replace(clip, person="")


def _count(corpus: Corpus, per_hundred_speakers: int) -> int:
    return max(1, per_hundred_speakers * len(corpus.people) // 100)
