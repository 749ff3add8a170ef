"""Every way of scoring at once, for one recording or pooled over many, with 95% intervals.

The intervals come from a seeded bootstrap over recordings or, where they are few, blocks of time.
Each draw gives the units random weights (the Bayesian bootstrap), so no draw loses a rare label.
Two corrections keep small samples honest. Every draw gets half an event of each outcome, the
Jeffreys prior, so that five laughs found out of five do not prove a recall of 1. And the interval
is stretched by Student's t for the number of units that carry the figure.
`python -m benchmarks.metrics intervals` measures the coverage.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import inf, isnan
from typing import Any, NamedTuple

import numpy as np

from detection.core.events import Span, total_seconds
from detection.core.labels import in_label_order
from detection.evaluation import comparison, time_based
from detection.evaluation.comparison import Comparison, Counts, Json, Tally, add_up, harmonic
from detection.evaluation.event_based import score_collar, score_overlap
from detection.evaluation.time_based import SpeakerCounts, TimeCounts

TALLIES = ("segment", "collar", "overlap")
_PROTOCOLS = {
    "segment": "One-second segments; a label holds in every segment that it touches.",
    "collar": "Events as written, paired one to one: onset within 200 ms, and offset "
    "within 200 ms or half the true length.",
    "overlap": "Touching events of a label are joined; one counts if its intersection "
    "over union with one on the other side is more than {overlap:g}.",
    "frames": "Share of time in the right class among speech, speech over music, music, "
    "silence, laughter and reactive tokens; {genders}.",
    "diarization": "Missed, false and confused speaker time over true speaker time, "
    "overlapping speech included, ignoring {collar:g} s on each side of true boundaries.",
    "gender": "Share of the time in which both sides give exactly one voice gender.",
}
_GENDERS_COMPARED = "male and female voices are told apart where both sides do so"
_GENDERS_UNKNOWN = "voice genders are not compared, since one side has none"
DRAWS = 2000
LEAST_RECORDINGS = 8
LEAST_UNITS = 5
SHORTEST_BLOCK = 20
MOST_BLOCKS = 30
RECORDINGS, BLOCKS = "recordings", "blocks"
POOLED, DIARIZATION = "(pooled)", "diarization"
_JOINED_BLOCKS = 12
# More units are dealt into this many groups, which bounds time and memory and leaves the variance.
_MOST_GROUPS = 500
# How much of each protocol's unit one short event is.
_EVENT_SIZES = {"segment": 2.0, "collar": 1.0, "overlap": 1.0, "diarization": 5.0}


@dataclass(frozen=True)
class Evaluation:
    threshold: float
    segment: Tally
    collar: Tally
    overlap: Tally
    frames: TimeCounts
    gender: TimeCounts
    speaker_blocks: Sequence[SpeakerCounts]

    @property
    def speakers(self) -> SpeakerCounts:
        return SpeakerCounts(*add_up(self.speaker_blocks))

    def to_json(self, labels: Iterable[str] = ()) -> Json:
        """Figures with their protocols; `labels` are listed even where neither side has any."""
        listed = in_label_order({*labels, *self.overlap.labels})
        figures = {name: getattr(self, name).to_json(listed) for name in TALLIES} | {
            "frames": {"accuracy": self.frames.accuracy, **self.frames._asdict()},
            "diarization": {"error_rate": self.speakers.error_rate, **self.speakers._asdict()},
            "gender": {key: getattr(self.gender, key) for key in ("accuracy", "seconds", "right")},
        }
        genders = _GENDERS_COMPARED if self.frames.gendered else _GENDERS_UNKNOWN
        facts = {"overlap": self.threshold, "genders": genders, "collar": time_based.COLLAR}
        return {x: {"protocol": _PROTOCOLS[x].format(**facts), **figures[x]} for x in figures}


def pool(parts: Sequence[Evaluation], overlap: float) -> Evaluation:
    """Recordings are scored apart, and their counts added up."""
    return Evaluation(
        overlap,
        Tally.pool(part.segment for part in parts),
        Tally.pool(part.collar for part in parts),
        Tally.pool(part.overlap for part in parts),
        TimeCounts(*add_up(part.frames for part in parts)),
        TimeCounts(*add_up(part.gender for part in parts)),
        [part.speakers for part in parts],
    )


def evaluate_one(sides: Comparison, overlap: float, cuts: Sequence[int] = ()) -> Evaluation:
    """`cuts` are the seconds at which one block of time ends and the next begins."""
    return Evaluation(
        overlap,
        time_based.score_segments(sides, cuts=cuts),
        score_collar(sides, cuts=cuts),
        score_overlap(sides, overlap, cuts=cuts),
        time_based.score_frames(sides),
        time_based.score_gender(sides),
        time_based.speaker_blocks(sides, cuts),
    )


class Draws(NamedTuple):
    """A figure for each column: its `value`, resampled `values`, and how much it rests on.

    `shares` has each unit's part in the denominator, shaped (units, columns).
    """

    value: np.ndarray
    values: np.ndarray
    shares: np.ndarray

    def intervals(self, least: float = 0.0, most: float = 1.0) -> list[list[float] | None]:
        """`None` where the figure is undefined, or too few units hold it."""
        # Imported here because only intervals need it.
        from scipy.special import stdtrit

        enough = ((self.shares > 0).sum(axis=0) >= LEAST_UNITS) & ~np.isnan(self.value)
        value, shares = self.value[enough], self.shares[:, enough]
        units = np.maximum(shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0), 3)
        stretch = stdtrit(units - 1, 0.975) / 1.96 * np.sqrt((units + 1) / (units - 1))
        tail = DRAWS // 40
        ends = np.sort(self.values.T[enough])[:, [tail, -1 - tail]].T
        low, high = np.clip(value + stretch * (ends - value), least, most)
        found = zip(np.minimum(low, value).tolist(), np.maximum(high, value).tolist(), strict=True)
        return [list(next(found)) if given else None for given in enough]


def block_cuts(spans: Sequence[Span]) -> list[int]:
    """Whole seconds that cut the scored time into blocks of about equal length."""
    seconds = total_seconds(spans)
    count = min(MOST_BLOCKS, int(seconds // SHORTEST_BLOCK))
    if count < 2:
        return []
    elapsed = np.cumsum([0.0, *(span.duration for span in spans)])
    clock = [time for pair in pairwise(elapsed) for time in pair]
    times = [time for span in spans for time in (span.start, span.end)]
    return sorted({round(np.interp(seconds * k / count, clock, times)) for k in range(1, count)})


class Bootstrap:
    """Resamples one system's recordings. Systems with the same recordings get the same weights.

    `system` tells apart the draws that must not be shared.
    """

    def __init__(self, parts: Sequence[Evaluation], system: int = 0) -> None:
        self._parts, self._system = parts, system
        self.unit = RECORDINGS if len(parts) >= LEAST_RECORDINGS else BLOCKS
        sizes = [len(part.speaker_blocks) for part in parts]
        # Neighbouring blocks share events and conditions, so few long ones are more honest.
        joined = sum(sizes) / _JOINED_BLOCKS
        counts = [
            1 if self.unit == RECORDINGS else min(x, max(1, round(x / joined))) for x in sizes
        ]
        self.units = sum(counts)
        random = np.random.default_rng(0)
        groups = iter(random.permutation(self.units) % _MOST_GROUPS)
        # For each recording, the group of each of its blocks.
        self._groups = [
            np.fromiter(groups, int, count)[np.arange(size) * count // size]
            for size, count in zip(sizes, counts, strict=True)
        ]
        shape = DRAWS, min(self.units, _MOST_GROUPS)
        self._weights = random.standard_exponential(shape, np.float32)

    def ratios(self, protocol: str, labels: Sequence[str]) -> dict[str, Draws]:
        """Each of `RATIOS`, with a column for each label and a last one for them pooled."""
        counts = self._counts(protocol, labels)
        drawn = np.tensordot(self._weights, counts.astype(np.float32), 1)
        hit, miss, false = self._prior(protocol, 3)[:, :, None]
        truth, found, recalled, correct = np.moveaxis(drawn, -1, 0)
        precision = (correct + hit) / (found + hit + false)
        recall = (recalled + hit) / (truth + hit + miss)
        values = precision, recall, harmonic(precision, recall, 1), harmonic(precision, recall, 0.5)
        totals = [Counts(*row) for row in counts.sum(axis=0).tolist()]
        exact = (np.array([getattr(x, name) for x in totals], float) for name in comparison.RATIOS)
        both = counts[..., 0] + counts[..., 1]
        shares = counts[..., 1], counts[..., 0], both, both
        return dict(zip(comparison.RATIOS, map(Draws, exact, values, shares), strict=True))

    def speaker_errors(self) -> Draws:
        counts = np.zeros((self._weights.shape[1], 2))
        for part, groups in zip(self._parts, self._groups, strict=True):
            np.add.at(counts, groups, [(x.seconds, x.errors) for x in part.speaker_blocks])
        right, wrong = self._prior("diarization", 2)
        seconds, errors = (self._weights @ counts).T
        named = any(part.speakers.found_speakers for part in self._parts)
        value = counts[:, 1].sum() / total if named and (total := counts[:, 0].sum()) else np.nan
        values = (errors + wrong) / (seconds + right + wrong)
        return Draws(np.array([value]), values[:, None], counts[:, :1])

    def to_json(self) -> Json:
        return {"level": 0.95, "unit": self.unit, "units": self.units, "draws": DRAWS, "seed": 0}

    def _counts(self, protocol: str, labels: Sequence[str]) -> np.ndarray:
        """Shaped (groups, labels and their sum, the four counts)."""
        columns = {label: index for index, label in enumerate(labels)}
        counts = np.zeros((self._weights.shape[1], len(labels) + 1, 4))
        for part, groups in zip(self._parts, self._groups, strict=True):
            tally = getattr(part, protocol)
            for label in tally.labels.keys() & columns.keys():
                if self.unit == RECORDINGS:
                    counts[groups[0], columns[label]] += tally[label]
                else:
                    np.add.at(counts[:, columns[label]], groups, tally.blocks[label])
        counts[:, -1] = counts.sum(axis=1)
        return counts

    def _prior(self, protocol: str, outcomes: int) -> np.ndarray:
        random = np.random.default_rng(1 + self._system)
        return _EVENT_SIZES[protocol] * random.standard_gamma(0.5, (outcomes, DRAWS), np.float32)


def with_intervals(parts: Sequence[Evaluation], labels: list[str], overlap: float) -> Json:
    """What `Evaluation.to_json` gives for the pooled parts, with an interval beside each figure."""
    figures, bootstrap = pool(parts, overlap).to_json(labels), Bootstrap(parts)
    for protocol in TALLIES:
        tally = figures[protocol]
        rows = [*tally["labels"].values(), tally["overall"], tally["average"]]
        for name, draws in bootstrap.ratios(protocol, list(tally["labels"])).items():
            for row, interval in zip(rows, _with_average(draws).intervals(), strict=True):
                row[f"{name}_interval"] = interval
    (figures[DIARIZATION]["error_rate_interval"],) = bootstrap.speaker_errors().intervals(most=inf)
    return figures | {"bootstrap": bootstrap.to_json()}


def _with_average(draws: Draws) -> Draws:
    """Adds a column for the mean over the labels that define the figure."""
    defined = np.flatnonzero(~np.isnan(draws.value[:-1]))
    with np.errstate(all="ignore"):
        value, values = (x[..., defined].sum(axis=-1) / len(defined) for x in draws[:2])
    return Draws(
        np.append(draws.value, value),
        np.column_stack([draws.values, values]),
        np.column_stack([draws.shares, draws.shares[:, -1]]),
    )


def paired_differences(
    bootstraps: Sequence[Bootstrap], known: Sequence[set[str]]
) -> Iterator[Json]:
    """The `first` system's F1 or DER minus the `second`'s; `known` has each one's labels."""
    if len(bootstraps) < 2:
        return
    shared = in_label_order(set.intersection(*known))
    labels = in_label_order(set.union(*known))
    pairs = list(combinations(range(len(bootstraps)), 2))
    for metric in TALLIES:
        by_label = [each.ratios(metric, labels)["f1"] for each in bootstraps]
        pooled = [each.ratios(metric, shared)["f1"] for each in bootstraps]
        for first, second in pairs:
            measured = [x if x in known[first] & known[second] else None for x in labels]
            yield from _rows(metric, [*measured, None], by_label, first, second)
            yield from _rows(metric, [*(None for _ in shared), POOLED], pooled, first, second)
    errors = [each.speaker_errors() for each in bootstraps]
    for first, second in pairs:
        yield from _rows(DIARIZATION, [POOLED], errors, first, second)


