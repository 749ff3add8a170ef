"""The scores over all thresholds, as in sed_scores_eval: average precision and PSDS.

Average precision counts one-second segments, each with the highest score within it. It is the sum,
over the thresholds, of the precision times the recall that is gained there.

For the polyphonic sound detection score, a detection is false unless a share of it lies on its
label's truth, and a true event is found if that share of it is covered by detections that are not
false. The score is the area under the mean rate of found events, less its standard deviation over
labels, up to 100 false detections an hour.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from detection.core.detector import Rules
from detection.core.events import SILENCE, Event, Span, total_seconds
from detection.core.evidence import Evidence, moving_average
from detection.core.labels import in_label_order
from detection.evaluation.comparison import Comparison, Counts, Json
from detection.evaluation.time_based import depth, edges_of, elapsed, segments_touched

MOST_FALSE_AN_HOUR = 100
# Cross-triggers are counted for each pair of labels.
MOST_PSDS_LABELS = 50
THRESHOLDS = (0.02, *(step / 20 for step in range(1, 20)), 0.98)
PROTOCOL = (
    "Over all thresholds on the scores. Average precision counts one-second segments. PSDS 1 asks"
    " that detections and true events overlap by 70%; PSDS 2 asks 10%, and penalises detections"
    " on another label. Both count up to 100 false detections an hour, and subtract the standard"
    " deviation over labels."
)
_DECIMALS = 6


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


class Scenario(NamedTuple):
    """A false detection with a `cross` share on another label's truth costs `cross_weight` more."""

    share: float
    cross: float = 0.0
    cross_weight: float = 0.0


# The two scenarios of the DCASE challenge: exact times, and the right label.
SCENARIOS = {"psds1": Scenario(0.7), "psds2": Scenario(0.1, 0.3, 0.5)}


class Operating(NamedTuple):
    """One label in one recording: found true events, false detections, and cross-triggers."""

    found: StepCount
    false: StepCount
    crossed: dict[str, StepCount]


class Ranked(NamedTuple):
    """One label, in one recording or pooled over many.

    `segments` counts all true segments, also those without a score, which are never found.
    `seconds` is the time in which it was scored, and `operating` has an item for each recording.
    """

    true: StepCount
    false: StepCount
    segments: int
    events: int
    true_seconds: float
    seconds: float
    operating: list[dict[str, Operating]]

    @classmethod
    def pool(cls, parts: Iterable["Ranked"]) -> "Ranked":
        true, false, *totals, operating = zip(*parts, strict=True)
        steps = StepCount.pool(true), StepCount.pool(false)
        return cls._make([*steps, *map(sum, totals), list(chain(*operating))])

    @property
    def average_precision(self) -> float:
        hits, false = self.true.at(self.true.levels), self.false.at(self.true.levels)
        return float(hits / (hits + false) @ self.true.sizes / self.segments)


