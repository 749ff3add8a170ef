"""Diarization error rate: missed, false and confused speaker time over true speaker time.

Overlapping speech is scored, and speakers are paired so that the error is least.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detection.core.events import SPEECH, Span, merge_spans
from detection.evaluation.comparison import TOUCHING, Comparison, Side, ratio
from detection.evaluation.curves import depth, edges_of, elapsed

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
    def errors(self) -> float:
        return self.missed + self.false_alarm + self.confused

    @property
    def error_rate(self) -> float | None:
        """Undefined for a detector that tells no speakers apart."""
        return ratio(self.errors, self.seconds) if self.found_speakers else None


def speaker_blocks(comparison: Comparison, cuts: Sequence[int] = ()) -> list[SpeakerCounts]:
    """Counts for each block of time, under one pairing of speakers for the whole recording.

    `COLLAR` seconds on each side of every true boundary are not judged.
    """
    truth, found = _tracks(comparison.truth), _tracks(comparison.found)
    if not truth or max(len(truth), len(found)) > MAX_SPEAKERS:
        return [SpeakerCounts()] * (len(cuts) + 1)
    judged = _between_collars(np.sort(np.concatenate(truth)), comparison.spans)
    # On a clock that runs only in judged time, the collars have no length.
    truth, found = ([elapsed(judged, track) for track in side] for side in (truth, found))
    borders = elapsed(judged, np.array(cuts, float))
    times = np.unique(np.concatenate([*truth, *found, borders]))
    starts, block = times[:-1], borders.searchsorted(times[:-1], "right")
    true_voices, found_voices = depth(truth, starts), depth(found, starts)
    both = np.minimum(true_voices, found_voices)
    confused = both - depth(_agreement(truth, found), starts)
    seconds = [
        np.bincount(block, voices * np.diff(times), len(cuts) + 1).tolist()
        for voices in (true_voices, true_voices - both, found_voices - both, confused)
    ]
    first, *rest = (SpeakerCounts(*row) for row in zip(*seconds, strict=True))
    return [first._replace(true_speakers=len(truth), found_speakers=len(found)), *rest]


def _tracks(side: Side) -> list[np.ndarray]:
    turns = defaultdict(list)
    for event in side.events:
        if event.speaker and event.label == SPEECH and event.span.duration > 0:
            turns[event.speaker].append(event.span)
    return [edges_of(merge_spans(spans, gap=TOUCHING)) for spans in turns.values()]


def _between_collars(boundaries: np.ndarray, spans: list[Span]) -> np.ndarray:
    starts = np.append(spans[0].start, boundaries + COLLAR)
    ends = np.append(boundaries - COLLAR, spans[-1].end)
    return np.column_stack([starts, ends])[starts < ends].ravel()


def _agreement(truth: list[np.ndarray], found: list[np.ndarray]) -> list[np.ndarray]:
    """When each speaker talks on both sides, under the pairing that makes this time longest."""
    if not found:
        return []
    # Imported here because loading it takes longer than scoring most files.
    from scipy.optimize import linear_sum_assignment

    edges = np.concatenate(found)
    owners = np.repeat(range(len(found)), [len(track) // 2 for track in found])
    shared = np.array([np.bincount(owners, np.diff(elapsed(one, edges))[::2]) for one in truth])
    tracks = []
    for row, column in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        pair = [truth[row], found[column]]
        times = np.unique(np.concatenate(pair))
        together = np.flatnonzero(depth(pair, times[:-1]) == 2)
        tracks.append(np.column_stack([times[together], times[together + 1]]).ravel())
    return tracks
