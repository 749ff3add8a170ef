"""A scorecard as plain text, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from detection.exports.names import one_line, shorten
from detection.scoring.differences import DIARIZATION, winner
from detection.scoring.wording import (
    MEASURES,
    PROTOCOLS,
    RATIO_NAMES,
    TOO_LITTLE,
    figure,
    interval,
    resampling,
)

Json = Mapping[str, Any]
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
