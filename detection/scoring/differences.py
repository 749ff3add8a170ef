"""Systems compared by the paired difference of their figures on the same audio."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import inf, isnan
from typing import Any

from detection.evaluation.evaluation import TALLIES, in_label_order
from detection.evaluation.intervals import Bootstrap, Draws
from detection.scoring.wording import POOLED

Json = dict[str, Any]
DIARIZATION = "diarization"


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
    """A row for each column that has a label."""
    difference = draws[first].minus(draws[second])
    limit = inf if metric == DIARIZATION else 1
    intervals = difference.intervals(-limit, limit)
    for label, value, interval in zip(labels, difference.value.tolist(), intervals, strict=True):
        if label is not None and not isnan(value):
            yield {
                "metric": metric,
                "label": label,
                "first": first,
                "second": second,
                "difference": value,
                "difference_interval": interval,
            }
