"""Sumi et al.'s method: cepstra, cut by the Bayesian information criterion, then classified.

Frames come in groups, shaped (groups, frames, dimensions); boundaries lie between groups.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import librosa
import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax

from detection.core.detector import Weights
from detection.core.errors import ModelError
from detection.core.events import FEMALE, LAUGHTER, MALE, MUSIC, SAMPLE_RATE, SILENCE, SPEECH, TOKEN
from detection.core.evidence import Scores
from detection.engines import DAMAGED, ScoreChunk, checked_array, float32_arrays
from detection.features.loudness import levelled_chunks

FRAME = 400  # 25 ms
STEP = 160  # 10 ms
PRE_EMPHASIS = 0.97
MEL_BANDS = 26
# Higher up, microphones and codecs differ more than the classes do.
HIGHEST_HERTZ = 4000
DELTA_WIDTH = 13
DIMENSIONS = 26
# Frames are handled in groups, which set the resolution of change points and scores.
GROUP = 10
HOP = GROUP * STEP / SAMPLE_RATE
# Under the quietest sound that matters, so that every kind of deep silence looks the same.
POWER_FLOOR = 1e-6
# Of the variable-window segmentation (sections 2.1.2 and 4.2), in groups.
MIN_WINDOW = 10
MAX_WINDOW = 300
MARGIN = 3
# Keeps the covariance of a short or constant stretch invertible; features have unit variance.
RIDGE = 0.01


def cepstral_features(samples: np.ndarray) -> np.ndarray:
    """Log energy and 12 MFCCs, then the slope of each (section 4.1), shaped (frames, 26)."""
    mel = POWER_FLOOR + librosa.feature.melspectrogram(
        y=samples - PRE_EMPHASIS * np.append(samples[0], samples[:-1]),
        sr=SAMPLE_RATE,
        n_fft=FRAME,
        hop_length=STEP,
        window="hamming",
        center=False,
        n_mels=MEL_BANDS,
        fmax=HIGHEST_HERTZ,
    )
    statics = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=13)
    statics[0] = librosa.power_to_db(mel.sum(axis=0), top_db=None)
    deltas = librosa.feature.delta(statics, width=DELTA_WIDTH, mode="nearest")
    return np.vstack([statics, deltas]).T.astype(np.float32)


def cepstral_stream(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Chunk by chunk, the features of the levelled audio, shaped (groups, GROUP, 26)."""
    spare = DELTA_WIDTH // 2 + 1
    margin = spare * STEP + (FRAME - STEP) // 2
    for samples, _ in levelled_chunks(blocks, margin=margin, unit=GROUP * STEP):
        yield cepstral_features(samples)[spare:-spare].reshape(-1, GROUP, DIMENSIONS)


def moments(frames: np.ndarray) -> np.ndarray:
    """The sum of [1, x] [1, x]ᵀ over the frames: their count, sum and scatter in one matrix."""
    extended = np.insert(frames.astype(np.float64), 0, 1.0, axis=-1)
    return extended.swapaxes(-1, -2) @ extended


def split_cost(frames: float, dimensions: int) -> float:
    """Equation 2's second term at a penalty weight of 1."""
    return (dimensions + dimensions * (dimensions + 1) / 2) * float(np.log(frames)) / 2


def first_boundary(groups: np.ndarray, penalties: np.ndarray, *, final: bool) -> int | None:
    """Where the segment that starts at the first group ends; `None` if more audio must tell.

    The window grows until its best split has a positive ΔBIC. Its penalty weight is the commonest
    of its groups' `penalties`. A segment also ends at `MAX_WINDOW`, and with the `final` audio.
    """
    available = min(len(groups), MAX_WINDOW)
    sizes = list(range(MIN_WINDOW, available + 1, MIN_WINDOW))
    if final and available % MIN_WINDOW and available >= 2 * MARGIN:
        sizes.append(available)
    # Row j of both describes the first j groups.
    totals = moments(groups[:1, :0])
    spreads = np.zeros(1)
    for size in sizes:
        added = totals[-1] + np.cumsum(moments(groups[len(totals) - 1 : size]), axis=0)
        totals, spreads = np.concatenate([totals, added]), np.append(spreads, spread(added))
        splits = slice(MARGIN, size - MARGIN + 1)
        gains = (spreads[-1] - spreads[splits] - spread(totals[-1] - totals[splits])) / 2
        cost = split_cost(totals[-1, 0, 0], groups.shape[2])
        weights, counts = np.unique(penalties[:size], return_counts=True)
        if gains.max() > float(weights[counts.argmax()]) * cost:
            return MARGIN + int(gains.argmax())
    return available if final or available == MAX_WINDOW else None


def spread(sums: np.ndarray) -> np.ndarray:
    """N log |Σ|. The determinant of the mean of [1, x] [1, x]ᵀ is that of the covariance."""
    count = sums[..., 0, 0]
    ridge = np.diag([0.0] + [RIDGE] * (sums.shape[-1] - 1))
    factor = np.linalg.cholesky(sums / count[..., None, None] + ridge)
    return count * 2 * np.log(np.diagonal(factor, axis1=-2, axis2=-1)).sum(axis=-1)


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
CLASSES = (*COARSE, *FINE, SoundClass("reactive_token", (TOKEN,)))

# Where each set lies along an axis of `CLASSES`.
COARSE_COLUMNS = slice(0, len(COARSE))
FINE_COLUMNS = slice(len(COARSE), len(COARSE) + len(FINE))
TOKEN_COLUMN = len(CLASSES) - 1

SCORED_LABELS = (SPEECH, MUSIC, LAUGHTER, TOKEN)
MAX_COMPONENTS = 512
MIN_VARIANCE = 1e-3
# Smaller exponents give subnormal numbers, which are slow and add nothing.
_LOWEST_EXPONENT = -50.0
# The coarse pass averages over this many groups on each side: two seconds in all.
REACH = 10
smoothed = partial(uniform_filter1d, size=2 * REACH + 1, axis=0)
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
        means = checked_array(weights, f"{name}.means", shape)
        variances = checked_array(weights, f"{name}.variances", shape, least=MIN_VARIANCE / 2)
        return cls(shares, means, variances)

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
        weights = penalties[smoothed(fits[:, COARSE_COLUMNS]).argmax(axis=1)]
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
            raise ModelError(f"{DAMAGED} its labels are not those of bic.")
        return cls(
            checked_array(weights, "mean", (DIMENSIONS,)),
            checked_array(weights, "scale", (DIMENSIONS,), least=1e-2),
            [Mixture.of(weights, sound.name) for sound in CLASSES],
            _penalties(weights),
            checked_array(weights, "slopes", (2 * len(FINE) + 1, len(FINE))),
            checked_array(weights, "offsets", (len(FINE),)),
        )

    def normalised_stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return ((groups - self.mean) / self.scale for groups in cepstral_stream(blocks))


def mixture_arrays(mixtures: Sequence[Mixture]) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for sound, mixture in zip(CLASSES, mixtures, strict=True):
        arrays |= float32_arrays(mixture, f"{sound.name}.")
    return arrays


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
