"""Gives recorded speech another melody and rhythm, with Praat's overlap-add resynthesis.

The same voices then sing, declaim, hesitate and exclaim. Both sides of each distinction pass
through the resynthesis, so its artefacts tell a fit nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import parselmouth
from numpy.random import Generator
from parselmouth.praat import call, run
from scipy import ndimage, signal

from detection.core.events import SAMPLE_RATE
from detection.core.evidence import runs
from recipes.mixing.tunes import SCALES

STEP = 0.01
SHORTEST_SYLLABLE = 5


@dataclass(frozen=True)
class Prosody:
    """At every `STEP`: the pitch in semitones over 1 Hz, and how much longer the step is made."""

    semitones: np.ndarray
    stretch: np.ndarray


Style = Callable[[Prosody, list[slice], Generator], Prosody]


def restyled(samples: np.ndarray, style: Style, rng: Generator) -> np.ndarray | None:
    """`None` where too little of the sound is voiced."""
    sound = parselmouth.Sound(samples.astype(np.float64), SAMPLE_RATE)
    track = sound.to_pitch(STEP, 65, 600)
    hertz, times = track.selected_array["frequency"], track.xs()
    voiced = hertz > 0
    syllables = _syllables(samples, times, voiced)
    if not syllables:
        return None
    semitones = np.interp(times, times[voiced], 12 * np.log2(hertz[voiced]))
    new = style(Prosody(semitones, np.ones(len(times))), syllables, rng)
    manipulation = call([sound, track], "To Manipulation")
    for kind, values in (("pitch", 2 ** (new.semitones / 12)), ("duration", new.stretch)):
        tier = call(f"Create {kind.title()}Tier", kind, 0, sound.duration)
        for time, value in zip(times[::2], values[::2], strict=True):
            call(tier, "Add point", time, value)
        call([manipulation, tier], f"Replace {kind} tier")
    run(f"random_initializeWithSeedUnsafelyButPredictably ({rng.integers(2**31)})")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0].astype(np.float32)


def _syllables(samples: np.ndarray, times: np.ndarray, voiced: np.ndarray) -> list[slice]:
    """Voiced runs, cut where the level dips."""
    power = ndimage.uniform_filter1d(np.square(samples), SAMPLE_RATE // 25)
    level = 10 * np.log10(power[(times * SAMPLE_RATE).astype(int)].clip(1e-10))
    syllables = []
    for first, end in runs(voiced):
        dips = first + signal.find_peaks(-level[first:end], prominence=2.5, distance=10)[0]
        syllables += [slice(a, b) for a, b in pairwise([first, *dips, end])]
    return [part for part in syllables if part.stop - part.start >= SHORTEST_SYLLABLE]


def sung(spoken: Prosody, syllables: list[slice], rng: Generator) -> Prosody:
    """A note of a scale for each syllable, on a beat: from a patter song to a ballad."""
    scale = np.add.outer([-12, 0, 12], SCALES[rng.integers(3)]).ravel()
    tonic = np.median(spoken.semitones) + rng.uniform(0, 8)
    beat, degree = rng.uniform(0.11, 0.28), len(scale) // 3 + rng.integers(4)
    notes, stretch = np.full(len(spoken.stretch), tonic), spoken.stretch.copy()
    for part in syllables:
        step = rng.choice([-3, -2, -1, 0, 1, 2, 3], p=[0.06, 0.12, 0.23, 0.18, 0.23, 0.12, 0.06])
        degree = np.clip(degree + step, len(scale) // 3 - 3, 2 * len(scale) // 3)
        notes[part.start :] = tonic + scale[degree]
        seconds = beat * rng.choice([1, 2, 4], p=[0.65, 0.25, 0.1])
        stretch[part] = np.clip(seconds / STEP / (part.stop - part.start), 0.8, 5)
    slides = ndimage.uniform_filter1d(notes, rng.integers(2, 7))
    inflection = spoken.semitones - ndimage.uniform_filter1d(spoken.semitones, 25)
    waver = _vibrato(stretch, rng, rng.uniform(0, 0.6))
    waver += inflection.clip(-2, 2) * rng.uniform(0, 0.7)
    return Prosody(slides + waver, stretch)


def declaimed(spoken: Prosody, syllables: list[slice], rng: Generator) -> Prosody:
    """Oratory: a raised voice that stays near one pitch, with long vowels that sag."""
    usual = np.median(spoken.semitones)
    semitones = usual + rng.uniform(2, 11) + (spoken.semitones - usual) * rng.uniform(0.35, 1)
    stretch = spoken.stretch * rng.uniform(1, 1.25)
    for part in syllables:
        if part.stop - part.start > 12 and rng.random() < 0.5:
            stretch[part] = rng.uniform(1.5, 3.2)
            along = np.linspace(0, 1, part.stop - part.start)
            semitones[part] -= along**2 * rng.uniform(0.5, 4) + (1 - along) ** 4 * rng.uniform(0, 3)
    return Prosody(semitones + _vibrato(stretch, rng, rng.uniform(0, 0.35)), stretch)


def chanted(spoken: Prosody, syllables: list[slice], rng: Generator) -> Prosody:
    """Preaching: nearly every syllable long, and on or near one reciting note."""
    note = np.median(spoken.semitones) + rng.uniform(5, 13)
    inflection = spoken.semitones - np.median(spoken.semitones)
    semitones = note + inflection.clip(-6, 4) * rng.uniform(0.15, 0.55)
    stretch = spoken.stretch * rng.uniform(1.1, 1.5)
    for part in syllables:
        along = np.linspace(0, 1, part.stop - part.start)
        semitones[part] -= (1 - along) ** 5 * rng.uniform(0, 3)
        if len(along) > 10 and rng.random() < 0.5:
            stretch[part] = rng.uniform(2, 4.5)
            semitones[part] -= along**3 * rng.uniform(0, 3)
    return Prosody(semitones + _vibrato(stretch, rng, rng.uniform(0.1, 0.6)), stretch)


def conversational(spoken: Prosody, syllables: list[slice], rng: Generator) -> Prosody:
    """Read speech made livelier or duller, with a drawn-out syllable here and there."""
    usual = np.median(spoken.semitones)
    semitones = usual + rng.uniform(-1.5, 4) + (spoken.semitones - usual) * rng.uniform(0.6, 1.6)
    stretch = spoken.stretch * rng.uniform(0.7, 1.05)
    for part in syllables:
        if rng.random() < 0.08:
            stretch[part] = rng.uniform(1.5, 3)
    return Prosody(semitones, stretch)


def exclaimed(spoken: Prosody, syllables: list[slice], rng: Generator) -> Prosody:
    """Long, with a pitch that rises and mostly falls again, as in "ooh" and "wow"."""
    along = np.linspace(0, 1, len(spoken.stretch)) ** rng.uniform(0.5, 1.1)
    arch = np.sin(along * rng.uniform(1.8, 3.9)) * rng.uniform(4, 10)
    stretch = np.clip(rng.uniform(0.45, 1.1) / STEP / len(along), 0.8, 4)
    return Prosody(np.median(spoken.semitones) + arch, spoken.stretch * stretch)


def hesitant(spoken: Prosody, syllables: list[slice], rng: Generator) -> Prosody:
    """Low and level, as in "uh" and "mm"."""
    sag = np.linspace(rng.uniform(-2, 1), -rng.uniform(1, 3), len(spoken.stretch))
    stretch = np.clip(rng.uniform(0.25, 0.8) / STEP / len(sag), 0.8, 4)
    return Prosody(np.median(spoken.semitones) + sag, spoken.stretch * stretch)


def longest_syllable(samples: np.ndarray) -> np.ndarray:
    """Or all of the sound, if it has none."""
    track = parselmouth.Sound(samples.astype(np.float64), SAMPLE_RATE).to_pitch(STEP, 65, 600)
    times = track.xs()
    syllables = _syllables(samples, times, track.selected_array["frequency"] > 0)
    part = max(syllables, key=lambda x: x.stop - x.start, default=slice(0, len(times)))
    first, last = (times[[part.start, part.stop - 1]] * SAMPLE_RATE).astype(int)
    return samples[first:last] * signal.windows.tukey(last - first, 0.25).astype(np.float32)


def _vibrato(stretch: np.ndarray, rng: Generator, depth: float) -> np.ndarray:
    return depth * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * stretch.cumsum() * STEP)
