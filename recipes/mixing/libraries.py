"""Mixes libraries of episodes in which each voice comes back, never with the same words."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from detection.core.events import FEMALE, MALE, MUSIC, SAMPLE_RATE, SPEECH, Event, Span
from detection.engines.neural.head import SINGING
from recipes.corpus import CHILD
from recipes.files import read_audio
from recipes.mixing import effects
from recipes.mixing.programmes import Programme

LIBRARY_VOICES, EPISODE_VOICES = 50, 3
# A voice's speech is shared out among two to four episodes, each with two turns of it.
LEAST_SECONDS, MOST_SECONDS, SECONDS_AN_EPISODE = 7, 30, 7
BEDS, BED_SHARE = 20, 0.3
PAUSE = SAMPLE_RATE // 2


def read_sources(corpus: Path, split: str) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
    """The speech of each group that is known to be one voice, and some music to lay under it."""
    with (corpus / "clips.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    clips, seconds = defaultdict(list), defaultdict[str, float](float)
    for row in rows:
        known = row["label"] == SPEECH and row["detail"] in (FEMALE, MALE, CHILD)
        if known and seconds[row["group"]] < MOST_SECONDS:
            clips[row["group"]].append(corpus / row["file"])
            seconds[row["group"]] += float(row["seconds"])
    voices = {
        name: np.concatenate([effects.unit(read_audio(x)) for x in files])[
            : MOST_SECONDS * SAMPLE_RATE
        ]
        for name, files in clips.items()
        if seconds[name] >= LEAST_SECONDS
    }
    music = [row for row in rows if row["label"] == MUSIC and row["detail"] != SINGING]
    return voices, [read_audio(corpus / row["file"]) for row in music[:: len(music) // BEDS + 1]]


def mix_library(
    voices: Mapping[str, np.ndarray], beds: Sequence[np.ndarray], rng: Generator, *, harsh: bool
) -> Iterator[Programme]:
    """With `harsh`, each appearance has its own room and each episode its own channel."""
    left = {
        name: np.array_split(speech, max(2, len(speech) // (SECONDS_AN_EPISODE * SAMPLE_RATE)))
        for name, speech in voices.items()
    }
    while waiting := [name for name in left if left[name]]:
        waiting.sort(key=lambda name: (-len(left[name]), rng.random()))
        cast = {name: left[name].pop() for name in waiting[:EPISODE_VOICES]}
        yield _episode(cast, beds[int(rng.integers(len(beds)))], rng, harsh=harsh)


def _episode(
    cast: Mapping[str, np.ndarray], bed: np.ndarray, rng: Generator, *, harsh: bool
) -> Programme:
    turns = {name: np.array_split(_recorded(x, rng, harsh=harsh), 2) for name, x in cast.items()}
    parts, events, start = [], [], 0
    for half in range(2):
        for name in cast:
            parts.append(np.pad(turns[name][half], (0, PAUSE)))
            span = Span(start / SAMPLE_RATE, (start + len(turns[name][half])) / SAMPLE_RATE)
            events.append(Event(span, SPEECH, speaker=name))
            start += len(parts[-1])
    mix = np.concatenate(parts) + rng.normal(0, effects.amplitude(-rng.uniform(30, 55)), start)
    if rng.random() < BED_SHARE:
        mix += np.resize(effects.unit(bed), start) * effects.amplitude(-rng.uniform(12, 22))
    mix = (mix / np.abs(mix).max()).astype(np.float32)
    mix = effects.random_channel(mix, rng) if harsh else mix * rng.uniform(0.2, 0.9)
    return Programme("voices", mix.astype(np.float32), tuple(events))


def _recorded(speech: np.ndarray, rng: Generator, *, harsh: bool) -> np.ndarray:
    if harsh:
        speech = effects.random_treatment(speech, rng)
    else:
        speech = effects.equalise(speech, effects.random_curve(rng, 1.5))
    return effects.unit(speech) * effects.amplitude(rng.normal(0, 2))
