"""What is fitted for `bic`: a Gaussian mixture for each sound class, which scores segments."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax

from detection.core.errors import ModelError
from detection.core.events import FEMALE, LAUGHTER, MALE, MUSIC, SILENCE, SPEECH, TOKEN
from detection.core.evidence import Scores
from detection.core.weights import Weights
from detection.engines.base import ScoreChunk, checked_array, float32_arrays
from detection.features.cepstra import DIMENSIONS, GROUP, HOP
from detection.features.change_points import MAX_WINDOW, first_boundary


@dataclass(frozen=True)
class SoundClass:
    name: str
    labels: tuple[str, ...]
    gender: str = ""


# They choose the penalty weight.
COARSE = (
    SoundClass("speech", (SPEECH,)),
    SoundClass("music", (MUSIC,)),
    SoundClass("mix", (SPEECH, MUSIC)),
)
# Each segment is one of these. Without the last two, rain and applause would be music or laughs.
FINE = (
    SoundClass("male_speech", (SPEECH,), MALE),
    SoundClass("female_speech", (SPEECH,), FEMALE),
    SoundClass("male_mix", (SPEECH, MUSIC), MALE),
    SoundClass("female_mix", (SPEECH, MUSIC), FEMALE),
    SoundClass("music_alone", (MUSIC,)),
    SoundClass("laughter", (LAUGHTER,)),
    SoundClass("silence", (SILENCE,)),
    SoundClass("noise", ()),
    SoundClass("crowd", ()),
)
TOKEN_CLASS = SoundClass("reactive_token", (TOKEN,))
CLASSES = (*COARSE, *FINE, TOKEN_CLASS)

# Where each set lies along an axis of `CLASSES`.
COARSE_COLUMNS = slice(0, len(COARSE))
FINE_COLUMNS = slice(len(COARSE), len(COARSE) + len(FINE))
TOKEN_COLUMN = CLASSES.index(TOKEN_CLASS)

SCORED_LABELS = (SPEECH, MUSIC, LAUGHTER, TOKEN)
MAX_COMPONENTS = 512
MIN_VARIANCE = 1e-3
# Smaller exponents give subnormal numbers, which are slow and add nothing.
_LOWEST_EXPONENT = -50.0
# The coarse pass averages over this many groups on each side: two seconds in all.
REACH = 10
TOKEN_SECONDS = 2.0
CURVES = (*SCORED_LABELS, SILENCE)
# A class that fits worse than the best by this much per frame is out, however much worse.
_HOPELESS = -10.0
_MEMBERSHIP = np.array([[label in sound.labels for label in CURVES] for sound in FINE])
_IS_FEMALE = np.array([sound.gender == FEMALE for sound in FINE])


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussians with diagonal covariances."""

    shares: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, weights: Weights, name: str) -> "Mixture":
        sizes = range(1, MAX_COMPONENTS + 1)
        shares = checked_array(weights, f"{name}.shares", (sizes,), least=1e-30)
        shape = (len(shares), DIMENSIONS)
        return cls(
            shares,
            checked_array(weights, f"{name}.means", shape),
            checked_array(weights, f"{name}.variances", shape, least=MIN_VARIANCE / 2),
        )

    def log_likelihood(self, frames: np.ndarray) -> np.ndarray:
        """Of each row of `frames`."""
        peak, densities = self._densities(frames)
        return peak + np.log(densities.sum(axis=0))

    def responsibilities(self, frames: np.ndarray) -> np.ndarray:
        """How much each frame belongs to each component, shaped (components, frames)."""
        _, densities = self._densities(frames)
        return densities / densities.sum(axis=0)

    def _densities(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log of each frame's highest weighted density, and all of them relative to it.

        scikit-learn's scoring gives the same, but is several times slower and slow to import.
        """
        precisions = 1 / self.variances
        constants = np.log(2 * np.pi * self.variances) + self.means**2 * precisions
        factors = np.hstack([self.means * precisions, -precisions / 2])
        logs = factors @ np.hstack([frames, frames**2]).T
        logs += (np.log(self.shares) - constants.sum(axis=1) / 2)[:, None]
        peak = logs.max(axis=0)
        logs -= peak
        return peak, np.exp(logs.clip(_LOWEST_EXPONENT, None, out=logs), out=logs)


@dataclass(frozen=True, eq=False)
class Segment:
    """`length` counts groups. `fits` is each class's mean log likelihood per frame.

    `changes` tells a change point at its end from the end of a full window or of the audio.
    """

    length: int
    fits: np.ndarray
    changes: bool


def segment_stream(
    chunks: Iterable[tuple[np.ndarray, np.ndarray]], penalties: np.ndarray
) -> Iterator[list[Segment]]:
    """Take groups of normalised frames with their fits; give segments as they are completed.

    `penalties` holds a weight for each of the `COARSE` classes; the likeliest counts (section 4.2).
    """
    groups, fits = np.empty((0, GROUP, DIMENSIONS)), np.empty((0, len(CLASSES)))
    start = 0

    def cut(*, final: bool) -> list[Segment]:
        nonlocal start
        coarse = uniform_filter1d(fits[:, COARSE_COLUMNS], 2 * REACH + 1, axis=0).argmax(axis=1)
        weights = penalties[coarse]
        end = len(groups) if final else len(groups) - REACH
        found = []
        while start < end and (
            length := first_boundary(groups[start:end], weights[start:end], final=final)
        ):
            changes = length < min(MAX_WINDOW, end - start)
            found.append(Segment(length, fits[start : start + length].mean(axis=0), changes))
            start += length
        return found

    for new_groups, new_fits in chunks:
        done = max(0, start - REACH)
        groups = np.concatenate([groups[done:], new_groups])
        fits = np.concatenate([fits[done:], new_fits])
        start -= done
        if segments := cut(final=False):
            yield segments
    if start < len(groups):
        yield cut(final=True)


@dataclass(frozen=True, eq=False)
class Model:
    """`slopes` and `offsets` turn a segment's `cues` into the log odds of the fine classes."""

    mean: np.ndarray
    scale: np.ndarray
    mixtures: Sequence[Mixture]
    penalties: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, weights: Weights) -> "Model":
        if set(weights.labels) != set(SCORED_LABELS):
            raise ModelError("This detector file is damaged: its labels are not those of bic.")
        return cls(
            checked_array(weights, "mean", (DIMENSIONS,)),
            checked_array(weights, "scale", (DIMENSIONS,), least=1e-2),
            [Mixture.of(weights, sound.name) for sound in CLASSES],
            _penalties(weights),
            checked_array(weights, "slopes", (2 * len(FINE) + 1, len(FINE))),
            checked_array(weights, "offsets", (len(FINE),)),
        )

    def normalise(self, groups: np.ndarray) -> np.ndarray:
        return (groups - self.mean) / self.scale


