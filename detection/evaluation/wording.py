"""What the figures are called wherever they are shown, and a scorecard as rows and text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from detection.evaluation import metrics
from detection.evaluation.comparison import Json
from detection.evaluation.metrics import DIARIZATION, LEAST_RECORDINGS, LEAST_UNITS, POOLED, TALLIES
from detection.exports.episode import one_line, shorten

NAMES_SHOWN = 5
UNDEFINED = "undefined"
NOT_MEASURED = "not measured"
AVERAGE = "(class average)"
TOO_LITTLE = "too little to tell"
RATIO_NAMES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "f05": "F0.5"}
RATIO_NAMES |= {"error_rate": "Error rate"}
_LONGEST_LABEL = 40
_WITH_INTERVALS = ("precision", "recall", "f1")
# Each one's title, and what it counts.
PROTOCOLS = {
    "segment": ("Segment-based", "segments"),
    "overlap": ("Events by overlap (Petridis)", "events"),
    "collar": ("Collar-based", "events"),
}
# Each one's title, and the key of its figure.
MEASURES = {
    "frames": ("Eight-class frame accuracy (Sumi)", "accuracy"),
    "diarization": ("Diarization error rate", "error_rate"),
    "gender": ("Gender accuracy", "accuracy"),
}


def figure(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3f}"


def some(names: Sequence[object]) -> str:
    shown = ", ".join(f"“{name}”" for name in names[:NAMES_SHOWN])
    return f"{shown} and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else shown


def no_output(names: Sequence[object], total: int) -> str:
    return f"There is no output for {len(names)} of {total} recordings: {some(names)}."


def interval(ends: list[float] | None) -> str:
    return "" if ends is None else f"{ends[0]:.3f} to {ends[1]:.3f}".replace("-", "−")


def resampling(basis: Mapping[str, Any]) -> str:
    """One sentence on what the intervals rest on."""
    count, unit = basis["units"], basis["unit"]
    if count < LEAST_UNITS:
        return "There is too little audio to tell how certain the figures are."
    if unit == metrics.RECORDINGS:
        return f"The 95% intervals come from a seeded bootstrap over {count:,} recordings."
    return (
        f"The 95% intervals come from a seeded bootstrap over {count} blocks of time, since there"
        f" are fewer than {LEAST_RECORDINGS} recordings; they speak only for audio like this."
    )


def figure_rows(figures: Json) -> Iterator[Json]:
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
    for key, (title, unit) in PROTOCOLS.items():
        yield from (title, figures[key]["protocol"], "")
        yield from _tally(figures[key], unit)
    for key, (title, ratio) in MEASURES.items():
        row = figures[key]
        if (value := row[ratio]) is not None:
            ends = interval(row.get("error_rate_interval")) or TOO_LITTLE
            ends = f" ({ends})" if key == DIARIZATION else ""
            yield f"{title}: {figure(value)}{ends} over {row['seconds']:.1f} s"
            yield from (row["protocol"], "")
    if free := figures["threshold_free"]:
        yield from ("Without a threshold", free["protocol"], "")
        rows = [(x, row["average_precision"]) for x, row in free["labels"].items()]
        rows = [(f"Average precision: {label}", value) for label, value in rows]
        rows += [("Mean average precision", free["mean_average_precision"])]
        rows += [("PSDS 1", free["psds1"]), ("PSDS 2", free["psds2"])]
        yield from table([(name, figure(value)) for name, value in rows])


def _tally(tally: Json, unit: str) -> Iterator[str]:
    named = [*tally["labels"].items(), ("Pooled", tally["overall"])]
    named.append(("Class average", tally["average"]))
    ranges = [f"{RATIO_NAMES[name]}, 95%" for name in _WITH_INTERVALS]
    rows = [[f"({unit})", "True", "Detected", *RATIO_NAMES.values(), *ranges]]
    for name, row in named:
        counts = [str(row.get(side, "")) for side in ("truth", "found")]
        ends = [interval(row[f"{ratio}_interval"]) or "too little" for ratio in _WITH_INTERVALS]
        rows.append([name, *counts, *(figure(row[ratio]) for ratio in RATIO_NAMES), *ends])
    yield from table(rows)


def _differences(comparison: Json, names: list[str]) -> Iterator[str]:
    count = comparison["recordings"]
    yield f"Paired differences in F1 and DER, on {count} shared recording{'s' * (count != 1)}"
    yield from (resampling(comparison["bootstrap"]), "")
    rows = [["First", "Second", "Metric", "Label", "Difference", "95%", "Better"]]
    for row in comparison["differences"]:
        best, ends = metrics.winner(row), interval(row["difference_interval"])
        verdict = names[best] if best is not None else "not shown" if ends else TOO_LITTLE
        pair, size = (names[row["first"]], names[row["second"]]), f"{row['difference']:+.3f}"
        rows.append([*pair, row["metric"], row["label"], size, ends, verdict])
    yield from table(rows, left=4)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    """The first `left` columns are set flush left."""
    cells = [[shorten(one_line(cell), _LONGEST_LABEL) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [str.ljust if index < left else str.rjust for index in range(len(widths))]
    for row in cells:
        yield "  ".join(pad(x, width) for pad, x, width in zip(aligners, row, widths, strict=True))
    yield ""
