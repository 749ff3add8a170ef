"""The coarse pass, and BIC segmentation under the penalty weight that it chooses (section 4.2)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from detection.engines.bic.classes import CLASSES, COARSE_COLUMNS
from detection.features.cepstra import DIMENSIONS, GROUP
from detection.features.change_points import MAX_WINDOW, first_boundary

# The coarse pass averages over this many groups on each side: two seconds in all.
REACH = 10


@dataclass(frozen=True, eq=False)
class Segment:
    """`length` counts groups. `fits` is each class's mean log likelihood per frame.

    `changes` tells a change point at its end from the end of a full window or of the audio.
    """

    length: int
    fits: np.ndarray
    changes: bool


def coarse_classes(fits: np.ndarray) -> np.ndarray:
    """For each group, the index in `COARSE` of the likeliest class."""
    return uniform_filter1d(fits[:, COARSE_COLUMNS], 2 * REACH + 1, axis=0).argmax(axis=1)


def segment_stream(
    chunks: Iterable[tuple[np.ndarray, np.ndarray]], penalties: np.ndarray
) -> Iterator[list[Segment]]:
    """Take groups of normalised frames with their fits; give segments as they are completed.

    `penalties` holds a weight for each of the `COARSE` classes.
    """
    groups, fits = np.empty((0, GROUP, DIMENSIONS)), np.empty((0, len(CLASSES)))
    start = 0

    def cut(*, final: bool) -> list[Segment]:
        nonlocal start
        weights = penalties[coarse_classes(fits)]
        end = len(groups) if final else len(groups) - REACH
        found = []
        while start < end and (
            length := first_boundary(groups[start:end], weights[start:end], final=final)
        ):
            changes = length < min(MAX_WINDOW, end - start)
            found.append(Segment(length, fits[start : start + length].mean(axis=0), changes))
            start += length
        return found

    for new_groups, new_fits in chunks:
        done = max(0, start - REACH)
        groups = np.concatenate([groups[done:], new_groups])
        fits = np.concatenate([fits[done:], new_fits])
        start -= done
        if segments := cut(final=False):
            yield segments
    if start < len(groups):
        yield cut(final=True)
