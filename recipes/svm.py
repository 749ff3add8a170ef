"""Fits the built-in `svm` detector: `python -m recipes.svm CORPUS`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from detection.core.detector import LabelRule, Rules, Weights
from detection.core.events import APPLAUSE, BACKGROUNDS, MUSIC, SPEECH, spans_of
from detection.core.evidence import activity, moving_average
from detection.engines import float32_arrays
from detection.engines.svm import HOP, Machines, balanced_rows, mid_term_stream
from recipes.corpus import FOLDS, Corpus
from recipes.folds import BROADCASTS, SECONDS, fit_from_command_line, fold_programmes
from recipes.operating_points import precise_point

LABELS = (SPEECH, MUSIC, APPLAUSE, *BACKGROUNDS)
PROGRAMMES_PER_FOLD = 120
MOST_ROWS_OF_A_KIND = 5000
COST = 3.0
GAMMA = 0.03
# A second has a label if that holds for this share of it.
SHARE_OF_A_SECOND = 0.25
SMOOTHINGS = (1, 3, 5, 7)


@dataclass(frozen=True, eq=False)
class Seconds:
    """A row for each second of the programmes."""

    statistics: np.ndarray
    truth: np.ndarray
    folds: np.ndarray
    broadcast: np.ndarray


def fit(corpus: Corpus, seed: int) -> Weights:
    data = _measure(corpus, seed)
    mean, scale = data.statistics.mean(axis=0), data.statistics.std(axis=0) / np.sqrt(GAMMA)
    points = (data.statistics - mean) / scale
    coefficients, intercepts = np.zeros((len(points), len(LABELS))), np.zeros(len(LABELS))
    rules = {}
    for column, label in enumerate(LABELS):
        truth = data.truth[:, column]
        rows = balanced_rows(truth, MOST_ROWS_OF_A_KIND, np.random.default_rng([seed, column]))
        held_out = _cross_validate(points, truth, rows, data.folds)[data.broadcast]
        platt = LogisticRegression().fit(held_out[:, None], truth[data.broadcast])
        slope, offset = platt.coef_.item(), platt.intercept_.item()
        machine = _fit_machine(points[rows], truth[rows])
        coefficients[rows[machine.support_], column] = slope * machine.dual_coef_[0]
        intercepts[column] = slope * machine.intercept_[0] + offset
        rules[label] = _choose_rule(label, truth[data.broadcast], expit(slope * held_out + offset))
    used = coefficients.any(axis=1)
    machines = Machines(mean, scale, points[used], coefficients[used], intercepts)
    return Weights("svm", float32_arrays(machines), Rules(rules, exclusive=LABELS[1:]))


def _measure(corpus: Corpus, seed: int) -> Seconds:
    statistics, truth, folds, broadcast = [], [], [], []
    for fold, programme in fold_programmes(corpus, PROGRAMMES_PER_FOLD, seed):
        statistics += [chunk for chunk, _ in mid_term_stream([programme.samples])]
        tenths = [activity(spans_of(programme.events, x), HOP / 10, SECONDS * 10) for x in LABELS]
        truth.append(np.reshape(tenths, (-1, SECONDS, 10)).mean(axis=2).T >= SHARE_OF_A_SECOND)
        folds.append(fold)
        broadcast.append(programme.kind in BROADCASTS)
    return Seconds(
        np.concatenate(statistics),
        np.concatenate(truth),
        np.repeat(folds, SECONDS),
        np.repeat(broadcast, SECONDS),
    )


def _fit_machine(points: np.ndarray, truth: np.ndarray) -> SVC:
    return SVC(C=COST, gamma=1.0, class_weight="balanced").fit(points, truth)


def _cross_validate(
    points: np.ndarray, truth: np.ndarray, rows: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Each second's decision value from a machine that has not heard its fold."""
    decisions = np.zeros(len(points))
    for fold in range(FOLDS):
        others = rows[folds[rows] != fold]
        machine = _fit_machine(points[others], truth[others])
        decisions[folds == fold] = machine.decision_function(points[folds == fold])
    return decisions


def _choose_rule(label: str, truth: np.ndarray, scores: np.ndarray) -> LabelRule:
    programmes = scores.reshape(-1, SECONDS)
    choices = {
        width: precise_point(truth, np.concatenate([moving_average(p, width) for p in programmes]))
        for width in SMOOTHINGS
    }
    width = max(choices, key=lambda width: choices[width].f)
    choice = choices[width]
    print(
        f"{label:9} threshold {choice.threshold:.2f} over {width} s: cross-validated precision "
        f"{choice.precision:.2f}, recall {choice.recall:.2f} of {truth.sum()} seconds"
    )
    return LabelRule(round(choice.threshold, 3), smoothing=width * HOP)


if __name__ == "__main__":
    fit_from_command_line("svm", fit)
