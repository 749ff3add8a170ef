"""The polyphonic sound detection score over all thresholds, as in sed_scores_eval.

A detection is false unless a share of it lies on its label's truth, and a true event is found if
that share of it is covered by detections that are not false. The score is the area under the mean
rate of found events, less its standard deviation over labels, up to 100 false detections an hour.

As the threshold falls, detections grow and join, so those of all thresholds form a tree with at
most one node for each value of the curve. Each node is judged once.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from detection.evaluation.curves import Curve, Steps, elapsed

MOST_FALSE_AN_HOUR = 100
_DECIMALS = 6


class Scenario(NamedTuple):
    """A false detection with a `cross` share on another label's truth costs `cross_weight` more."""

    share: float
    cross: float = 0.0
    cross_weight: float = 0.0


# The two scenarios of the DCASE challenge: exact times, and the right label.
SCENARIOS = {"psds1": Scenario(0.7), "psds2": Scenario(0.1, 0.3, 0.5)}


class Operating(NamedTuple):
    """One label in one recording: found true events, false detections, and cross-triggers."""

    found: Steps
    false: Steps
    crossed: dict[str, Steps]


class Totals(NamedTuple):
    """A label's true events, their seconds, and the seconds in which it was scored."""

    events: int
    true_seconds: float
    seconds: float


class Detections:
    """Every detection of any threshold; `i` is the one that `curve.values[i]` is the lowest of."""

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        values = curve.values
        first, last = _reach(values), len(values) - 1 - _reach(values[::-1])[::-1]
        self.starts, self.ends = curve.edges[first], curve.edges[last + 1]
        padded = np.concatenate([[-np.inf], values, [-np.inf]])
        before, after = padded[first], padded[last + 2]
        # At its higher neighbour's value, a detection becomes part of that neighbour's.
        self.until = np.maximum(before, after)
        self.parent = np.where(before >= after, first - 1, last + 1).clip(0, len(values) - 1)
        # Equal values in one detection would each stand for it.
        self.distinct = np.zeros(len(values), bool)
        self.distinct[np.unique(first * len(values) + last, return_index=True)[1]] = True

    def judge(self, label: str, truth: Mapping[str, np.ndarray], scenario: Scenario) -> Operating:
        """`truth` holds the edges of each label's joined events."""
        own = truth.get(label, np.empty(0))
        relevant = self._lie_on(own, scenario.share)
        false = self.distinct & ~relevant
        crossed = {
            other: self._count(chosen)
            for other in (truth if scenario.cross_weight else ())
            if other != label
            and (chosen := false & self._lie_on(truth[other], scenario.cross)).any()
        }
        return Operating(self._found(own, relevant, scenario.share), self._count(false), crossed)

    def _lie_on(self, edges: np.ndarray, share: float) -> np.ndarray:
        shared = elapsed(edges, self.ends) - elapsed(edges, self.starts)
        return _reaches(shared, share * (self.ends - self.starts))

    def _count(self, chosen: np.ndarray) -> Steps:
        levels = np.concatenate([self.curve.values[chosen], self.until[chosen]])
        return Steps.net(levels, np.repeat([1, -1], len(levels) // 2))

    def _found(self, truth: np.ndarray, relevant: np.ndarray, share: float) -> Steps:
        """Time is gained as a relevant detection grows, and gained or lost as one changes kind."""
        edges, values = self.curve
        change = (relevant[self.parent].astype(int) - relevant) * self.distinct
        moved = change != 0
        starts = np.concatenate([edges[:-1][relevant], self.starts[moved]])
        ends = np.concatenate([edges[1:][relevant], self.ends[moved]])
        levels = np.concatenate([values[relevant], self.until[moved]])
        signs = np.concatenate([np.ones(relevant.sum()), change[moved]])
        onsets, offsets = truth[::2], truth[1::2]
        piece, event = _ranges(offsets.searchsorted(starts, "right"), onsets.searchsorted(ends))
        order = np.lexsort((-levels[piece], event))
        piece, event = piece[order], event[order]
        shared = np.minimum(ends[piece], offsets[event]) - np.maximum(starts[piece], onsets[event])
        covered = np.append(0, np.cumsum(signs[piece] * shared))
        base, needed = covered[event.searchsorted(event)], share * (offsets - onsets)[event]
        was, now = (_reaches(x - base, needed).astype(int) for x in (covered[:-1], covered[1:]))
        return Steps.net(levels[piece], now - was)


def psds(
    parts: Mapping[str, Sequence[Operating]], totals: Mapping[str, Totals], scenario: Scenario
) -> float:
    """Over the labels of `totals`, each of which must have true events."""
    curves = [_roc(label, parts[label], totals, scenario) for label in totals]
    rates = np.unique(np.concatenate([false for false, _ in curves]))
    found = np.array([true[false.searchsorted(rates, "right") - 1] for false, true in curves])
    effective = np.maximum(found.mean(axis=0) - found.std(axis=0), 0)
    return float(effective @ np.diff(rates, append=MOST_FALSE_AN_HOUR) / MOST_FALSE_AN_HOUR)


def _roc(
    label: str, parts: Sequence[Operating], totals: Mapping[str, Totals], scenario: Scenario
) -> tuple[np.ndarray, np.ndarray]:
    """Rates of false detections, rising from 0, and the best rate of found events up to each."""
    found, false = Steps.pool(x.found for x in parts), Steps.pool(x.false for x in parts)
    weight = scenario.cross_weight / max(len(totals) - 1, 1)
    crossed = Steps.pool(
        Steps(steps.levels, steps.sizes * weight / totals[other].true_seconds)
        for part in parts
        for other, steps in part.crossed.items()
        if other in totals
    )
    levels = np.unique(np.concatenate([found.levels, false.levels, crossed.levels, [np.inf]]))
    rates = (3600 * (false.at(levels) / totals[label].seconds + crossed.at(levels))).round(9)
    order = np.flatnonzero(rates <= MOST_FALSE_AN_HOUR)
    order = order[rates[order].argsort()]
    return rates[order].clip(0), np.maximum.accumulate(found.at(levels[order])) / totals[
        label
    ].events


def _reaches(seconds: np.ndarray, needed: np.ndarray) -> np.ndarray:
    return seconds.round(_DECIMALS) >= needed.round(_DECIMALS)


def _ranges(first: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each `i` beside each number from `first[i]` to before `end[i]`."""
    counts = np.maximum(end - first, 0)
    owner = np.repeat(np.arange(len(first)), counts)
    return owner, np.arange(len(owner)) + (first + counts - counts.cumsum())[owner]


def _reach(values: np.ndarray) -> np.ndarray:
    """For each value, how far back the values are all at least as high."""
    # `minima[k][i]` is the lowest of the 2**k values before `i`.
    minima = [np.append(-np.inf, values)]
    while (width := 2 ** (len(minima) - 1)) < len(values):
        wider = np.minimum(minima[-1][width:], minima[-1][:-width])
        minima.append(np.concatenate([np.full(width, -np.inf), wider]))
    first = np.arange(len(values))
    for k in reversed(range(len(minima))):
        lowest = minima[k][first]
        first -= ((lowest >= values) & (lowest > -np.inf)) * 2**k
    return first
