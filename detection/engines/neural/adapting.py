"""Adapts the head to a show with a penalised linear term, so labels without examples stay put."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from detection.engines.base import Example
from detection.engines.neural.head import WIDTH, Head, adapter_inputs, sigmoid
from detection.events import SILENCE, spans_of, total_seconds
from detection.rules import LabelRule
from detection.runtime import Progress
from detection.scores import activity
from detection.weights import Weights
from detection.whisper.encoder import FEATURES, HOP

Features = Callable[[Iterable[np.ndarray]], Iterator[tuple[np.ndarray, slice]]]

# Frames kept from all the examples, and for each label on top of those; this bounds memory.
COMMON_FRAMES = 12_000
LABEL_FRAMES = 1_500
# Penalties on the squared weights: a known label has a good start, which is not given up lightly.
KNOWN_PENALTY = 1000.0
NEW_PENALTY = 30.0
NEW_LOGIT = -6.0
NEW_RULE = LabelRule(threshold=0.7, hold=0.6, smoothing=0.3, max_gap=0.5, min_length=0.3)


@dataclass(frozen=True)
class _Frames:
    """`known` is how many frames each row stands for, or 0 where the truth does not cover it."""

    inputs: np.ndarray
    logits: np.ndarray
    truth: np.ndarray
    known: np.ndarray


def adapt(
    weights: Weights,
    head: Head,
    features: Features,
    examples: Sequence[Example],
    progress: Progress,
) -> Weights:
    marked = {e.label for x in examples for e in x.events if e.label in x.labels} - {SILENCE}
    new = sorted(marked - set(weights.labels))
    labels = [*weights.labels, *new]
    arrays = _with_outputs(head, len(new))
    frames = _sample(Head(arrays, len(labels) + 1), features, examples, labels, progress)
    rules = dict(weights.rules.labels)
    for index, label in enumerate(labels):
        if label in marked:
            penalty = NEW_PENALTY if label in new else KNOWN_PENALTY
            arrays["adapter"][:, index] += _fit(frames, index, penalty)
        if label in new:
            shortest = min(e.span.duration for x in examples for e in x.events if e.label == label)
            rules[label] = replace(NEW_RULE, min_length=float(np.clip(shortest / 2, HOP, 1.5)))
        progress(0.8 + 0.2 * (index + 1) / len(labels))
    changed = {name: arrays[name] for name in ("output", "output_bias", "adapter")}
    return replace(
        weights, arrays={**weights.arrays, **changed}, rules=replace(weights.rules, labels=rules)
    )


def _with_outputs(head: Head, count: int) -> dict[str, np.ndarray]:
    """The head's arrays with `count` more labels before the last output, which is gender."""
    arrays = dict(head.arrays)
    outputs = len(arrays["output_bias"])
    arrays.setdefault("adapter", np.zeros((FEATURES + WIDTH, outputs), np.float32))
    for name, value in (("output", 0), ("output_bias", NEW_LOGIT), ("adapter", 0)):
        arrays[name] = np.insert(arrays[name], np.full(count, outputs - 1), value, axis=-1)
    return arrays


def _sample(
    head: Head,
    features: Features,
    examples: Sequence[Example],
    labels: list[str],
    progress: Progress,
) -> _Frames:
    rng = np.random.default_rng(0)
    tables = [_truth(example, labels) for example in examples]
    covered = sum(total_seconds(example.spans) for example in examples) / HOP
    label_chances = LABEL_FRAMES / (sum(truth.sum(axis=0) for truth, _ in tables) + 1)
    total, done, parts = sum(len(truth) for truth, _ in tables), 0, []
    for example, (truth, known) in zip(examples, tables, strict=True):
        chances = (truth * label_chances).max(axis=1).clip(min(1, COMMON_FRAMES / covered), 1)
        kept = (rng.random(len(truth)) < chances) & known.any(axis=1)
        first = 0
        for standard, inner in features(example.blocks()):
            hidden = head.hidden(standard)
            rows = np.flatnonzero(kept[first : first + inner.stop - inner.start])
            inputs = adapter_inputs(standard, hidden)[inner][rows]
            logits = head.logits(standard, hidden)[inner][rows]
            rows += first
            parts.append((inputs, logits, truth[rows], known[rows] / chances[rows, None]))
            first += inner.stop - inner.start
            progress(0.8 * (done + min(first, len(truth))) / total)
            if first >= len(truth):
                break
        done += len(truth)
    return _Frames(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _truth(example: Example, labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
    length = round(max(span.end for span in example.spans) / HOP)
    truth = np.array([activity(spans_of(example.events, x), HOP, length) for x in labels]).T
    known = np.outer(activity(example.spans, HOP, length), [x in example.labels for x in labels])
    return truth & known, known


def _fit(frames: _Frames, index: int, penalty: float) -> np.ndarray:
    """Logistic regression on top of the present logits, which scikit-learn cannot take."""
    truth, start, counts = frames.truth[:, index], frames.logits[:, index], frames.known[:, index]

    def loss(adapter: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (start + frames.inputs @ adapter.astype(np.float32)).astype(np.float64)
        misfit = counts @ (np.logaddexp(0, logits) - truth * logits)
        errors = (counts * (sigmoid(logits) - truth)).astype(np.float32)
        return misfit + penalty / 2 * adapter @ adapter, errors @ frames.inputs + penalty * adapter

    origin = np.zeros(frames.inputs.shape[1])
    return minimize(loss, origin, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x
