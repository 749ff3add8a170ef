"""Adapts each machine by adding a second one that makes up what the first gets wrong.

The addition fades with distance from the examples, so unlike sounds are scored as before. A new
label starts from a machine that always says no.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.svm import SVR

from detection.engines.base import Example
from detection.engines.examples import blocks_with_progress, covered_frames, marked_labels
from detection.engines.svm.machines import Machines, balanced_rows
from detection.events import spans_of
from detection.features.mid_term import FRAMES_PER_SECOND, mid_term_stream
from detection.rules import LabelRule
from detection.runtime import Progress
from detection.scores import activity
from detection.weights import Weights

# Windows overlap more than in detection, to get the most from a few short examples.
STEP = 20
HOP = STEP / FRAMES_PER_SECOND
MOST_ROWS_OF_A_KIND = 1500
# Each example should lie this far on its side of the threshold, in log odds.
MARGIN = 2.0
TOLERANCE = 0.4
COST = 2.0
NEW_COST = 20.0
NEW_RULE = LabelRule(threshold=0.5)
READING_SHARE = 0.8


def adapt(weights: Weights, examples: Sequence[Example], progress: Progress) -> Weights:
    marked = marked_labels(examples)
    new = [label for label in marked if label not in weights.labels]
    rules = dict(weights.rules.labels) | dict.fromkeys(new, NEW_RULE)
    start = _with_labels(Machines.of(weights), len(new))
    windows = [
        (example, _covered_windows(example, blocks, start))
        for example, blocks in blocks_with_progress(examples, lambda x: progress(READING_SHARE * x))
    ]
    machines, rng = start, np.random.default_rng(0)
    for done, label in enumerate(marked, 1):
        column = list(rules).index(label)
        points, truth = _rows(windows, label, rng)
        if label in new:
            # Sounds from the built-in's own training, which the show may lack, are not it either.
            others = rng.permutation(start.support)[:MOST_ROWS_OF_A_KIND]
            points, truth = np.vstack([points, others]), np.pad(truth, (0, len(others)))
        boundary = logit(np.clip(rules[label].threshold, 0.01, 0.99))
        distances = start.log_odds(points)[:, column] - boundary
        addition = _fit(points, truth, distances, NEW_COST if label in new else COST)
        machines = _added(machines, column, addition)
        progress(READING_SHARE + (1 - READING_SHARE) * done / len(marked))
    return replace(weights, arrays=machines.arrays, rules=replace(weights.rules, labels=rules))


def _with_labels(machines: Machines, count: int) -> Machines:
    return replace(
        machines,
        coefficients=np.pad(machines.coefficients, ((0, 0), (0, count))),
        intercepts=np.pad(machines.intercepts, (0, count), constant_values=-MARGIN),
    )


def _covered_windows(
    example: Example, blocks: Iterable[np.ndarray], machines: Machines
) -> tuple[np.ndarray, np.ndarray]:
    """The standardised windows that the truth covers, and the index of each."""
    statistics = np.concatenate([chunk for chunk, _ in mid_term_stream(blocks, STEP)])
    indices = np.flatnonzero(covered_frames(example, HOP)[: len(statistics)])
    return machines.standardise(statistics[indices]), indices


def _rows(
    windows: Sequence[tuple[Example, tuple[np.ndarray, np.ndarray]]],
    label: str,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    parts = [
        (points, activity(spans_of(example.events, label), HOP, indices[-1] + 1)[indices])
        for example, (points, indices) in windows
        if label in example.labels and len(indices)
    ]
    points, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = balanced_rows(truth, MOST_ROWS_OF_A_KIND, rng)
    return points[rows], truth[rows]


def _fit(points: np.ndarray, truth: np.ndarray, distances: np.ndarray, cost: float) -> SVR:
    """A regression onto how far each example falls short of the margin."""
    shortfall = np.where(
        truth, np.maximum(MARGIN - distances, 0), np.minimum(-MARGIN - distances, 0)
    )
    return SVR(C=cost, gamma=1.0, epsilon=TOLERANCE).fit(points, shortfall)


def _added(machines: Machines, column: int, addition: SVR) -> Machines:
    only = np.arange(len(machines.intercepts)) == column
    return replace(
        machines,
        support=np.vstack([machines.support, addition.support_vectors_]),
        coefficients=np.vstack([machines.coefficients, addition.dual_coef_.T * only]),
        intercepts=machines.intercepts + addition.intercept_ * only,
    )
