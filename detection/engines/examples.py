"""Reading the examples that an engine adapts to."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from detection.core.events import SAMPLE_RATE, SILENCE, Span, intersect_spans, spans_of
from detection.core.runtime import Progress
from detection.core.scores import activity
from detection.engines.base import Example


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
    marked = {
        label
        for example in examples
        for label in example.coverage.labels
        if label != SILENCE and marked_spans(example, label)
    }
    return sorted(marked)


def marked_spans(example: Example, label: str) -> list[Span]:
    return intersect_spans(spans_of(example.events, label), example.coverage.spans_of(label))


def covered_frames(example: Example, hop: float, label: str | None = None) -> np.ndarray:
    """For each frame as far as the truth reaches, whether it is covered for the label, or any."""
    spans = example.coverage.spans if label is None else example.coverage.spans_of(label)
    return activity(spans, hop, math.ceil(_end(example) / hop))


def _end(example: Example) -> float:
    return max((span.end for span in example.coverage.spans), default=0.0)
