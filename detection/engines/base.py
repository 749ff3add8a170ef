"""What every engine offers: it scores frames and adapts to examples, and never decides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from detection.core.coverage import Coverage
from detection.core.events import Event
from detection.core.runtime import Progress
from detection.core.scores import Scores
from detection.core.weights import Weights


@dataclass(frozen=True, eq=False)
class Reading:
    """The next stretch of an engine's output; `Evidence` describes the fields.

    `change_points` count from the start of the recording.
    """

    scores: Scores
    female: np.ndarray | None = None
    voices: np.ndarray | None = None
    features: Scores | None = None
    change_points: tuple[float, ...] = ()
    timbres: np.ndarray | None = None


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

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[Reading]:
        """Score 16 kHz mono float32 blocks of any size, in constant memory.

        The readings follow each other without gaps, and the last frame may be partial.
        """

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        """Weights that fit the examples better, keeping the labels that they lack."""
