"""Petridis et al.'s detector: mid-term statistics into one probabilistic SVM a label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import entr, expit, logit

from detection import engines
from detection.core.detector import LabelRule, Weights
from detection.core.events import SAMPLE_RATE, spans_of
from detection.core.evidence import Scores, activity
from detection.core.runtime import Progress, Runtime
from detection.engines import Example, ScoreChunk, checked_array
from detection.features.loudness import levelled_chunks

FRAME = 640  # 40 ms
STEP = 160  # 10 ms
PARTS = 10  # sub-frames, and spectral bands
ROLLOFF_SHARE = 0.9
NAMES = (
    "energy", "zero_crossing_rate", "energy_entropy",
    "spectral_centroid", "spectral_peak", "spectral_rolloff", "spectral_entropy",
)  # fmt: skip

FRAMES_PER_SECOND = SAMPLE_RATE // STEP
WINDOW = 2 * FRAMES_PER_SECOND
DIMENSIONS = 3 * len(NAMES)
# Each feature x counts as log(1 + x / knee). On a linear scale the loud vowels and hissing
# consonants of a voice drown the pauses, which is where a background shows. The energy entropy,
# which stays near its upper limit, has a knee too high to bend it much.
KNEES = np.array([1e-8, 0.005, 10.0, 0.005, 0.002, 0.005, 0.02], np.float32)

MAX_SUPPORT = 200_000
ROWS_AT_ONCE = 100

HOP = 1.0
FRAMES_PER_PLOTTED_POINT = 10

# Windows overlap more than in detection, to get the most from a few short examples.
EXAMPLE_STEP = 20
EXAMPLE_HOP = EXAMPLE_STEP / FRAMES_PER_SECOND
MOST_ROWS_OF_A_KIND = 3000
# Each example should lie this far on its side of the threshold, in log odds.
MARGIN = 2.0
TOLERANCE = 0.2
COST = 1.0
NEW_COST = 10.0
RARE_WEIGHT = 3.0
# Windows from the built-in's training count as not being a new label, in case the show has few
# other sounds. They are few, because some of them may be that very sound.
FOREIGN_ROWS = 200
# An event of a new label lasts at least this share of its shortest example, in whole seconds.
SHORTEST_SHARE = 0.7
MOST_MIN_LENGTH = 3
READING_SHARE = 0.8


def short_term_features(samples: np.ndarray) -> np.ndarray:
    """Shaped (floor((samples - FRAME) / STEP) + 1, 7), in the order of `NAMES` (section 3.2).

    Frequencies are fractions of the sample rate, and entropies are in bits.
    """
    frames = librosa.util.frame(samples, frame_length=FRAME, hop_length=STEP)
    # A recorder's constant offset would hide zero crossings and win the spectral peak.
    frames = frames - frames.mean(axis=0)
    power = np.square(frames)
    spectra = np.abs(np.fft.rfft(frames * np.hamming(FRAME).astype(np.float32)[:, None], axis=0))
    spectral: dict[str, Any] = {"S": spectra, "sr": 1, "n_fft": FRAME}
    features = [
        power.mean(axis=0),
        # librosa's rate is compiled into a disk cache, which crashes once two workers filled it.
        np.diff(frames < -1e-10, axis=0).sum(axis=0) / FRAME,
        _entropy_of_parts(power),
        librosa.feature.spectral_centroid(**spectral)[0],
        spectra.argmax(axis=0) / FRAME,
        librosa.feature.spectral_rolloff(**spectral, roll_percent=ROLLOFF_SHARE)[0],
        # Equal bands leave out the Nyquist bin.
        _entropy_of_parts(np.square(spectra[:-1])),
    ]
    return np.column_stack(features).astype(np.float32)


def _entropy_of_parts(power: np.ndarray) -> np.ndarray:
    """Low where each column's power lies in few of its `PARTS`."""
    parts = power.reshape(PARTS, -1, power.shape[1]).sum(axis=1)
    return entr(librosa.util.normalize(parts, norm=1, axis=0)).sum(axis=0) / np.log(2)


def window_statistics(features: np.ndarray, step: int) -> np.ndarray:
    """The means, then the deviations, then deviation over mean, of a window every `step` frames."""
    windows = sliding_window_view(features, WINDOW, axis=0)[::step]
    mean, deviation = windows.mean(axis=2), windows.std(axis=2)
    ratio = np.divide(deviation, mean, out=np.zeros_like(mean), where=mean > 0)
    return np.hstack([mean, deviation, ratio])


