"""One-against-all RBF machines that share a table of support vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from detection.core.weights import Weights
from detection.engines.base import checked_array
from detection.features.mid_term import DIMENSIONS

MAX_SUPPORT = 200_000
ROWS_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Machines:
    """The log odds of label j at x are Σᵢ coefficients[i, j] exp(-|x - supportᵢ|²) + intercepts[j].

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

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array.astype(np.float32) for name, array in vars(self).items()}

    def standardise(self, statistics: np.ndarray) -> np.ndarray:
        return (statistics - self.mean) / self.scale

    def log_odds(self, points: np.ndarray) -> np.ndarray:
        """Shaped (standardised points, labels)."""
        batches = np.array_split(points, 1 + len(points) // ROWS_AT_ONCE)
        sums = [np.exp(-cdist(b, self.support, "sqeuclidean")) @ self.coefficients for b in batches]
        return np.concatenate(sums) + self.intercepts


def balanced_rows(truth: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` random rows with the label and as many without: fitting time is quadratic."""
    return np.concatenate([rng.permutation(np.flatnonzero(x))[:most] for x in (truth, ~truth)])
