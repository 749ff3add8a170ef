"""Adds synthetic and resynthesised clips for the sounds of which a corpus has few or none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from numpy.random import Generator

from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    SAMPLE_RATE,
    SPEECH,
    TOKEN,
    spans_of,
    subtract_spans,
)
from detection.engines.neural.head import COUGH, SINGING
from recipes.corpus import ORATORY, OTHER, RESTYLED, Corpus, CorpusClip
from recipes.mixing import noises, resynthesis, synthesis

SYNTHESISERS = (
    (APPLAUSE, synthesis.applause, 0.05),
    ("water", synthesis.water, 0.1),
    ("engine", synthesis.engine, 0.1),
    (OTHER, noises.signal_tones, 0.06),
)
# The clips of each kind that are made for every hundred speakers.
SYNTHETIC, SUNG, DECLAIMED, CONVERSATIONAL, INTERJECTIONS = 20, 70, 45, 80, 30
CHANTED = 45
PIECE_SAMPLES = 8 * SAMPLE_RATE
# Plain rain and surf, which are close to hiss, and the calls that are close to a laugh.
HARD_DETAILS = {
    "water": "rain|wave|sea|stream|river|fall|running|雨",
    OTHER: "dog|hen|crow|sheep|gull",
    COUGH: "cough|breath",
}
HARD_WEIGHT = 2
SHORTEST_LAUGH = 0.5


def augmented(corpus: Corpus, cache: Path, rng: Generator) -> Corpus:
    """With more weight on the sounds that are most often confused. `cache` keeps the new clips."""
    if not cache.exists():
        made = chain(_synthetic(corpus, rng), _resynthesised(corpus, rng))
        Corpus(tuple(made), ()).save_clips(cache)
    clips = (*map(_weighted, corpus.clips), *_laughs_in_talk(corpus), *Corpus.read_clips(cache))
    return replace(corpus, clips=clips)


def _laughs_in_talk(corpus: Corpus) -> Iterator[CorpusClip]:
    """The laughs that nobody talks over in real meetings, which are unlike acted ones."""
    for excerpt in corpus.excerpts:
        laughs, talk = (spans_of(excerpt.events, label) for label in (LAUGHTER, SPEECH))
        for span in subtract_spans(laughs, talk):
            if span.duration >= SHORTEST_LAUGH:
                first, end = (round(time * SAMPLE_RATE) for time in (span.start, span.end))
                yield CorpusClip(excerpt.samples[first:end], LAUGHTER, excerpt.group, "meetings")


def _weighted(clip: CorpusClip) -> CorpusClip:
    hard = clip.label in HARD_DETAILS and re.search(HARD_DETAILS[clip.label], clip.detail, re.I)
    return replace(clip, weight=clip.weight * HARD_WEIGHT) if hard else clip


def _synthetic(corpus: Corpus, rng: Generator) -> Iterator[CorpusClip]:
    count = _count(corpus, SYNTHETIC)
    for label, synthesise, share in SYNTHESISERS:
        weight = share * corpus.weight_of(label) / count
        for index in range(count):
            samples = synthesise(PIECE_SAMPLES, rng)
            yield CorpusClip(samples, label, f"{label} {index}", "synthetic", weight=weight)


def _resynthesised(corpus: Corpus, rng: Generator) -> Iterator[CorpusClip]:
    copies = partial(_copies, corpus, rng)
    songs, short = _count(corpus, SUNG), _count(corpus, INTERJECTIONS)
    yield from copies(SINGING, resynthesis.sung, songs, weight=corpus.weight_of(SINGING) / songs)
    yield from copies(ORATORY, resynthesis.declaimed, _count(corpus, DECLAIMED))
    yield from copies(ORATORY, resynthesis.chanted, _count(corpus, CHANTED))
    yield from copies(RESTYLED, resynthesis.conversational, _count(corpus, CONVERSATIONAL))
    weight = 0.5 * corpus.weight_of(TOKEN) / short
    yield from copies(TOKEN, resynthesis.exclaimed, short, weight=weight, syllable=True)
    for clip in copies(SPEECH, resynthesis.hesitant, short, weight=0.5, syllable=True):
        yield replace(clip, person="")


def _copies(
    corpus: Corpus,
    rng: Generator,
    label: str,
    style: resynthesis.Style,
    count: int,
    *,
    weight: float = 1.0,
    syllable: bool = False,
) -> Iterator[CorpusClip]:
    """Random pieces of speech, or one syllable of each, in another style."""
    for _ in range(count):
        clips = corpus.draw_person(rng)
        clip = clips[rng.integers(len(clips))]
        start = rng.integers(max(1, len(clip.samples) - PIECE_SAMPLES))
        piece = clip.samples[start : start + PIECE_SAMPLES]
        piece = resynthesis.longest_syllable(piece) if syllable else piece
        if (samples := resynthesis.restyled(piece, style, rng)) is not None:
            yield replace(clip, samples=samples, label=label, weight=weight)


def _count(corpus: Corpus, per_hundred_speakers: int) -> int:
    return max(1, per_hundred_speakers * len(corpus.people) // 100)
