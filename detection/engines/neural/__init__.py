"""The default engine: the frozen Whisper encoder with a head of our own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from detection.core.detector import LabelRule, Weights
from detection.core.events import SPEECH
from detection.core.evidence import VOICE_HOP, Scores, activity, moving_average
from detection.core.runtime import Progress, Runtime
from detection.core.streams import map_in_order, windows, windows_in_context
from detection.engines import Example, ScoreChunk, blocks_with_progress, marked_labels
from detection.engines.neural.head import ADAPTER_FRAMES, PERSON_SIZE, REACH, VOICE_SIZE, Head
from detection.whisper.encoder import HOP, WINDOW_SAMPLES, FeatureEncoder

CHUNK_FRAMES = 1800
# Batches of audio, and how many are queued so that threads have work while the head scores a chunk.
BATCH_SAMPLES, SPARE = 4 * WINDOW_SAMPLES, 4
# Embeddings are half of the head's work, and count for next to nothing under this speech score.
FAINTEST_VOICE = 0.05

# Frames kept from all the examples, and for each label on top of those; this bounds memory.
COMMON_FRAMES = 12_000
LABEL_FRAMES = 1_500
# Penalties on the squared weights: a known label has a good start, which is not given up lightly.
KNOWN_PENALTY = 1000.0
NEW_PENALTY = 30.0
NEW_LOGIT = -6.0
NEW_RULE = LabelRule(threshold=0.7, hold=0.6, smoothing=0.3, max_gap=0.5, min_length=0.3)


class _Frames(NamedTuple):
    """`known` is how many frames each row stands for, or 0 where the truth does not cover it."""

    inputs: np.ndarray
    logits: np.ndarray
    truth: np.ndarray
    known: np.ndarray


class NeuralEngine:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.weights, self._runtime, self._threads = weights, runtime, runtime.threads
        self._head = Head(weights, runtime)
        self._encoder = FeatureEncoder(runtime, self._head.spec.feature_set)

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        for standard, inner in self._features(blocks):
            yield _scored(self._head, self.weights.labels, standard, inner)

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        """Add a penalised linear term to the head, so that labels without examples stay put."""
        marked = marked_labels(examples)
        new = [label for label in marked if label not in self.weights.labels]
        weights = _with_labels(self.weights, {label: _new_rule(examples, label) for label in new})
        frames = self._sample(weights, examples, lambda done: progress(0.8 * done))
        adapter = weights.arrays["adapter"].copy()
        for done, label in enumerate(marked, 1):
            index = weights.labels.index(label)
            adapter[:, index] += _fit(frames, index, NEW_PENALTY if label in new else KNOWN_PENALTY)
            progress(0.8 + 0.2 * done / len(marked))
        settings = {**weights.settings, **asdict(self._head.spec)}
        return replace(weights, arrays={**weights.arrays, "adapter": adapter}, settings=settings)

    def _sample(self, weights: Weights, examples: Sequence[Example], progress: Progress) -> _Frames:
        head, rng = Head(weights, self._runtime), np.random.default_rng(0)
        tables = {example: _truth(example, weights.labels) for example in examples}
        common_chance = COMMON_FRAMES / sum(known.any(axis=1).sum() for _, known in tables.values())
        label_chances = LABEL_FRAMES / (sum(truth.sum(axis=0) for truth, _ in tables.values()) + 1)
        parts = []
        for example, blocks in blocks_with_progress(examples, progress):
            truth, known = tables[example]
            chances = (truth * label_chances).max(axis=1).clip(min(1, common_chance), 1)
            kept = (rng.random(len(truth)) < chances) & known.any(axis=1)
            first = 0
            for standard, inner in self._features(blocks):
                hidden = head.hidden(standard)
                rows = np.flatnonzero(kept[first : first + inner.stop - inner.start])
                inputs = moving_average(np.hstack([standard, hidden]), ADAPTER_FRAMES)[inner][rows]
                logits = head.logits(standard, hidden)[inner][rows]
                rows += first
                parts.append((inputs, logits, truth[rows], known[rows] / chances[rows, None]))
                first += inner.stop - inner.start
        return _Frames(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def _features(self, blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, slice]]:
        """Standardised features three minutes at a time, with the context that the head needs."""
        standardise, encode = self._head.standardise, self._encoder.encode
        # Our threads fill the cores already; idle BLAS threads would spin on them.
        with threadpool_limits(1, "blas"):
            audio = windows(blocks, BATCH_SAMPLES)
            encoded = map_in_order(lambda x: standardise(encode(x)), audio, self._threads, SPARE)
            yield from windows_in_context(encoded, CHUNK_FRAMES, REACH)


def _scored(head: Head, labels: tuple[str, ...], standard: np.ndarray, inner: slice) -> ScoreChunk:
    outputs = expit(head.logits(standard, head.hidden(standard))[inner])
    scores = Scores(labels, HOP, outputs[:, : len(labels)].astype(np.float16))
    speech, female = outputs[:, labels.index(SPEECH)], outputs[:, -1].astype(np.float16)
    if head.spec.head == 1:
        return ScoreChunk(scores, female, _voices(head, standard[inner], speech))
    alone = speech * (1 - outputs[:, -2])
    voices, session_embeddings = np.hsplit(_voices(head, standard[inner], alone), [PERSON_SIZE])
    return ScoreChunk(scores, female, voices, session_embeddings=session_embeddings)


def _voices(head: Head, standard: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """Summed over each `VOICE_HOP`, with each frame weighted by its `speech`."""
    frames = np.zeros((len(speech), VOICE_SIZE), np.float32)
    for rows in np.array_split(np.flatnonzero(speech > FAINTEST_VOICE), 8):  # To stay in cache.
        frames[rows] = head.voices(standard[rows]) * speech[rows, None]
    return np.add.reduceat(frames, np.arange(0, len(frames), round(VOICE_HOP / HOP))).astype("f2")


def _new_rule(examples: Sequence[Example], label: str) -> LabelRule:
    lengths = [span.duration for example in examples for span in example.marked_spans(label)]
    return replace(NEW_RULE, min_length=float(np.clip(np.median(lengths) / 3, HOP, 1.5)))


def _with_labels(weights: Weights, new: dict[str, LabelRule]) -> Weights:
    """With an adapter, and outputs for the new labels after those of the old ones."""
    count = len(weights.labels)
    hidden, outputs = weights.arrays["output"].shape
    shape = (len(weights.arrays["input"]) + hidden, outputs)
    arrays = {"adapter": np.zeros(shape, np.float32), **weights.arrays}
    for name, value in (("output", 0), ("output_bias", NEW_LOGIT), ("adapter", 0)):
        arrays[name] = np.insert(arrays[name], np.full(len(new), count), value, axis=-1)
    rules = replace(weights.rules, labels={**weights.rules.labels, **new})
    return replace(weights, arrays=arrays, rules=rules)


def _truth(example: Example, labels: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    known = np.column_stack([example.covered_frames(HOP, label) for label in labels])
    truth = np.array([activity(example.marked_spans(x), HOP, len(known)) for x in labels]).T
    return truth, known


def _fit(frames: _Frames, index: int, penalty: float) -> np.ndarray:
    """Logistic regression on top of the present logits, which scikit-learn cannot take."""
    from scipy.optimize import minimize  # Slow to import.

    truth, start, counts = frames.truth[:, index], frames.logits[:, index], frames.known[:, index]

    def loss(adapter: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (start + frames.inputs @ adapter.astype(np.float32)).astype(np.float64)
        misfit = counts @ (np.logaddexp(0, logits) - truth * logits)
        errors = (counts * (expit(logits) - truth)).astype(np.float32)
        return misfit + penalty / 2 * adapter @ adapter, errors @ frames.inputs + penalty * adapter

    origin = np.zeros(frames.inputs.shape[1])
    return minimize(loss, origin, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x
