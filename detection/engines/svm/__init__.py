"""Petridis et al.'s detector: mid-term statistics into one probabilistic SVM a label."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import expit

from detection.core.evidence import Scores
from detection.core.runtime import Progress, Runtime
from detection.core.weights import Weights
from detection.engines.base import Example, ScoreChunk
from detection.engines.svm.machines import Machines
from detection.features.mid_term import FRAMES_PER_SECOND, NAMES, mid_term_stream

HOP = 1.0
FRAMES_PER_PLOTTED_POINT = 10


class SvmEngine:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._machines = Machines.of(weights)

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        for statistics, features in mid_term_stream(blocks):
            log_odds = self._machines.log_odds(self._machines.standardise(statistics))
            scores = Scores(self.weights.labels, HOP, expit(log_odds).astype(np.float32))
            yield ScoreChunk(scores, features=_for_plotting(features))

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        # Importing scikit-learn takes as long as scoring several minutes of audio.
        from detection.engines.svm.adaptation import adapt

        return adapt(self.weights, examples, progress)


def load(weights: Weights, runtime: Runtime) -> SvmEngine:
    return SvmEngine(weights)


def _for_plotting(features: np.ndarray) -> Scores:
    starts = np.arange(0, len(features), FRAMES_PER_PLOTTED_POINT)
    counts = np.diff(starts, append=len(features))
    means = np.add.reduceat(features, starts) / counts[:, None]
    return Scores(NAMES, FRAMES_PER_PLOTTED_POINT / FRAMES_PER_SECOND, means.astype(np.float32))