def mixture_arrays(mixtures: Sequence[Mixture]) -> dict[str, np.ndarray]:
    parts = (
        float32_arrays(x, f"{sound.name}.") for sound, x in zip(CLASSES, mixtures, strict=True)
    )
    return {name: array for part in parts for name, array in part.items()}


def class_fits(mixtures: Sequence[Mixture], groups: np.ndarray) -> np.ndarray:
    """The mean log likelihood of each group's normalised frames, shaped (groups, mixtures)."""
    frames = groups.reshape(-1, DIMENSIONS)
    fits = np.array([mixture.log_likelihood(frames) for mixture in mixtures])
    return fits.reshape(len(mixtures), len(groups), -1).mean(axis=2).T


def cues(segments: Sequence[Segment]) -> np.ndarray:
    """How much worse than the best each fine class fits, in logs and not, and the log length."""
    fits = np.array([segment.fits[FINE_COLUMNS] for segment in segments])
    margins = np.maximum(fits - fits.max(axis=1, keepdims=True), _HOPELESS)
    return np.column_stack([margins, np.log([x.length for x in segments]), np.exp(margins)])


def classify(
    segments: Sequence[Segment], slopes: np.ndarray, offsets: np.ndarray, start: int = 0
) -> ScoreChunk:
    """Scores for consecutive segments, of which the first begins at group `start` (section 4.3)."""
    chances = softmax(cues(segments) @ slopes + offsets, axis=1)
    values = chances @ _MEMBERSHIP
    values[:, CURVES.index(TOKEN)] = [_token_score(segment) for segment in segments]
    female = chances @ _IS_FEMALE / np.maximum(values[:, CURVES.index(SPEECH)], 1e-30)
    lengths = [segment.length for segment in segments]
    changes = (start + np.cumsum(lengths))[[segment.changes for segment in segments]]
    return ScoreChunk(
        Scores(CURVES, HOP, np.repeat(values.clip(0, 1), lengths, axis=0).astype(np.float32)),
        female=np.repeat(female.clip(0, 1), lengths).astype(np.float32),
        change_points=tuple(np.round(changes * HOP, 1).tolist()),
    )


def _token_score(segment: Segment) -> float:
    """The likelihood ratio per frame against the segment's own class, if the segment is short."""
    if segment.length >= round(TOKEN_SECONDS / HOP):
        return 0.0
    return float(expit(segment.fits[TOKEN_COLUMN] - segment.fits[FINE_COLUMNS].max()))


def _penalties(weights: Weights) -> np.ndarray:
    switching = checked_array(weights, "penalties", (len(COARSE),), least=0.0)
    constant = weights.settings.get("penalty")
    if constant is None:
        return switching
    if not isinstance(constant, int | float) or not 0 < constant < math.inf:
        raise ModelError("The penalty weight must be a number above 0.")
    return np.full(len(COARSE), min(constant, 1e6), np.float32)
