"""Turns clips into varied sounds at unit level, each with the spans in which it is audible."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from detection.core.events import (
    APPLAUSE,
    BACKGROUNDS,
    LAUGHTER,
    MUSIC,
    SAMPLE_RATE,
    SPEECH,
    Span,
    merge_spans,
)
from detection.core.evidence import runs
from detection.engines.neural.head import SINGING
from recipes.corpus import CHILD, ORATORY, OTHER, Corpus, CorpusClip
from recipes.mixing import effects, noises
from recipes.mixing.tunes import tune

FRAME = SAMPLE_RATE // 50
LONGEST_PAUSE = 0.6
# Played at another speed, a voice has another pitch and vocal tract, and counts as another person.
SPEEDS, FAR_SPEEDS = (0.91, 1.0, 1.0, 1.1), (0.82, 0.91, 1.0, 1.0, 1.1, 1.2)
CHILD_SPEEDS = (0.74, 0.82, 0.91, 1.0)
TREATED_SHARE = 0.5
MUFFLED_SHARES = {"engine": 0.3, "water": 0.1}


@dataclass(frozen=True, eq=False)
class Sound:
    samples: np.ndarray
    audible: list[Span]

    @property
    def duration(self) -> float:
        return len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Voice:
    """One person at one microphone: the same speed, colour and level all through a programme."""

    clips: list[CorpusClip]
    speed: float
    curve: np.ndarray
    level: float

    @classmethod
    def draw(
        cls,
        corpus: Corpus,
        rng: Generator,
        *,
        colour: float,
        spread: float,
        dataset: str = "",
        speeds: tuple[float, ...] = SPEEDS,
    ) -> "Voice":
        clips = corpus.draw_person(rng, dataset)
        speed = float(rng.choice(CHILD_SPEEDS if clips[0].detail == CHILD else speeds))
        return cls(clips, speed, effects.random_curve(rng, colour), -rng.uniform(0, spread))

    @classmethod
    def orator(cls, corpus: Corpus, rng: Generator) -> "Voice":
        clip = corpus.draw(ORATORY, rng)
        return cls([clip], float(rng.choice(SPEEDS)), effects.random_curve(rng, 3), 0)

    @property
    def name(self) -> str:
        return f"{self.clips[0].person} at {self.speed}"

    def utterance(self, rng: Generator, seconds: float) -> Sound:
        clip = self.clips[rng.integers(len(self.clips))]
        return _cut(clip, rng, seconds, self.speed, self.curve)


def short_sound(corpus: Corpus, label: str, rng: Generator) -> Sound:
    """A reaction, or a lone word or a noise that could be taken for one."""
    if label == SPEECH:
        corpus = corpus.lone_words
    if label == APPLAUSE and rng.random() < 0.35:
        return ovation(corpus, rng)
    brief = label == LAUGHTER and rng.random() < 0.3
    seconds = rng.uniform(0.5, 1.5) if brief else rng.uniform(2, 6)

    def one() -> Sound:
        speed = float(np.exp(rng.uniform(-0.28, 0.18)))
        sound = _cut(corpus.draw(label, rng), rng, seconds, speed, effects.random_curve(rng, 2.5))
        if rng.random() < TREATED_SHARE:
            return _levelled(effects.random_treatment(sound.samples, rng))
        return sound

    sound = one()
    if rng.random() >= {LAUGHTER: 0.15, APPLAUSE: 0.25}.get(label, 0):
        return sound
    # Many clips are of one person, while a show has an audience in a hall.
    samples = _together(
        [sound, *(one() for _ in range(rng.integers(1, 6)))], len(sound.samples), rng
    )
    if rng.random() < 0.5:
        samples = effects.reverberate(
            samples, rng, decay=rng.uniform(0.5, 2), wet=rng.uniform(-6, 9)
        )
    return _levelled(_fade(samples, 0.1))


def ovation(corpus: Corpus, rng: Generator) -> Sound:
    """Applause as long as a shower of rain, but it bursts out and dies away."""
    seconds = rng.uniform(4, 15)
    length, samples = round(seconds * SAMPLE_RATE), np.zeros(0, np.float32)
    for _ in range(rng.integers(1, 4)):
        layer = _looped(corpus, APPLAUSE, rng, length)
        samples = samples + layer * rng.uniform(0.3, 1) if len(samples) else layer
    corners = [0, rng.uniform(0.05, 0.8), seconds * rng.uniform(0.3, 0.9), seconds]
    decibels = np.interp(
        np.arange(length) / SAMPLE_RATE, corners, [-20, 0, -2, -rng.uniform(6, 26)]
    )
    samples = (samples * 10 ** (decibels / 20)).astype(np.float32)
    if rng.random() < 0.5:
        # From the stage, a hall's claps blur into a dull hiss.
        samples = effects.reverberate(
            samples, rng, decay=rng.uniform(1, 2.5), wet=rng.uniform(0, 12)
        )
        samples = effects.equalise(samples, np.linspace(20, -rng.uniform(0, 20), 9).clip(max=0))
    return _levelled(_fade(samples, 0.05))


def murmur(corpus: Corpus, length: int, rng: Generator) -> np.ndarray:
    """A crowd in which no one voice can be followed."""
    flat = np.zeros(2)
    voices = [_cut(corpus.draw(SPEECH, rng), rng, 4, rng.uniform(0.9, 1.2), flat) for _ in range(6)]
    crowd = _together(voices * 4, min(length, 6 * SAMPLE_RATE), rng)
    blurred = effects.reverberate(np.tile(crowd, 2), rng, decay=rng.uniform(0.6, 2), wet=12)
    return effects.unit(np.resize(blurred[len(crowd) :], length))


def _together(sounds: list[Sound], length: int, rng: Generator) -> np.ndarray:
    """At unit level, each sound starting at random."""
    samples = np.zeros(length, np.float32)
    for sound in sounds:
        part = sound.samples[:length]
        samples[rng.integers(length - len(part) + 1) :][: len(part)] += part
    return samples / np.float32(effects.rms(samples))


def bed(corpus: Corpus, label: str, rng: Generator, seconds: float) -> Sound:
    """Music or ambience that lasts `seconds`, looped where the clip is shorter."""
    length = round(seconds * SAMPLE_RATE)
    if label == "wind" and rng.random() < 0.2:
        samples = noises.wind(length, rng)
    elif label == MUSIC and rng.random() < 0.1:
        samples = tune(length, rng)
    elif label == OTHER and rng.random() < 0.1:
        samples = murmur(corpus, length, rng)
    else:
        samples = _looped(corpus, label, rng, length)
        if label in BACKGROUNDS and rng.random() < 0.2:
            samples += _looped(corpus, label, rng, length) * effects.amplitude(rng.uniform(-8, 0))
    faded = _fade(effects.unit(samples), rng.uniform(0.02, 0.6))
    return Sound(faded, [Span(0, seconds)])


def plain_bed(corpus: Corpus, label: str, rng: Generator, seconds: float) -> Sound:
    """Nearly as it was recorded, since colour is much of what tells rain, wind and motors apart."""
    speed, curve = float(np.exp(rng.uniform(-0.15, 0.15))), effects.random_curve(rng, 1.5)
    piece = _cut(corpus.draw(label, rng), rng, seconds * speed + 1, speed, curve).samples
    samples = effects.unit(np.resize(_outdoors(piece, label, rng), round(seconds * SAMPLE_RATE)))
    return Sound(_fade(samples, rng.uniform(0.02, 0.4)), [Span(0, seconds)])


def _looped(corpus: Corpus, label: str, rng: Generator, length: int) -> np.ndarray:
    change = 0.15 if label == MUSIC else 0.3
    speed, curve = float(np.exp(rng.uniform(-change, change))), effects.random_curve(rng, 2)
    seconds = length / SAMPLE_RATE * speed + 1
    piece = _cut(corpus.draw(label, rng), rng, seconds, speed, curve).samples
    if label in ("wind", "engine") and rng.random() < 0.3:
        piece = piece[::-1]
    if label != MUSIC and rng.random() < TREATED_SHARE:
        piece = effects.random_treatment(piece, rng)
    return effects.unit(np.resize(_outdoors(piece, label, rng), length))


def _outdoors(samples: np.ndarray, label: str, rng: Generator) -> np.ndarray:
    """Any background rumbles from afar or through a wall, so rumble alone must not mean wind."""
    if label in MUFFLED_SHARES and rng.random() < MUFFLED_SHARES[label]:
        return effects.equalise(samples, np.linspace(0, -rng.uniform(10, 40), 9))
    return samples


def singing(corpus: Corpus, rng: Generator, seconds: float) -> Sound:
    """Sung phrases that last `seconds`."""
    length, curve = round(seconds * SAMPLE_RATE), effects.random_curve(rng, 2.5)
    speed, phrases = float(np.exp(rng.uniform(-0.15, 0.2))), list[np.ndarray]()
    while sum(map(len, phrases)) < length:
        phrase = _cut(corpus.draw(SINGING, rng), rng, rng.uniform(4, 12), speed, curve)
        phrases += [phrase.samples, np.zeros(rng.integers(SAMPLE_RATE // 2), np.float32)]
    return _levelled(_fade(np.concatenate(phrases)[:length], 0.05))


@lru_cache(maxsize=2**14)
def _audible_in(clip: CorpusClip) -> list[Span]:
    return _audible(clip.samples)


def _cut(
    clip: CorpusClip, rng: Generator, seconds: float, speed: float, curve: np.ndarray
) -> Sound:
    """Up to `seconds` of the clip, from a place where it is audible."""
    audible = _audible_in(clip)
    lengths = np.array([span.duration for span in audible])
    chosen = audible[rng.choice(len(audible), p=lengths / lengths.sum())]
    start = chosen.start + rng.uniform(0, max(0, chosen.duration - seconds))
    end = min(start + seconds, audible[-1].end + 0.15)
    piece = clip.samples[round(max(0, start - 0.06) * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
    return _levelled(_fade(effects.equalise(effects.change_speed(piece, speed), curve), 0.03))


def _levelled(samples: np.ndarray) -> Sound:
    power = _frame_power(samples)
    active = power[power >= power.max() / 1000]
    return Sound(samples / np.float32(np.sqrt(active.mean())), _audible(samples))


def _audible(samples: np.ndarray) -> list[Span]:
    level = 10 * np.log10(_frame_power(samples))
    floor, loud = np.quantile(level, [0.05, 0.97])
    threshold = min(max(loud - 32, floor + 5), loud - 16)
    seconds = runs(level >= threshold) * FRAME / SAMPLE_RATE
    return merge_spans((Span(*pair) for pair in seconds.tolist()), gap=LONGEST_PAUSE)


def _frame_power(samples: np.ndarray) -> np.ndarray:
    frames = np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)
    return np.einsum("ij,ij->i", frames, frames) / FRAME + 1e-14


def _fade(samples: np.ndarray, seconds: float) -> np.ndarray:
    ramp = np.linspace(0, 1, min(round(seconds * SAMPLE_RATE), len(samples) // 2), dtype=np.float32)
    samples[: len(ramp)] *= ramp
    samples[len(samples) - len(ramp) :] *= ramp[::-1]
    return samples
