"""The engines, which score frames and adapt to examples, and never decide."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from importlib import import_module
from operator import contains
from pathlib import Path
from typing import Protocol

import numpy as np

from detection.core.coverage import Coverage
from detection.core.detector import LabelRule, Rules, Weights
from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, SILENCE, SPEECH, Event, Span, spans_of
from detection.core.evidence import Scores, activity
from detection.core.runtime import Progress, Runtime

# Keeps sums of products finite in single precision.
LARGEST_VALUE = 1e6
DAMAGED = "This detector file is damaged:"
_CLASSES = {"neural": "NeuralEngine", "svm": "SvmEngine", "bic": "BicEngine"}
ENGINES = tuple(_CLASSES)
DEFAULT_ENGINE = "neural"
MOST_LABELS = 100
LARGEST_AMOUNT = 600
_PLAIN_LABEL = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,500}")


@dataclass(frozen=True, eq=False)
class ScoreChunk:
    """The next stretch of an engine's output; `Evidence` describes the fields.

    `change_points` count from the start of the recording.
    """

    scores: Scores
    female: np.ndarray | None = None
    voices: np.ndarray | None = None
    features: Scores | None = None
    change_points: tuple[float, ...] = ()
    session_embeddings: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Example:
    """A recording with ground truth that is complete for `coverage`.

    `blocks` streams the audio from its start each time that it is called.
    """

    blocks: Callable[[], Iterable[np.ndarray]]
    events: Sequence[Event]
    coverage: Coverage

    @property
    def end(self) -> float:
        """How far the truth reaches."""
        return max((span.end for span in self.coverage.spans), default=0.0)

    def marked_spans(self, label: str) -> list[Span]:
        return self.coverage.only([label]).within(spans_of(self.events, label)).spans

    def covered_frames(self, hop: float, label: str | None = None) -> np.ndarray:
        """For each frame up to the `end`, whether it is covered for the label, or for any."""
        spans = self.coverage.spans if label is None else self.coverage.spans_of(label)
        return activity(spans, hop, math.ceil(self.end / hop))


class Engine(Protocol):
    weights: Weights

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        """Score 16 kHz mono float32 blocks of any size, in constant memory.

        The chunks follow each other without gaps, and the last frame may be partial.
        """

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        """Weights that fit the examples better, keeping the labels that they lack."""


def checked_array(
    weights: Weights, name: str, shape: tuple[int | range, ...], *, least: float = -LARGEST_VALUE
) -> np.ndarray:
    """As float32, from a file of any origin. A range in `shape` holds an axis's possible sizes."""
    if (array := weights.arrays.get(name)) is None:
        raise ModelError(f"{DAMAGED} it lacks the array “{name}”.")
    allowed = [size if isinstance(size, range) else [size] for size in shape]
    if array.ndim != len(shape) or not all(map(contains, allowed, array.shape)):
        raise ModelError(f"{DAMAGED} “{name}” has the wrong shape.")
    lowest, highest = np.float64(least), np.float64(LARGEST_VALUE)
    if array.dtype.kind != "f" or not np.all((array >= lowest) & (array <= highest)):
        raise ModelError(f"{DAMAGED} “{name}” holds impossible values.")
    return array.astype(np.float32)


def float32_arrays(model: object, prefix: str = "") -> dict[str, np.ndarray]:
    """The fields of a model that are arrays, as a detector file holds them."""
    fields = vars(model).items()
    return {prefix + name: x.astype(np.float32) for name, x in fields if isinstance(x, np.ndarray)}


def blocks_with_progress(
    examples: Sequence[Example], progress: Progress
) -> Iterator[tuple[Example, Iterator[np.ndarray]]]:
    """Each example with its audio as far as its truth reaches."""
    total, done = sum(example.end for example in examples), 0.0

    def read(example: Example, end: float) -> Iterator[np.ndarray]:
        seconds = 0.0
        for block in example.blocks():
            yield block
            seconds += len(block) / SAMPLE_RATE
            progress(min(1.0, (done + min(seconds, end)) / total))
            if seconds >= end:
                return

    for example in examples:
        if (end := example.end) > 0:
            yield example, read(example, end)
            done += end


def marked_labels(examples: Sequence[Example]) -> list[str]:
    """The labels that occur where the truth is complete for them. Silence follows from level."""
    marked = {label for x in examples for label in x.coverage.labels if x.marked_spans(label)}
    return sorted(marked - {SILENCE})


def builtin_path(engine: str) -> Path:
    return Path(__file__).parent / engine / "weights.npz"


def builtin_weights(engine: str) -> Weights:
    return Weights.load(builtin_path(engine))


def load_engine(weights: Weights, runtime: Runtime) -> Engine:
    if weights.engine not in ENGINES:
        raise ModelError(f"This detector needs an engine that aedweb lacks: {weights.engine}.")
    # On first use, to keep start-up quick.
    package = import_module(f"{__name__}.{weights.engine}")
    return getattr(package, _CLASSES[weights.engine])(weights, runtime)


def check_weights(weights: Weights) -> None:
    """Refuse a detector file that would fail or mislead once it is used. Downloads nothing."""
    _check_rules(weights.rules)
    if weights.engine == "neural":
        from detection.engines.neural.head import Head

        Head(weights)
    else:
        load_engine(weights, Runtime(cache=Path()))


def _check_rules(rules: Rules) -> None:
    if SPEECH not in rules.labels or len(rules.labels) > MOST_LABELS:
        raise ModelError(f"{DAMAGED} it must have speech, and at most {MOST_LABELS} labels.")
    if not all(map(_PLAIN_LABEL.fullmatch, rules.labels)):
        raise ModelError(f"{DAMAGED} a label is empty, too long or not plain text.")
    known = all(isinstance(label, str) and label in rules.labels for label in rules.exclusive)
    if not known or rules.speaker_count is not None or not all(map(_sane, rules.labels.values())):
        raise ModelError(f"{DAMAGED} its rules are out of range.")


def _sane(rule: LabelRule) -> bool:
    shares, amounts = (rule.threshold, rule.hold), astuple(rule)
    return all(0 < x <= 1 for x in shares) and all(0 <= x <= LARGEST_AMOUNT for x in amounts)
