"""Adapts each machine by adding a second one that makes up what the first gets wrong.

The addition fades with distance from the examples, so unlike sounds are scored as before. A new
label gets a machine of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.svm import SVC, SVR

from detection.core.events import spans_of
from detection.core.evidence import activity
from detection.core.rules import LabelRule
from detection.core.runtime import Progress
from detection.core.weights import Weights
from detection.engines.base import (
    Example,
    blocks_with_progress,
    covered_frames,
    marked_labels,
    marked_spans,
)
from detection.engines.svm.machines import Machines, balanced_rows
from detection.features.mid_term import FRAMES_PER_SECOND, mid_term_stream

# Windows overlap more than in detection, to get the most from a few short examples.
STEP = 20
HOP = STEP / FRAMES_PER_SECOND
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


def adapt(weights: Weights, examples: Sequence[Example], progress: Progress) -> Weights:
    marked = marked_labels(examples)
    new = [label for label in marked if label not in weights.labels]
    rules = dict(weights.rules.labels) | {label: _new_rule(examples, label) for label in new}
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
            machine = _fit_new(points, truth, rng.permutation(start.support)[:FOREIGN_ROWS])
        else:
            distances = start.log_odds(points)[:, column] - logit(rules[label].threshold)
            machine = _fit_shortfall(points, truth, distances / MARGIN)
        machines = _added(machines, column, machine)
        progress(READING_SHARE + (1 - READING_SHARE) * done / len(marked))
    return replace(weights, arrays=machines.arrays, rules=replace(weights.rules, labels=rules))


def _new_rule(examples: Sequence[Example], label: str) -> LabelRule:
    shortest = min(span.duration for example in examples for span in marked_spans(example, label))
    return LabelRule(min_length=float(min(int(SHORTEST_SHARE * shortest), MOST_MIN_LENGTH)))


def _with_labels(machines: Machines, count: int) -> Machines:
    return replace(
        machines,
        coefficients=np.pad(machines.coefficients, ((0, 0), (0, count))),
        intercepts=np.pad(machines.intercepts, (0, count)),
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
    parts = []
    for example, (points, indices) in windows:
        covered = covered_frames(example, HOP, label)
        marked = activity(spans_of(example.events, label), HOP, len(covered))
        parts.append((points[covered[indices]], marked[indices][covered[indices]]))
    points, truth = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = balanced_rows(truth, MOST_ROWS_OF_A_KIND, rng)
    return points[rows], truth[rows]


def _fit_new(points: np.ndarray, truth: np.ndarray, foreign: np.ndarray) -> SVC:
    truth = np.pad(truth, (0, len(foreign)))
    weights = np.where(truth, np.clip((~truth).sum() / truth.sum(), 1, RARE_WEIGHT), 1)
    return SVC(C=NEW_COST, gamma=1.0).fit(np.vstack([points, foreign]), truth, weights)


def _fit_shortfall(points: np.ndarray, truth: np.ndarray, margins: np.ndarray) -> SVR:
    """A regression onto how far each example falls short of its margin."""
    shortfall = np.where(truth, np.maximum(1 - margins, 0), np.minimum(-1 - margins, 0))
    return SVR(C=COST, gamma=1.0, epsilon=TOLERANCE).fit(points, shortfall)


def _added(machines: Machines, column: int, machine: SVC | SVR) -> Machines:
    factors = MARGIN * (np.arange(len(machines.intercepts)) == column)
    return replace(
        machines,
        support=np.vstack([machines.support, machine.support_vectors_]),
        coefficients=np.vstack([machines.coefficients, machine.dual_coef_.T * factors]),
        intercepts=machines.intercepts + machine.intercept_ * factors,
    )
