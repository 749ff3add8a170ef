"""Sumi et al.'s detector: BIC segments under a switching penalty, classified by mixtures."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from detection.core.detector import Weights
from detection.core.events import LAUGHTER, MUSIC, SILENCE, SPEECH, TOKEN, Event, spans_of
from detection.core.evidence import activity
from detection.core.runtime import Progress, Runtime
from detection.engines import Example, ScoreChunk, blocks_with_progress
from detection.engines.bic import model
from detection.engines.bic.model import CLASSES, DIMENSIONS, HOP, SCORED_LABELS, Mixture, Model

# A Gaussian moves half of the way once it has seen this many frames.
RELEVANCE = 100.0
# The shares keep this much of their old values, so that what an episode lacks is not forgotten.
KEPT_SHARE = 0.5


class BicEngine:
    """The setting `penalty` replaces the switching penalty weight by a constant one."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.weights = weights
        self._fitted = Model.of(weights)

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        fitted, normalised = self._fitted, self._fitted.normalised_stream(blocks)
        chunks = ((groups, model.class_fits(fitted.mixtures, groups)) for groups in normalised)
        start = 0
        for segments in model.segment_stream(chunks, fitted.penalties):
            chunk = model.classify(segments, fitted.slopes, fitted.offsets, start)
            start += len(chunk.scores)
            yield chunk

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        """Move each class's Gaussians towards a show's own voices and music (MAP adaptation)."""
        fitted, weights = self._fitted, self.weights
        sums = [np.zeros((len(mixture.shares), 1 + 2 * DIMENSIONS)) for mixture in fitted.mixtures]
        for example, blocks in blocks_with_progress(examples, progress):
            for groups, members in _with_classes(blocks, example, fitted):
                for total, mixture, flags in zip(sums, fitted.mixtures, members.T, strict=True):
                    total += _statistics(mixture, groups[flags].reshape(-1, DIMENSIONS))
        mixtures = list(map(_moved, fitted.mixtures, sums))
        return replace(weights, arrays={**weights.arrays, **model.mixture_arrays(mixtures)})


def allowed_classes(events: Sequence[Event], covered: Collection[str], length: int) -> np.ndarray:
    """The classes that the ground truth allows for each group, as flags shaped (groups, classes).

    Several classes remain where the truth is silent on a label or a voice's gender. A laugh or a
    token counts as that alone, whatever it is mixed with.
    """
    lanes = {label: activity(spans_of(events, label), HOP, length) for label in SCORED_LABELS}
    allowed = np.ones((length, len(CLASSES)), bool)
    for sound, flags in zip(CLASSES, allowed.T, strict=True):
        judged: tuple[str, ...] = (SPEECH, MUSIC) if sound in model.COARSE else SCORED_LABELS
        for label in (LAUGHTER,) if LAUGHTER in sound.labels else judged:
            if label in covered:
                flags &= lanes[label] == (label in sound.labels)
        if sound.gender:
            others = (e for e in events if e.label == SPEECH and e.gender not in ("", sound.gender))
            flags &= ~activity((e.span for e in others), HOP, length)
        if SILENCE in sound.labels:
            flags &= ~activity((e.span for e in events if e.label != SILENCE), HOP, length)
    allowed[:, model.TOKEN_COLUMN] = lanes[TOKEN]
    return allowed


def _with_classes(
    blocks: Iterable[np.ndarray], example: Example, fitted: Model
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups with their classes. What the truth leaves open, such as gender, the model decides."""
    covered = np.column_stack([example.covered_frames(HOP, label) for label in SCORED_LABELS])
    allowed, taught = np.zeros((2, len(covered), len(CLASSES)), bool)
    for flags in np.unique(covered[covered.any(axis=1)], axis=0):
        labels, rows = set(compress(SCORED_LABELS, flags)), (covered == flags).all(axis=1)
        allowed[rows] = allowed_classes(example.events, labels, len(covered))[rows]
        # A guess alone must not move the class of a label that the truth says nothing about.
        taught[rows] = [
            bool(labels & set(x.labels)) or not set(x.labels) - {SILENCE} for x in CLASSES
        ]
    start = 0
    for chunk in fitted.normalised_stream(blocks):
        part = slice(start, start + len(chunk))
        members, start = allowed[part].copy(), part.stop
        if members.any():
            groups = chunk[: len(members)]
            fits = model.smoothed(model.class_fits(fitted.mixtures, groups))
            fits[~members] = -np.inf
            for rivals in (model.COARSE_COLUMNS, model.FINE_COLUMNS):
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
    return Mixture(shares, means, np.maximum(squares - means**2, model.MIN_VARIANCE))
