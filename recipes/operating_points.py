"""Thresholds for one label, from cross-validated scores."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve

WANTED_PRECISION = 0.85
LEAST_RECALL = 0.5


@dataclass(frozen=True)
class OperatingPoint:
    f: float
    precision: float
    recall: float
    threshold: float


def best_point(truth: np.ndarray, scores: np.ndarray, *, beta: float) -> OperatingPoint:
    """The threshold with the best F-measure; a `beta` under 1 favours precision."""
    curve = _curve(truth, scores, beta)
    return OperatingPoint(*curve[curve[:, 0].argmax()].tolist())


def precise_point(truth: np.ndarray, scores: np.ndarray) -> OperatingPoint:
    """The lowest threshold that is precise enough, if it recalls enough; else the best F0.5."""
    curve = _curve(truth, scores, 0.5)
    good = curve[(curve[:, 1] >= WANTED_PRECISION) & (curve[:, 2] >= LEAST_RECALL)]
    return OperatingPoint(*good[0].tolist()) if len(good) else best_point(truth, scores, beta=0.5)


def _curve(truth: np.ndarray, scores: np.ndarray, beta: float) -> np.ndarray:
    """The fields of a point for each threshold, lowest first."""
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    precision, recall = precision[:-1], recall[:-1]
    f = (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-9)
    return np.column_stack([f, precision, recall, thresholds])
