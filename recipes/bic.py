"""Fits the built-in `bic` detector: `python -m recipes.bic CORPUS`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from detection.core.detector import LabelRule, Rules, Weights
from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    LEAST_TOKEN_SCORE,
    MUSIC,
    SPEECH,
    TOKEN,
    spans_of,
)
from detection.core.evidence import Scores, activity
from detection.engines import float32_arrays
from detection.engines.bic import allowed_classes
from detection.engines.bic.model import (
    CLASSES,
    COARSE,
    COARSE_COLUMNS,
    DIMENSIONS,
    FINE,
    FINE_COLUMNS,
    HOP,
    SCORED_LABELS,
    Mixture,
    Model,
    Segment,
    cepstral_stream,
    class_fits,
    classify,
    cues,
    mixture_arrays,
    segment_stream,
)
from detection.interpret.tokens import WORDLESS_POWER
from recipes import thresholds
from recipes.corpus import Corpus
from recipes.folds import BROADCASTS, fit_from_command_line, fold_programmes
from recipes.gaussians import estimate_penalty, grow_mixtures
from recipes.mixing.programmes import Programme
from recipes.operating_points import best_point

PROGRAMMES_PER_FOLD = 80
MOST_FRAMES_OF_A_CLASS = 25_000
PUBLISHED_PENALTIES = (1.68, 3.48, 1.22)
# The right size of a penalty weight depends on the features, so these are also tried smaller.
PUBLISHED_SCALES = (1.0, 0.75, 0.55)
# The folds under this one are one half of the cross-validation.
FIRST_HALF = 2


@dataclass(frozen=True, eq=False)
class Measured:
    """A programme as groups of frames, with their classes and the lanes of its labels."""

    fold: int
    kind: str
    groups: np.ndarray
    classes: np.ndarray
    lanes: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Candidate:
    """How one set of penalty weights does on programmes that the mixtures have not heard."""

    penalties: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray
    scores: Scores
    lanes: dict[str, np.ndarray]

    @property
    def merit(self) -> float:
        labels = (SPEECH, MUSIC, LAUGHTER)
        points = [best_point(self.lanes[x].ravel(), self.scores[x], beta=1.0) for x in labels]
        return float(np.mean([point.f for point in points]))

    def rule(self, label: str) -> LabelRule:
        truth = self.lanes[label]
        curves = self.scores[label].reshape(truth.shape)
        rule = thresholds.choose_rule(thresholds.RuleTrial.of(label, HOP, curves, truth))
        if label != TOKEN:
            return rule
        # What was tried is the score that a token needs without words.
        threshold = max(LEAST_TOKEN_SCORE, round(rule.threshold ** (1 / WORDLESS_POWER), 2))
        return replace(rule, threshold=threshold, hold=1.0)


def fit(corpus: Corpus, seed: int) -> Weights:
    rng = np.random.default_rng(seed)
    raw = [_measure(*pair) for pair in fold_programmes(corpus, PROGRAMMES_PER_FOLD, seed)]
    sample = np.concatenate([programme.groups[:, 0] for programme in raw])
    mean, scale = sample.mean(axis=0), sample.std(axis=0)
    programmes = [replace(p, groups=(p.groups - mean) / scale) for p in raw]
    frames = _frames_by_class(programmes, rng)
    mixtures = _fit_mixtures(frames)
    estimated = list(map(estimate_penalty, mixtures[COARSE_COLUMNS], frames[COARSE_COLUMNS]))
    best = _best_candidate(programmes, estimated, rng)
    model = Model(mean, scale, mixtures, best.penalties, best.slopes, best.offsets)
    rules = {label: best.rule(label) for label in SCORED_LABELS}
    arrays = float32_arrays(model) | mixture_arrays(mixtures)
    return Weights("bic", arrays, Rules(rules), {"estimated_penalties": estimated})


def _measure(fold: int, programme: Programme) -> Measured:
    groups = np.concatenate(list(cepstral_stream([programme.samples])))
    length = len(groups)
    classes = allowed_classes(programme.events, SCORED_LABELS, length)
    fine = classes[:, FINE_COLUMNS]
    silence, noise, crowd = map([sound.name for sound in FINE].index, ("silence", "noise", "crowd"))
    fine[:, crowd] &= activity(spans_of(programme.events, APPLAUSE), HOP, length)
    fine[:, noise] &= ~fine[:, silence] & ~fine[:, crowd]
    fine[activity((event.span for event in programme.unknown), HOP, length)] = False
    lanes = {x: activity(spans_of(programme.events, x), HOP, length) for x in SCORED_LABELS}
    return Measured(fold, programme.kind, groups, classes, lanes)


def _frames_by_class(programmes: Sequence[Measured], rng: np.random.Generator) -> list[np.ndarray]:
    frames = []
    for column, sound in enumerate(CLASSES):
        parts = []
        for programme in programmes:
            members = programme.classes[:, column]
            if sound.gender:
                # A voice of unknown gender is allowed in two classes, and teaches neither.
                members = members & (programme.classes[:, FINE_COLUMNS].sum(axis=1) == 1)
            if LAUGHTER in sound.labels:
                # A laugh under talk or music would teach those sounds.
                members = members & ~programme.lanes[SPEECH] & ~programme.lanes[MUSIC]
            parts.append(programme.groups[members])
        own = np.concatenate(parts).reshape(-1, DIMENSIONS)
        frames.append(own[rng.permutation(len(own))[:MOST_FRAMES_OF_A_CLASS]])
    return frames


def _fit_mixtures(frames: Sequence[np.ndarray]) -> list[Mixture]:
    """Penalty weights compare only between mixtures of one size, so the coarse ones share it."""
    others = [grow_mixtures([own])[0] for own in frames[len(COARSE) :]]
    return grow_mixtures(frames[COARSE_COLUMNS]) + others


def _best_candidate(
    programmes: Sequence[Measured], estimated: Sequence[float], rng: np.random.Generator
) -> Candidate:
    held_out = []
    for first in (True, False):
        half = [p for p in programmes if (p.fold < FIRST_HALF) == first]
        mixtures = _fit_mixtures(_frames_by_class(half, rng))
        unheard = [p for p in programmes if p not in half and p.kind in BROADCASTS]
        held_out += [(p, class_fits(mixtures, p.groups)) for p in unheard]
    candidates = [np.multiply(PUBLISHED_PENALTIES, scale) for scale in PUBLISHED_SCALES]
    candidates.append(np.array(estimated))
    return max((_try(held_out, penalties) for penalties in candidates), key=lambda t: t.merit)


def _try(held_out: Sequence[tuple[Measured, np.ndarray]], penalties: np.ndarray) -> Candidate:
    programmes = [programme for programme, _ in held_out]
    streams = (segment_stream([(p.groups, fits)], penalties) for p, fits in held_out)
    segments = [segment for stream in streams for part in stream for segment in part]
    classes = np.concatenate([programme.classes[:, FINE_COLUMNS] for programme in programmes])
    slopes, offsets = _calibrate(segments, classes)
    scores = classify(segments, slopes, offsets).scores
    lanes = {label: np.array([p.lanes[label] for p in programmes]) for label in SCORED_LABELS}
    candidate = Candidate(penalties, slopes, offsets, scores, lanes)
    print(f"penalties {penalties.round(2)}: mean cross-validated frame F1 {candidate.merit:.3f}")
    return candidate


def _calibrate(segments: Sequence[Segment], classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A logistic regression from a segment's cues to the seconds of each class within it."""
    lengths = np.array([segment.length for segment in segments])
    shares = classes / np.maximum(classes.sum(axis=1, keepdims=True), 1)
    seconds = np.add.reduceat(shares, np.cumsum(lengths) - lengths) * HOP
    rows, kinds = np.nonzero(seconds)
    regression = LogisticRegression(C=0.1, max_iter=1000)
    regression.fit(cues(segments)[rows], kinds, seconds[rows, kinds])
    return regression.coef_.T, regression.intercept_


if __name__ == "__main__":
    fit_from_command_line("bic", fit)
