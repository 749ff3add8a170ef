"""Gaussian mixtures grown by splitting, and the penalty weight they imply (Sumi, 3.2 and 3.3)."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from detection.engines.bic.model import (
    MAX_COMPONENTS,
    MIN_VARIANCE,
    Mixture,
    moments,
    split_cost,
    spread,
)

STEPS_PER_SPLIT = 8
# Neighbouring frames overlap, so a component needs many more of them than it has parameters.
FRAMES_PER_COMPONENT = 200
# The halves of a split start this many deviations from their parent.
SPLIT_DISTANCE = 0.6


def grow_mixtures(classes: Sequence[np.ndarray], largest: int = MAX_COMPONENTS) -> list[Mixture]:
    """A mixture for each class's frames, all of the size (1, 2, 4 ...) that has the best BIC."""
    largest = min(largest, min(map(len, classes)) // FRAMES_PER_COMPONENT)
    mixtures = [
        Mixture(np.ones(1), frames.mean(axis=0)[None], frames.var(axis=0)[None] + MIN_VARIANCE)
        for frames in classes
    ]
    score = sum(map(_criterion, mixtures, classes))
    while 2 * len(mixtures[0].shares) <= largest:
        doubled = list(map(_refine, map(_split, mixtures), classes))
        previous, score = score, sum(map(_criterion, doubled, classes))
        if score <= previous:
            break
        mixtures = doubled
    return mixtures


def estimate_penalty(mixture: Mixture, frames: np.ndarray) -> float:
    """The mean weight at which halving a Gaussian along its widest axis just fails (Equation 3)."""
    owners = mixture.responsibilities(frames).argmax(axis=0)
    dimensions = frames.shape[1]
    weights = []
    for component, axis in enumerate(mixture.variances.argmax(axis=1)):
        own = frames[owners == component]
        low = own[:, axis] < mixture.means[component, axis]
        if min(low.sum(), (~low).sum()) > dimensions:
            gain = split_gain(moments(own[low]), moments(own[~low]))
            weights.append(gain / split_cost(len(own), dimensions))
    return float(np.mean(weights))


def split_gain(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Equation 2's first term, from the `moments` of the two sides."""
    return (spread(left + right) - spread(left) - spread(right)) / 2


def _criterion(mixture: Mixture, frames: np.ndarray) -> float:
    """Equation 1, with a penalty weight of 1."""
    parameters = sum(array.size for array in vars(mixture).values()) - 1
    fit = mixture.log_likelihood(frames).sum(dtype=np.float64)
    return float(fit - parameters * np.log(len(frames)) / 2)


def _split(mixture: Mixture) -> Mixture:
    widest = mixture.variances == mixture.variances.max(axis=1, keepdims=True)
    shift = SPLIT_DISTANCE * np.sqrt(mixture.variances) * widest
    return Mixture(
        np.tile(mixture.shares / 2, 2),
        np.vstack([mixture.means - shift, mixture.means + shift]),
        np.tile(mixture.variances, (2, 1)),
    )


def _refine(start: Mixture, frames: np.ndarray) -> Mixture:
    shares = start.shares.astype(np.float64)
    model = GaussianMixture(
        len(shares),
        covariance_type="diag",
        reg_covar=10 * MIN_VARIANCE,
        max_iter=STEPS_PER_SPLIT,
        weights_init=shares / shares.sum(),
        means_init=start.means,
        precisions_init=1 / start.variances,
    )
    with warnings.catch_warnings():
        # The next split carries on from here.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(frames)
    return Mixture(model.weights_, model.means_, model.covariances_)