def best_system(differences: Iterable[Mapping[str, Any]], metric: str, label: str) -> int | None:
    """The one whose difference from every other that is measured excludes zero in its favour."""
    rows = [row for row in differences if (row["metric"], row["label"]) == (metric, label)]
    systems = {row[side] for row in rows for side in ("first", "second")}
    winners = [winner(row) for row in rows]
    return next((x for x in systems if winners.count(x) == len(systems) - 1), None)


def winner(row: Mapping[str, Any]) -> int | None:
    low, high = row["difference_interval"] or (0, 0)
    if low <= 0 <= high:
        return None
    return row["first"] if (low > 0) != (row["metric"] == DIARIZATION) else row["second"]


def _rows(
    metric: str, labels: Sequence[str | None], draws: Sequence[Draws], first: int, second: int
) -> Iterator[Json]:
    """A row for each column that has a label. All draws must be over the same units."""
    a, b = draws[first], draws[second]
    difference = Draws(a.value - b.value, a.values - b.values, a.shares + b.shares)
    limit = inf if metric == DIARIZATION else 1
    intervals = difference.intervals(-limit, limit)
    for label, value, ends in zip(labels, difference.value.tolist(), intervals, strict=True):
        if label is not None and not isnan(value):
            row = {"metric": metric, "label": label, "first": first, "second": second}
            yield row | {"difference": value, "difference_interval": ends}
