"""Turns clips into varied sounds at unit level, each with the spans in which it is audible."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    MUSIC,
    SAMPLE_RATE,
    SPEECH,
    TOKEN,
    Span,
    merge_spans,
)
from detection.core.scores import runs
from detection.training.mixing import effects, noises
from detection.training.corpus import Clip, Corpus
from detection.training.mixing.tunes import tune

FRAME = SAMPLE_RATE // 50
LONGEST_PAUSE = 0.6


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

    clips: list[Clip]
    speed: float
    curve: np.ndarray
    level: float

    @classmethod
    def draw(
        cls, corpus: Corpus, rng: Generator, *, colour: float, spread: float, dataset: str = ""
    ) -> "Voice":
        group = corpus.draw(SPEECH, rng, dataset).group
        clips = [clip for clip in corpus.clips if clip.group == group and clip.label == SPEECH]
        curve = effects.random_curve(rng, colour)
        return cls(clips, rng.uniform(0.92, 1.08), curve, -rng.uniform(0, spread))

    def utterance(self, rng: Generator, seconds: float) -> Sound:
        clip = self.clips[rng.integers(len(self.clips))]
        return _cut(clip, rng, seconds, self.speed, self.curve)


def short_sound(corpus: Corpus, label: str, rng: Generator) -> Sound:
    """A reaction, or a lone word or a noise that could be taken for one."""
    if label == SPEECH:
        corpus = corpus.lone_words
    brief = label == LAUGHTER and rng.random() < 0.3
    seconds = rng.uniform(0.5, 1.5) if brief else rng.uniform(2, 6)

    def one() -> Sound:
        speed = float(np.exp(rng.uniform(-0.22, 0.18)))
        return _cut(corpus.draw(label, rng), rng, seconds, speed, effects.random_curve(rng, 2.5))

    sound = one()
    if rng.random() >= {LAUGHTER: 0.2, APPLAUSE: 0.45}.get(label, 0):
        return sound
    # Most clips are of one person, while a show has an audience in a hall.
    samples = _together(
        [sound, *(one() for _ in range(rng.integers(1, 6)))], len(sound.samples), rng
    )
    if label == APPLAUSE and rng.random() < 0.4:
        samples += _cheers(corpus, len(samples), rng) * effects.amplitude(rng.uniform(-10, 5))
    if rng.random() < 0.5:
        samples = effects.reverberate(
            samples, rng, decay=rng.uniform(0.5, 2), wet=rng.uniform(-6, 9)
        )
    return _levelled(_fade(samples, 0.1))


def _cheers(corpus: Corpus, length: int, rng: Generator) -> np.ndarray:
    """Many raised voices, too blurred to be talk."""
    clips = [corpus.draw(str(rng.choice([SPEECH, TOKEN], p=[0.7, 0.3])), rng) for _ in range(10)]
    curve = np.linspace(-20, 10, 9).clip(max=0)
    voices = [_cut(clip, rng, 5, rng.uniform(1.1, 1.7), curve) for clip in clips]
    return effects.reverberate(_together(voices, length, rng), rng, decay=2, wet=15)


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
    elif label == MUSIC and rng.random() < 0.08:
        samples = tune(length, rng)
    else:
        change = 0.15 if label == MUSIC else 0.22
        speed = float(np.exp(rng.uniform(-change, change)))
        curve = effects.random_curve(rng, 2)
        piece = _cut(corpus.draw(label, rng), rng, seconds * speed + 1, speed, curve).samples
        samples = np.resize(piece, length)
    faded = _fade(effects.unit(samples), rng.uniform(0.02, 0.6))
    return Sound(faded, [Span(0, seconds)])


def _cut(clip: Clip, rng: Generator, seconds: float, speed: float, curve: np.ndarray) -> Sound:
    """Up to `seconds` of the clip, from a place where it is audible."""
    audible = _audible(clip.samples)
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
