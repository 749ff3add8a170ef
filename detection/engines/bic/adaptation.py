"""Moves each class's Gaussians towards a show's own voices and music (MAP adaptation)."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.ndimage import uniform_filter1d

from detection.core.events import LAUGHTER, MUSIC, SILENCE, SPEECH, TOKEN, Event, spans_of
from detection.core.evidence import activity
from detection.core.runtime import Progress
from detection.core.weights import Weights
from detection.engines.base import Example, blocks_with_progress, covered_frames
from detection.engines.bic.mixture import (
    CLASSES,
    COARSE,
    COARSE_COLUMNS,
    FINE_COLUMNS,
    MIN_VARIANCE,
    SCORED_LABELS,
    Mixture,
    SoundClass,
)
from detection.engines.bic.model import REACH, Model, class_fits, mixture_arrays
from detection.features.cepstra import DIMENSIONS, HOP, cepstral_stream

# Which sound classes the ground truth allows for each group of frames.


def allowed_classes(events: Sequence[Event], covered: Collection[str], length: int) -> np.ndarray:
    """Flags shaped (groups, `CLASSES`).

    Several classes remain where the truth is silent on a label or a voice's gender. A laugh or a
    token counts as that alone, whatever it is mixed with.
    """
    lanes = {label: activity(spans_of(events, label), HOP, length) for label in SCORED_LABELS}
    return np.column_stack([_allowed(sound, events, covered, lanes) for sound in CLASSES])


def _allowed(
    sound: SoundClass,
    events: Sequence[Event],
    covered: Collection[str],
    lanes: dict[str, np.ndarray],
) -> np.ndarray:
    length = len(lanes[SPEECH])
    if TOKEN in sound.labels:
        return lanes[TOKEN]
    judged: tuple[str, ...] = SCORED_LABELS
    if sound in COARSE:
        judged = (SPEECH, MUSIC)
    elif LAUGHTER in sound.labels:
        judged = (LAUGHTER,)
    allowed = np.ones(length, bool)
    for label in judged:
        if label in covered:
            allowed &= lanes[label] == (label in sound.labels)
    if sound.gender:
        others = (
            e.span for e in events if e.label == SPEECH and e.gender not in ("", sound.gender)
        )
        allowed &= ~activity(others, HOP, length)
    if SILENCE in sound.labels:
        allowed &= ~activity((e.span for e in events if e.label != SILENCE), HOP, length)
    return allowed


# A Gaussian moves half of the way once it has seen this many frames.
RELEVANCE = 100.0
# The shares keep this much of their old values, so that what an episode lacks is not forgotten.
KEPT_SHARE = 0.5


def adapt(weights: Weights, examples: Sequence[Example], progress: Progress) -> Weights:
    model = Model.of(weights)
    sums = [np.zeros((len(mixture.shares), 1 + 2 * DIMENSIONS)) for mixture in model.mixtures]
    for example, blocks in blocks_with_progress(examples, progress):
        chunks = map(model.normalise, cepstral_stream(blocks))
        for groups, members in _with_classes(chunks, example, model):
            for total, mixture, flags in zip(sums, model.mixtures, members.T, strict=True):
                total += _statistics(mixture, groups[flags].reshape(-1, DIMENSIONS))
    mixtures = list(map(_moved, model.mixtures, sums))
    return replace(weights, arrays={**weights.arrays, **mixture_arrays(mixtures)})


def _with_classes(
    chunks: Iterator[np.ndarray], example: Example, model: Model
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups with their classes. What the truth leaves open, such as gender, the model decides."""
    covered = np.column_stack([covered_frames(example, HOP, label) for label in SCORED_LABELS])
    allowed, taught = np.zeros((2, len(covered), len(CLASSES)), bool)
    for flags in np.unique(covered[covered.any(axis=1)], axis=0):
        labels, rows = set(compress(SCORED_LABELS, flags)), (covered == flags).all(axis=1)
        allowed[rows] = allowed_classes(example.events, labels, len(covered))[rows]
        # A guess alone must not move the class of a label that the truth says nothing about.
        taught[rows] = [
            bool(labels & set(x.labels)) or not set(x.labels) - {SILENCE} for x in CLASSES
        ]
    start = 0
    for chunk in chunks:
        part = slice(start, start + len(chunk))
        members, start = allowed[part].copy(), part.stop
        if members.any():
            groups = chunk[: len(members)]
            fits = uniform_filter1d(class_fits(model.mixtures, groups), 2 * REACH + 1, axis=0)
            fits[~members] = -np.inf
            for rivals in (COARSE_COLUMNS, FINE_COLUMNS):
                members[:, rivals] &= fits[:, rivals] == fits[:, rivals].max(axis=1, keepdims=True)
            yield groups, members & taught[part]


def _statistics(mixture: Mixture, frames: np.ndarray) -> np.ndarray:
    """For each component: its count of frames, their sum and their sum of squares."""
    powers = np.hstack([np.ones((len(frames), 1)), frames, frames**2])
    return mixture.responsibilities(frames) @ powers


def _moved(mixture: Mixture, sums: np.ndarray) -> Mixture:
    counts, firsts, seconds = np.split(sums, [1, 1 + DIMENSIONS], axis=1)
    if not counts.any():
        return mixture
    means = (firsts + RELEVANCE * mixture.means) / (counts + RELEVANCE)
    squares = (seconds + RELEVANCE * (mixture.variances + mixture.means**2)) / (counts + RELEVANCE)
    prior = RELEVANCE * len(counts) * mixture.shares
    seen = (counts[:, 0] + prior) / (counts.sum() + prior.sum())
    shares = KEPT_SHARE * mixture.shares + (1 - KEPT_SHARE) * seen
    return Mixture(shares, means, np.maximum(squares - means**2, MIN_VARIANCE))
