"""Everything that is fitted for the `bic` engine, and how it scores segments (section 4.3)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax

from detection.core.errors import ModelError
from detection.core.events import FEMALE, SILENCE, SPEECH, TOKEN
from detection.core.evidence import Scores
from detection.core.weights import Weights
from detection.engines.base import ScoreChunk, checked_array
from detection.engines.bic.mixture import (
    CLASSES,
    COARSE,
    COARSE_COLUMNS,
    FINE,
    FINE_COLUMNS,
    SCORED_LABELS,
    TOKEN_COLUMN,
    Mixture,
)
from detection.features.cepstra import DIMENSIONS, GROUP, HOP
from detection.features.change_points import MAX_WINDOW, first_boundary

# The coarse pass, and BIC segmentation under the penalty weight that it chooses (section 4.2).

# The coarse pass averages over this many groups on each side: two seconds in all.
REACH = 10


@dataclass(frozen=True, eq=False)
class Segment:
    """`length` counts groups. `fits` is each class's mean log likelihood per frame.

    `changes` tells a change point at its end from the end of a full window or of the audio.
    """

    length: int
    fits: np.ndarray
    changes: bool


def coarse_classes(fits: np.ndarray) -> np.ndarray:
    """For each group, the index in `COARSE` of the likeliest class."""
    return uniform_filter1d(fits[:, COARSE_COLUMNS], 2 * REACH + 1, axis=0).argmax(axis=1)


def segment_stream(
    chunks: Iterable[tuple[np.ndarray, np.ndarray]], penalties: np.ndarray
) -> Iterator[list[Segment]]:
    """Take groups of normalised frames with their fits; give segments as they are completed.

    `penalties` holds a weight for each of the `COARSE` classes.
    """
    groups, fits = np.empty((0, GROUP, DIMENSIONS)), np.empty((0, len(CLASSES)))
    start = 0

    def cut(*, final: bool) -> list[Segment]:
        nonlocal start
        weights = penalties[coarse_classes(fits)]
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


TOKEN_SECONDS = 2.0
CURVES = (*SCORED_LABELS, SILENCE)
# A class that fits worse than the best by this much per frame is out, however much worse.
_HOPELESS = -10.0
_MEMBERSHIP = np.array([[label in sound.labels for label in CURVES] for sound in FINE])
_IS_FEMALE = np.array([sound.gender == FEMALE for sound in FINE])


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

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {k: v.astype(np.float32) for k, v in vars(self).items() if k != "mixtures"}
        return arrays | mixture_arrays(self.mixtures)

    def normalise(self, groups: np.ndarray) -> np.ndarray:
        return (groups - self.mean) / self.scale


def mixture_arrays(mixtures: Sequence[Mixture]) -> dict[str, np.ndarray]:
    parts = (mixture.arrays(sound.name) for sound, mixture in zip(CLASSES, mixtures, strict=True))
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
    """Scores for consecutive segments, of which the first begins at group `start`."""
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
