"""Arrays that carry their time axis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from detection.core.events import Span


@dataclass(frozen=True, eq=False)
class Scores:
    """`values[i, j]` holds for `labels[j]` from `i * hop` to `(i + 1) * hop` seconds."""

    labels: tuple[str, ...]
    hop: float
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, label: str) -> np.ndarray:
        return self.values[:, self.labels.index(label)]

    @classmethod
    def concatenate(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls(parts[0].labels, parts[0].hop, np.concatenate([part.values for part in parts]))


def frames_of(span: Span, hop: float) -> slice:
    """The frames nearest to a span; at least one."""
    first = max(0, round(span.start / hop))
    return slice(first, max(first + 1, round(span.end / hop)))


def activity(spans: Iterable[Span], hop: float, length: int) -> np.ndarray:
    """A flag for each of `length` frames: whether one of the spans covers it."""
    flags = np.zeros(length, bool)
    for span in spans:
        flags[frames_of(span, hop)] = True
    return flags


def runs(flags: np.ndarray) -> np.ndarray:
    """The first and past-the-last index of each run of true values, shaped (runs, 2)."""
    return np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0)).reshape(-1, 2)


def moving_average(values: np.ndarray, frames: int) -> np.ndarray:
    """The centred mean along the first axis, over the odd width nearest above `frames`."""
    reach = frames // 2
    if reach == 0:
        return values.astype(np.float32)
    sums = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=np.float64)
    index = np.arange(len(values))
    first, end = np.maximum(index - reach, 0), np.minimum(index + reach + 1, len(values))
    return ((sums[end] - sums[first]).T / (end - first)).T.astype(np.float32)
