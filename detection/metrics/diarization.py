"""Diarization error rate: missed, false and confused speaker time over true speaker time.

Overlapping speech is scored, and speakers are paired so that the error is least.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from detection.core.events import SPEECH, Span, merge_spans
from detection.metrics.comparison import TOUCHING, Comparison, Side
from detection.metrics.counts import ratio

COLLAR = 0.25
# Pairing takes cubic time, and more names than this are utterance numbers rather than people.
MAX_SPEAKERS = 500


class SpeakerCounts(NamedTuple):
    """Seconds of speaker time, and the speakers that each side names."""

    seconds: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confused: float = 0.0
    true_speakers: int = 0
    found_speakers: int = 0

    @property
    def error_rate(self) -> float | None:
        """Undefined for a detector that tells no speakers apart."""
        errors = self.missed + self.false_alarm + self.confused
        return ratio(errors, self.seconds) if self.found_speakers else None


def score_speakers(comparison: Comparison) -> SpeakerCounts:
    """`COLLAR` seconds on each side of every true boundary are not judged."""
    if not (truth := _tracks(comparison.truth)):
        return SpeakerCounts()
    found = _tracks(comparison.found)
    if max(len(truth), len(found)) > MAX_SPEAKERS:
        return SpeakerCounts()
    judged = _between_collars(np.sort(np.concatenate(truth)), comparison.spans)
    # On a clock that runs only in judged time, the collars have no length.
    truth, found = ([_elapsed(judged, track) for track in side] for side in (truth, found))
    times = np.unique(np.concatenate(truth + found))
    lengths = np.diff(times)
    true_voices, found_voices = _voices(truth, times[:-1]), _voices(found, times[:-1])
    both = float(np.minimum(true_voices, found_voices) @ lengths)
    return SpeakerCounts(
        seconds=float(true_voices @ lengths),
        missed=float(np.maximum(true_voices - found_voices, 0) @ lengths),
        false_alarm=float(np.maximum(found_voices - true_voices, 0) @ lengths),
        confused=max(0.0, both - _best_pairing(truth, found)) if found else 0.0,
        true_speakers=len(truth),
        found_speakers=len(found),
    )


def _tracks(side: Side) -> list[np.ndarray]:
    turns = defaultdict(list)
    for event in side.events:
        if event.speaker and event.label == SPEECH and event.span.duration > 0:
            turns[event.speaker].append(event.span)
    return [_edges(merge_spans(spans, gap=TOUCHING)) for spans in turns.values()]


def _edges(spans: list[Span]) -> np.ndarray:
    """Start, end, start, end and so on."""
    return np.array([time for span in spans for time in (span.start, span.end)], float)


def _between_collars(boundaries: np.ndarray, spans: list[Span]) -> np.ndarray:
    starts = np.append(spans[0].start, boundaries + COLLAR)
    ends = np.append(boundaries - COLLAR, spans[-1].end)
    return np.column_stack([starts, ends])[starts < ends].ravel()


def _elapsed(edges: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How much of the spans lies before each time."""
    if not len(edges):
        return np.zeros(len(times))
    steps = np.zeros(len(edges))
    steps[1::2] = edges[1::2] - edges[::2]
    return np.interp(times, edges, steps.cumsum())


def _voices(tracks: list[np.ndarray], times: np.ndarray) -> np.ndarray:
    edges = np.concatenate([np.empty(0), *tracks])
    started, ended = (np.sort(edges[i::2]).searchsorted(times, "right") for i in (0, 1))
    return started - ended


def _best_pairing(truth: list[np.ndarray], found: list[np.ndarray]) -> float:
    """The most time that speakers can share when each pairs with one on the other side."""
    # Imported here because loading it takes longer than scoring most files.
    from scipy.optimize import linear_sum_assignment

    edges = np.concatenate(found)
    owners = np.repeat(range(len(found)), [len(track) // 2 for track in found])
    shared = np.array([np.bincount(owners, np.diff(_elapsed(one, edges))[::2]) for one in truth])
    return float(shared[linear_sum_assignment(shared, maximize=True)].sum())
