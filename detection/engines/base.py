"""What every engine offers: it scores frames and adapts to examples, and never decides."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from detection.core.coverage import Coverage
from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, SILENCE, Event, Span, intersect_spans, spans_of
from detection.core.evidence import Scores, activity
from detection.core.runtime import Progress
from detection.core.weights import Weights

# Keeps sums of products finite in single precision.
LARGEST_VALUE = 1e6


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
    array = weights.arrays.get(name)
    if array is None:
        raise ModelError(f"This detector file is damaged: it lacks the array “{name}”.")
    allowed = [size if isinstance(size, range) else [size] for size in shape]
    if array.ndim != len(shape) or any(
        size not in sizes for size, sizes in zip(array.shape, allowed, strict=True)
    ):
        raise ModelError(f"This detector file is damaged: “{name}” has the wrong shape.")
    lowest, highest = np.float64(least), np.float64(LARGEST_VALUE)
    if array.dtype.kind != "f" or not np.all((array >= lowest) & (array <= highest)):
        raise ModelError(f"This detector file is damaged: “{name}” holds impossible values.")
    return array.astype(np.float32)


def float32_arrays(model: object, prefix: str = "") -> dict[str, np.ndarray]:
    """The fields of a model that are arrays, as a detector file holds them."""
    fields = vars(model).items()
    return {prefix + name: x.astype(np.float32) for name, x in fields if isinstance(x, np.ndarray)}


def blocks_with_progress(
    examples: Sequence[Example], progress: Progress
) -> Iterator[tuple[Example, Iterator[np.ndarray]]]:
    """Each example with its audio as far as its truth reaches."""
    total, done = sum(map(_end, examples)), 0.0

    def read(example: Example) -> Iterator[np.ndarray]:
        seconds, end = 0.0, _end(example)
        for block in example.blocks():
            yield block
            seconds += len(block) / SAMPLE_RATE
            progress(min(1.0, (done + min(seconds, end)) / total))
            if seconds >= end:
                return

    for example in examples:
        if _end(example) > 0:
            yield example, read(example)
            done += _end(example)


def marked_labels(examples: Sequence[Example]) -> list[str]:
    """The labels that occur where the truth is complete for them. Silence follows from level."""
    marked = {label for x in examples for label in x.coverage.labels if marked_spans(x, label)}
    return sorted(marked - {SILENCE})


def marked_spans(example: Example, label: str) -> list[Span]:
    return intersect_spans(spans_of(example.events, label), example.coverage.spans_of(label))


def covered_frames(example: Example, hop: float, label: str | None = None) -> np.ndarray:
    """For each frame as far as the truth reaches, whether it is covered for the label, or any."""
    spans = example.coverage.spans if label is None else example.coverage.spans_of(label)
    return activity(spans, hop, math.ceil(_end(example) / hop))


def _end(example: Example) -> float:
    return max((span.end for span in example.coverage.spans), default=0.0)
