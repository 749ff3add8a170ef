"""What `evaluate` returns: counts for each system and recording, and the figures that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from detection.evaluation.bootstrap import POOLED, Bootstrap, paired_differences
from detection.evaluation.comparison import Json
from detection.evaluation.metrics import TALLIES, Evaluation, in_label_order, pool
from detection.evaluation.threshold_free import Ranked, Ranking
from detection.evaluation.wording import AVERAGE, MEASURES, as_text


class Scored(NamedTuple):
    """One system in one recording. `on_shared` counts only the labels that every system knows."""

    labels: list[str]
    evaluation: Evaluation
    on_shared: Evaluation
    ranked: dict[str, Ranked]


@dataclass
class SystemScores:
    """`parts` has an item for each recording, with `None` for one that was not scored."""

    name: str
    parts: list[Scored | None] = field(default_factory=list)
    without_detections: list[str] = field(default_factory=list)
    without_truth: list[str] = field(default_factory=list)

    @property
    def scored(self) -> list[Scored]:
        return [part for part in self.parts if part]

    @property
    def labels(self) -> list[str]:
        return in_label_order(label for part in self.scored for label in part.labels)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(part.ranked for part in self.scored)


@dataclass(repr=False)
class Scorecard:
    """`rows` and `differences` are lists of flat dictionaries, ready for a DataFrame."""

    systems: list[SystemScores]
    overlap: float
    warnings: list[str]

    @cached_property
    def figures(self) -> list[Json]:
        """For each system, every protocol's figures with their intervals."""
        return [
            with_intervals([part.evaluation for part in system.scored], system.labels, self.overlap)
            | {"threshold_free": system.ranking.to_json()}
            for system in self.systems
        ]

    @cached_property
    def rows(self) -> list[Json]:
        return [
            {"system": system.name, **flat(row)}
            for system, figures in zip(self.systems, self.figures, strict=True)
            for row in _rows(figures)
        ]

    @property
    def differences(self) -> list[Json]:
        return [
            flat(row) | {key: self.systems[row[key]].name for key in ("first", "second")}
            for row in self.comparison["differences"]
        ]

    @cached_property
    def comparison(self) -> Json:
        """The systems on the recordings and labels that all of them have."""
        common = list(filter(all, zip(*(x.parts for x in self.systems), strict=True)))
        sides = [[parts[index] for parts in common] for index in range(len(self.systems))]
        bootstraps = [Bootstrap([x.evaluation for x in side], i) for i, side in enumerate(sides)]
        known = [{label for part in side for label in part.labels} for side in sides]
        shared = in_label_order(set.intersection(*known))
        ranked = set(shared).intersection(*filter(None, (x.ranking.segments for x in self.systems)))
        systems = []
        for system, side in zip(self.systems, sides, strict=True):
            figures = with_intervals([part.on_shared for part in side], shared, self.overlap)
            is_whole = len(side) == len(system.scored)
            ranking = system.ranking if is_whole else Ranking(part.ranked for part in side)
            pooled = {protocol: figures[protocol]["overall"] for protocol in TALLIES}
            systems.append(pooled | {"threshold_free": ranking.to_json(ranked)})
        return {
            "recordings": len(common),
            "labels": shared,
            "bootstrap": bootstraps[0].to_json(),
            "systems": systems,
            "differences": list(paired_differences(bootstraps, known)),
        }

    def to_dict(self) -> Json:
        """What `aedweb evaluate --json` prints."""
        systems = [
            {
                "name": system.name,
                **figures,
                "recordings": len(system.scored),
                "without_detections": system.without_detections,
                "without_truth": system.without_truth,
            }
            for system, figures in zip(self.systems, self.figures, strict=True)
        ]
        if len(systems) == 1:
            return systems[0] | {"warnings": self.warnings}
        return {"systems": systems, "comparison": self.comparison, "warnings": self.warnings}

    def __repr__(self) -> str:
        return "\n".join(as_text(self.to_dict()))


def with_intervals(parts: Sequence[Evaluation], labels: list[str], overlap: float) -> Json:
    figures, bootstrap = pool(parts, overlap).to_json(labels), Bootstrap(parts)
    bootstrap.add_intervals(figures)
    return figures | {"bootstrap": bootstrap.to_json()}


def _rows(figures: Json) -> Iterator[Json]:
    for metric in TALLIES:
        yield from tally_rows(metric, figures[metric])
    for metric, (_, ratio) in MEASURES.items():
        if figures[metric][ratio] is not None:
            yield {"metric": metric, "label": POOLED, **figures[metric]}
    yield from threshold_free_rows(figures["threshold_free"])


def tally_rows(metric: str, tally: Json) -> Iterator[Json]:
    named = [*tally["labels"].items(), (POOLED, tally["overall"]), (AVERAGE, tally["average"])]
    for label, row in named:
        yield {"metric": metric, "label": label, "protocol": tally["protocol"], **row}


def threshold_free_rows(scores: Json | None) -> Iterator[Json]:
    if scores:
        mean = {"average_precision": scores["mean_average_precision"]}
        mean |= {key: scores[key] for key in ("psds1", "psds2")}
        named = scores["labels"] | {AVERAGE: mean}
        yield from ({"metric": "threshold_free", "label": x, **row} for x, row in named.items())


def flat(row: Json) -> Json:
    """Each interval becomes two columns."""
    columns: Json = {}
    for key, value in row.items():
        if key.endswith("_interval"):
            ends = (key.replace("interval", end) for end in ("low", "high"))
            columns |= dict(zip(ends, value or (None, None), strict=True))
        elif key not in ("protocol", "label_counts"):
            columns[key] = value
    return columns