class DetectionTree:
    """Every detection of any threshold; `i` is the one that `curve.values[i]` is the lowest of.

    As the threshold falls, detections grow and join, so they form a tree. Each node is judged once.
    """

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

    def _count(self, chosen: np.ndarray) -> StepCount:
        levels = np.concatenate([self.curve.values[chosen], self.until[chosen]])
        return StepCount.net(levels, np.repeat([1, -1], len(levels) // 2))

    def _found(self, truth: np.ndarray, relevant: np.ndarray, share: float) -> StepCount:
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
        return StepCount.net(levels[piece], now - was)


def _roc(label: str, totals: Mapping[str, Ranked], scenario: str) -> tuple[np.ndarray, np.ndarray]:
    """Rates of false detections, rising from 0, and the best rate of found events up to each."""
    parts = [each[scenario] for each in totals[label].operating]
    found, false = StepCount.pool(x.found for x in parts), StepCount.pool(x.false for x in parts)
    weight = SCENARIOS[scenario].cross_weight / max(len(totals) - 1, 1)
    crossed = StepCount.pool(
        StepCount(steps.levels, steps.sizes * weight / totals[other].true_seconds)
        for part in parts
        for other, steps in part.crossed.items()
        if other in totals
    )
    levels = np.unique(np.concatenate([found.levels, false.levels, crossed.levels, [np.inf]]))
    rates = (3600 * (false.at(levels) / totals[label].seconds + crossed.at(levels))).round(9)
    order = np.flatnonzero(rates <= MOST_FALSE_AN_HOUR)
    order = order[rates[order].argsort()]
    best = np.maximum.accumulate(found.at(levels[order]))
    return rates[order].clip(0), best / totals[label].events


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


def _rank_segments(curve: Curve, truth: Sequence[Span]) -> tuple[StepCount, StepCount, int]:
    """Works on runs of segments, between the seconds at which either side changes."""
    true = segments_touched(truth)
    around = np.concatenate([np.floor(curve.edges), np.ceil(curve.edges)])
    seconds = np.union1d(around, true.clip(around.min(), around.max()))
    first = (curve.edges.searchsorted(seconds[:-1], "right") - 1).clip(0)
    last = (curve.edges.searchsorted(seconds[1:]) - 1).clip(max=len(curve.values) - 1)
    scores = np.maximum(np.maximum.reduceat(curve.values, first), curve.values[last])
    is_true = depth([true], seconds[:-1]) > 0
    lengths = np.diff(seconds)
    hits, false = (StepCount.net(scores[x], lengths[x]) for x in (is_true, ~is_true))
    return hits, false, int(lengths[is_true].sum())


def rank(comparison: Comparison, curves: Mapping[str, Curve]) -> dict[str, Ranked]:
    """For each covered label that has a curve."""
    labels = [label for label in comparison.coverage.labels if label in curves]
    lanes = {x: [s for s in comparison.truth.merged.get(x, ()) if s.duration] for x in labels}
    truth = {label: edges_of(lane) for label, lane in lanes.items() if lane}
    ranked = {}
    for label in labels:
        spans = comparison.coverage.spans_of(label)
        curve = curves[label].within(spans)
        operating = {}
        if len(labels) <= MOST_PSDS_LABELS:
            detections = DetectionTree(curve)
            operating = {name: detections.judge(label, truth, x) for name, x in SCENARIOS.items()}
        segments = _rank_segments(curve, comparison.truth.spans.get(label, []))
        totals = len(lanes[label]), total_seconds(lanes[label]), total_seconds(spans)
        ranked[label] = Ranked(*segments, *totals, [operating])
    return ranked


class Ranking:
    """One system's recordings, pooled. Labels without true events have no figure."""

    def __init__(self, recordings: Iterable[Mapping[str, Ranked]]) -> None:
        parts = defaultdict(list)
        for recording in recordings:
            for label, ranked in recording.items():
                parts[label].append(ranked)
        pooled = {label: Ranked.pool(parts[label]) for label in in_label_order(parts)}
        self.labels = {label: ranked for label, ranked in pooled.items() if ranked.segments}

    def to_json(self, only: Collection[str] | None = None) -> Json | None:
        labels = {x: ranked for x, ranked in self.labels.items() if only is None or x in only}
        if not labels:
            return None
        precisions = {label: ranked.average_precision for label, ranked in labels.items()}
        return {
            "protocol": PROTOCOL,
            **{scenario: _psds(labels, scenario) for scenario in SCENARIOS},
            "mean_average_precision": fmean(precisions.values()),
            "labels": {label: {"average_precision": value} for label, value in precisions.items()},
        }

    def curves(self) -> list[Json]:
        """Precision and recall at `THRESHOLDS`, and at every twentieth of the best recall."""
        return [{"label": x, "points": _points(ranked)} for x, ranked in self.labels.items()]


def _psds(labels: Mapping[str, Ranked], scenario: str) -> float | None:
    totals = {label: ranked for label, ranked in labels.items() if ranked.events}
    if not (totals and all(all(ranked.operating) for ranked in labels.values())):
        return None
    curves = [_roc(label, totals, scenario) for label in totals]
    rates = np.unique(np.concatenate([false for false, _ in curves]))
    found = np.array([true[false.searchsorted(rates, "right") - 1] for false, true in curves])
    effective = np.maximum(found.mean(axis=0) - found.std(axis=0), 0)
    return float(effective @ np.diff(rates, append=MOST_FALSE_AN_HOUR) / MOST_FALSE_AN_HOUR)


def _points(ranked: Ranked) -> list[Json]:
    levels, sizes = ranked.true
    steps = sizes.cumsum().searchsorted(np.arange(1, 21) * sizes.sum() / 20)
    reached = levels[steps[steps < len(levels)]]
    thresholds = sorted({*THRESHOLDS, *reached.tolist(), *levels[:1].tolist()})
    sides = ranked.true, ranked.false
    hits, false = (each.at(np.array(thresholds)).astype(int).tolist() for each in sides)
    counts = (Counts(ranked.segments, a + b, a, a) for a, b in zip(hits, false, strict=True))
    return [
        {"threshold": threshold, "precision": x.precision, "recall": x.recall, "f1": x.f1}
        for threshold, x in zip(thresholds, counts, strict=True)
    ]
