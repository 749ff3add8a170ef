"""Scores over time, and counts that step up and down as a threshold on them falls."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from detection.core.events import SILENCE, Event, Span
from detection.core.evidence import Evidence, moving_average
from detection.core.rules import Rules


class Curve(NamedTuple):
    """`values[i]` holds from `edges[i]` to `edges[i + 1]`.

    Time without a score, as before and after, has minus infinity, which no threshold reaches.
    """

    edges: np.ndarray
    values: np.ndarray

    @classmethod
    def of_frames(cls, values: np.ndarray, hop: float) -> "Curve":
        return cls(np.round(np.arange(len(values) + 1) * hop, 6), values)

    @classmethod
    def of_events(cls, events: Sequence[Event]) -> "Curve":
        """The highest score of the events that hold at each time."""
        ordered = sorted(events, key=lambda event: event.score)
        # A point is given an instant, so that it lies in a segment.
        times = np.array([(e.span.start, max(e.span.end, e.span.start + 1e-5)) for e in ordered])
        edges = np.unique(np.append(times, 0.0))
        values = np.full(len(edges) - 1, -np.inf)
        for event, (first, end) in zip(ordered, edges.searchsorted(times).tolist(), strict=True):
            values[first:end] = event.score
        return cls(edges, values)

    def within(self, spans: Sequence[Span]) -> "Curve":
        """Without scores between the spans. Equal neighbours join."""
        borders = edges_of(spans)
        edges = np.union1d(self.edges.clip(borders[0], borders[-1]), borders)
        padded = np.concatenate([[-np.inf], self.values, [-np.inf]])
        values = padded[self.edges.searchsorted(edges[:-1], "right")]
        values[borders.searchsorted(edges[:-1], "right") % 2 == 0] = -np.inf
        changes = np.append(True, values[1:] != values[:-1])
        return Curve(np.append(edges[:-1][changes], edges[-1]), values[changes])


def event_curves(events: Iterable[Event], labels: Iterable[str]) -> dict[str, Curve]:
    lanes = defaultdict(list)
    for event in events:
        lanes[event.label].append(event)
    return {label: Curve.of_events(lanes[label]) for label in labels}


def score_curves(evidence: Evidence, rules: Rules) -> dict[str, Curve]:
    """Smoothed as the rules smooth them."""
    scores, hop = evidence.scores, evidence.scores.hop
    return {
        label: Curve.of_frames(moving_average(scores[label], round(rule.smoothing / hop)), hop)
        for label, rule in rules.labels.items()
        if label in scores.labels and label != SILENCE
    }


class StepCount(NamedTuple):
    """A count changes by `sizes[i]` when the threshold falls to `levels[i]`."""

    levels: np.ndarray
    sizes: np.ndarray

    @classmethod
    def net(cls, levels: np.ndarray, sizes: np.ndarray) -> "StepCount":
        """One step for each level, rising, without those that cancel or are never reached."""
        distinct, which = np.unique(levels, return_inverse=True)
        sums = np.bincount(which, sizes, len(distinct))
        kept = (sums != 0) & (distinct > -np.inf)
        return cls(distinct[kept], sums[kept])

    @classmethod
    def pool(cls, parts: Iterable["StepCount"]) -> "StepCount":
        return cls.net(*map(np.concatenate, zip(([], []), *parts, strict=True)))

    def at(self, thresholds: np.ndarray) -> np.ndarray:
        """The count when all that scores at least the threshold is detected."""
        totals = np.append(self.sizes[::-1].cumsum()[::-1], 0)
        return totals[self.levels.searchsorted(thresholds)]


def edges_of(spans: Iterable[Span]) -> np.ndarray:
    """Start, end, start, end and so on."""
    return np.array([time for span in spans for time in (span.start, span.end)], float)


def depth(tracks: Sequence[np.ndarray], times: np.ndarray) -> np.ndarray:
    """How many of the spans with these edges hold at each time."""
    edges = np.concatenate([np.empty(0), *tracks])
    started, ended = (np.sort(edges[i::2]).searchsorted(times, "right") for i in (0, 1))
    return started - ended


def elapsed(edges: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How much of the spans with these edges lies before each time."""
    if not len(edges):
        return np.zeros(len(times))
    steps = np.zeros(len(edges))
    steps[1::2] = edges[1::2] - edges[::2]
    return np.interp(times, edges, steps.cumsum())
