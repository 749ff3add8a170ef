"""A scorecard as plain text, with the paired differences between its systems."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import inf, isnan
from typing import Any

from detection.evaluation.bootstrap import Bootstrap, Draws
from detection.evaluation.metrics import TALLIES, in_label_order
from detection.evaluation.wording import (
    MEASURES,
    POOLED,
    PROTOCOLS,
    RATIO_NAMES,
    TOO_LITTLE,
    figure,
    interval,
    resampling,
)
from detection.exports.episode import one_line, shorten

# Systems compared by the paired difference of their figures on the same audio.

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
    for label, value, ends in zip(labels, difference.value.tolist(), intervals, strict=True):
        if label is not None and not isnan(value):
            yield {
                "metric": metric,
                "label": label,
                "first": first,
                "second": second,
                "difference": value,
                "difference_interval": ends,
            }


# A scorecard as plain text, for a terminal.

_LONGEST_LABEL = 40
_WITH_INTERVALS = ("precision", "recall", "f1")


def as_text(card: Json) -> Iterator[str]:
    if "systems" not in card:
        yield from _system(card)
        return
    for system in card["systems"]:
        yield from (name := one_line(system["name"]), "=" * len(name))
        yield from _system(system)
    yield from _differences(card["comparison"], [system["name"] for system in card["systems"]])


def _system(figures: Json) -> Iterator[str]:
    yield from (f"Recordings scored: {figures['recordings']}", resampling(figures["bootstrap"]), "")
    for key, protocol in PROTOCOLS.items():
        yield from (protocol.title, figures[key]["protocol"], "")
        yield from _tally(figures[key], protocol.unit)
    for key, measure in MEASURES.items():
        row = figures[key]
        if (value := row[measure.ratio]) is not None:
            ends = (
                f" ({interval(row['error_rate_interval']) or TOO_LITTLE})"
                if key == DIARIZATION
                else ""
            )
            yield f"{measure.title}: {figure(value)}{ends} over {row['seconds']:.1f} s"
            yield from (row["protocol"], "")
    if free := figures["threshold_free"]:
        yield from ("Without a threshold", free["protocol"], "")
        rows = [(x, row["average_precision"]) for x, row in free["labels"].items()]
        rows = [(f"Average precision: {label}", value) for label, value in rows]
        rows += [("Mean average precision", free["mean_average_precision"])]
        rows += [("PSDS 1", free["psds1"]), ("PSDS 2", free["psds2"])]
        yield from _table([(name, figure(value)) for name, value in rows])


def _tally(tally: Json, unit: str) -> Iterator[str]:
    named = [
        *tally["labels"].items(),
        ("Pooled", tally["overall"]),
        ("Class average", tally["average"]),
    ]
    ranges = [f"{RATIO_NAMES[name]}, 95%" for name in _WITH_INTERVALS]
    rows = [[f"({unit})", "True", "Detected", *RATIO_NAMES.values(), *ranges]]
    for name, row in named:
        counts = [str(row.get(side, "")) for side in ("truth", "found")]
        ends = [interval(row[f"{ratio}_interval"]) or "too little" for ratio in _WITH_INTERVALS]
        rows.append([name, *counts, *(figure(row[ratio]) for ratio in RATIO_NAMES), *ends])
    yield from _table(rows)


def _differences(comparison: Json, names: list[str]) -> Iterator[str]:
    count = comparison["recordings"]
    yield f"Paired differences in F1 and DER, on {count} shared recording{'s' * (count != 1)}"
    yield from (resampling(comparison["bootstrap"]), "")
    rows = [["First", "Second", "Metric", "Label", "Difference", "95%", "Better"]]
    for row in comparison["differences"]:
        best, ends = winner(row), interval(row["difference_interval"])
        verdict = names[best] if best is not None else "not shown" if ends else TOO_LITTLE
        pair = names[row["first"]], names[row["second"]]
        rows.append(
            [*pair, row["metric"], row["label"], f"{row['difference']:+.3f}", ends, verdict]
        )
    yield from _table(rows, left=4)


def _table(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    """The first `left` columns are set flush left."""
    cells = [[shorten(one_line(cell), _LONGEST_LABEL) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        aligned = (
            x.ljust(widths[i]) if i < left else x.rjust(widths[i]) for i, x in enumerate(row)
        )
        yield "  ".join(aligned)
    yield ""