def mid_term_stream(
    blocks: Iterable[np.ndarray], step: int = FRAMES_PER_SECOND
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunk by chunk, the statistics and the short-term features of the levelled audio.

    Each window is centred on the `step` frames that it stands for (section 3.3).
    """
    overhang = (WINDOW - step) // 2
    margin = overhang * STEP + (FRAME - STEP) // 2
    for samples, length in levelled_chunks(blocks, margin=margin, unit=step * STEP):
        features = short_term_features(samples)
        statistics = window_statistics(np.log1p(features / KNEES), step)
        yield statistics, features[overhang:][: -(-length // STEP)]


@dataclass(frozen=True, eq=False)
class Machines:
    """One-against-all RBF machines that share a table of support vectors.

    The log odds of label j at x are Σᵢ coefficients[i, j] exp(-|x - supportᵢ|²) + intercepts[j].
    `scale` includes the kernel's width, and the coefficients include Platt's sigmoid.
    """

    mean: np.ndarray
    scale: np.ndarray
    support: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def of(cls, weights: Weights) -> "Machines":
        labels = len(weights.labels)
        support = checked_array(weights, "support", (range(1, MAX_SUPPORT), DIMENSIONS))
        return cls(
            checked_array(weights, "mean", (DIMENSIONS,)),
            checked_array(weights, "scale", (DIMENSIONS,), least=1e-6),
            support,
            checked_array(weights, "coefficients", (len(support), labels)),
            checked_array(weights, "intercepts", (labels,)),
        )

    def standardise(self, statistics: np.ndarray) -> np.ndarray:
        return (statistics - self.mean) / self.scale

    def log_odds(self, points: np.ndarray) -> np.ndarray:
        """Shaped (standardised points, labels)."""
        batches = np.array_split(points, 1 + len(points) // ROWS_AT_ONCE)
        sums = [np.exp(-cdist(b, self.support, "sqeuclidean")) @ self.coefficients for b in batches]
        return np.concatenate(sums) + self.intercepts


class SvmEngine:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.weights = weights
        self._machines = Machines.of(weights)

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        for statistics, features in mid_term_stream(blocks):
            log_odds = self._machines.log_odds(self._machines.standardise(statistics))
            scores = Scores(self.weights.labels, HOP, expit(log_odds).astype(np.float32))
            yield ScoreChunk(scores, features=_for_plotting(features))

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        """Add to each machine a second one that makes up what the first gets wrong.

        The addition fades with distance from the examples, so unlike sounds are scored as before.
        A new label gets a machine of its own.
        """
        # Importing scikit-learn takes as long as scoring several minutes of audio.
        from sklearn.svm import SVC, SVR

        weights, marked = self.weights, engines.marked_labels(examples)
        new = [label for label in marked if label not in weights.labels]
        rules = dict(weights.rules.labels) | {label: _new_rule(examples, label) for label in new}
        start = replace(
            self._machines,
            coefficients=np.pad(self._machines.coefficients, ((0, 0), (0, len(new)))),
            intercepts=np.pad(self._machines.intercepts, (0, len(new))),
        )
        audio = engines.blocks_with_progress(examples, lambda done: progress(READING_SHARE * done))
        windows = {example: start.standardise(_windows_of(blocks)) for example, blocks in audio}
        machines, rng = start, np.random.default_rng(0)
        for done, label in enumerate(marked, 1):
            column = list(rules).index(label)
            points, truth = _rows(windows, label, rng)
            if label in new:
                foreign = rng.permutation(start.support)[:FOREIGN_ROWS]
                machine = SVC(C=NEW_COST, gamma=1.0).fit(*_against(foreign, points, truth))
            else:
                distances = start.log_odds(points)[:, column] - logit(rules[label].threshold)
                # A regression onto how far each example falls short of its margin.
                margins = distances / MARGIN
                shortfall = np.where(truth, (1 - margins).clip(min=0), (-1 - margins).clip(max=0))
                machine = SVR(C=COST, gamma=1.0, epsilon=TOLERANCE).fit(points, shortfall)
            machines = _added(machines, column, machine)
            progress(READING_SHARE + (1 - READING_SHARE) * done / len(marked))
        arrays = engines.float32_arrays(machines)
        return replace(weights, arrays=arrays, rules=replace(weights.rules, labels=rules))


def _for_plotting(features: np.ndarray) -> Scores:
    starts = np.arange(0, len(features), FRAMES_PER_PLOTTED_POINT)
    counts = np.diff(starts, append=len(features))
    means = np.add.reduceat(features, starts) / counts[:, None]
    return Scores(NAMES, FRAMES_PER_PLOTTED_POINT / FRAMES_PER_SECOND, means.astype(np.float32))


def _new_rule(examples: Sequence[Example], label: str) -> LabelRule:
    shortest = min(span.duration for example in examples for span in example.marked_spans(label))
    return LabelRule(min_length=float(min(int(SHORTEST_SHARE * shortest), MOST_MIN_LENGTH)))


def _windows_of(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([statistics for statistics, _ in mid_term_stream(blocks, EXAMPLE_STEP)])


def _rows(windows: dict[Example, np.ndarray], label: str, rng: Generator) -> tuple[np.ndarray, ...]:
    parts = []
    for example, points in windows.items():
        covered = np.flatnonzero(example.covered_frames(EXAMPLE_HOP, label)[: len(points)])
        marked = activity(spans_of(example.events, label), EXAMPLE_HOP, len(points))
        parts.append((points[covered], marked[covered]))
    points, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = balanced_rows(truth, MOST_ROWS_OF_A_KIND, rng)
    return points[rows], truth[rows]


def _against(foreign: np.ndarray, points: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, ...]:
    """The points, truth and weights of a new label, with `foreign` points that are not it."""
    truth = np.pad(truth, (0, len(foreign)))
    weights = np.where(truth, np.clip((~truth).sum() / truth.sum(), 1, RARE_WEIGHT), 1)
    return np.vstack([points, foreign]), truth, weights


def _added(machines: Machines, column: int, machine: Any) -> Machines:
    factors = MARGIN * (np.arange(len(machines.intercepts)) == column)
    return replace(
        machines,
        support=np.vstack([machines.support, machine.support_vectors_]),
        coefficients=np.vstack([machines.coefficients, machine.dual_coef_.T * factors]),
        intercepts=machines.intercepts + machine.intercept_ * factors,
    )


def balanced_rows(truth: np.ndarray, most: int, rng: Generator) -> np.ndarray:
    """Up to `most` random rows with the label and as many without: fitting time is quadratic."""
    return np.concatenate([rng.permutation(np.flatnonzero(x))[:most] for x in (truth, ~truth)])
