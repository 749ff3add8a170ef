"""A report's figures as tables, which the page, the HTML file, LaTeX and Markdown all set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aedweb.common.formatting import label_name, timespan
from aedweb.reports.snapshot import Snapshot, listed
from detection.core.events import LAUGHTER, TOKEN
from detection.evaluation.bootstrap import DIARIZATION, POOLED, winner
from detection.evaluation.wording import (
    MEASURES,
    NOT_MEASURED,
    PROTOCOLS,
    RATIO_NAMES,
    TOO_LITTLE,
    figure,
    interval,
)

Json = dict[str, Any]
_RATIOS = {
    "segment": ("f1", "recall", "precision", "error_rate"),
    "overlap": ("f1", "recall", "precision"),
    "collar": ("f1", "recall", "precision", "error_rate"),
}
_ADVICE = {
    "overlap": "It is harsh where truth and detector cut one sound differently, as at each breath.",
    "collar": "It needs truth with exact edges.",
}


@dataclass
class Cell:
    """`note` is the interval, or says that there is too little for one."""

    text: str
    note: str = ""
    is_number: bool = True
    is_best: bool = False


class Row(NamedTuple):
    """A row without cells was not measured."""

    name: str
    cells: list[Cell]


@dataclass
class Group:
    """One label, or one way of summing up, with a row for each detector."""

    name: str
    rows: list[Row]
    label: str = ""


@dataclass
class Table:
    key: str
    title: str
    protocol: str
    columns: list[str]
    groups: list[Group]
    corner: str = "Label"
    notes: list[str] = field(default_factory=list)


def tables(snapshot: Snapshot) -> list[Table]:
    """Those in which something was measured, the most telling first."""
    every = (
        _protocol(snapshot, "segment"),
        _differences(snapshot),
        _protocol(snapshot, "overlap"),
        _frames(snapshot),
        _reactions(snapshot),
        _protocol(snapshot, "collar"),
        _threshold_free(snapshot),
        _speakers(snapshot),
        _gender(snapshot),
    )
    for table in every:
        table.groups = [x for x in table.groups if any(row.cells for row in x.rows)]
    return [table for table in every if table.groups]


def _ratio(row: Json, name: str) -> Cell:
    if (value := row[name]) is None:
        return Cell(figure(value), is_number=False)
    key = f"{name}_interval"
    return Cell(figure(value), (interval(row[key]) or TOO_LITTLE) if key in row else "")


def _group(
    snapshot: Snapshot,
    name: str,
    cells: Sequence[list[Cell]],
    best: int | None = None,
    label: str = "",
) -> Group:
    """The `best` detector's first cell is marked."""
    if best is not None:
        cells[best][0].is_best = True
    return Group(name, list(map(Row, snapshot.names, cells)), label)


def _protocol(snapshot: Snapshot, key: str) -> Table:
    def cells(row: Json | None) -> list[Cell]:
        if not row:
            return []
        counts = [Cell(f"{row[side]:,}" if side in row else "") for side in ("truth", "found")]
        return [*(_ratio(row, name) for name in _RATIOS[key]), *counts]

    def total(name: str, rows: list[Json], best: int | None = None) -> Group:
        return _group(snapshot, name, [cells(x) if x["f1"] is not None else [] for x in rows], best)

    tallies = [each["figures"][key] for each in snapshot.detectors]
    groups = [
        _group(
            snapshot, label_name(x), [*map(cells, snapshot.rows(x, key))], snapshot.best(key, x), x
        )
        for x in snapshot.labels
    ]
    best, alike = snapshot.best(key, POOLED), snapshot.are_alike
    notes = []
    if not alike:
        shared = [each["on_shared_labels"][key] for each in snapshot.detectors]
        groups.append(total("Pooled over shared labels", shared, best))
        notes.append(
            f"The shared labels ({listed(snapshot.shared_labels) or 'none'}) are pooled over the"
            " recordings that every system has. The other totals cover different things for each"
            " system, and cannot be compared."
        )
    own = "" if alike else " over its own labels"
    groups.append(total(f"Pooled{own}", [x["overall"] for x in tallies], best if alike else None))
    groups.append(total(f"Class average{own}", [x["average"] for x in tallies]))
    title, unit = PROTOCOLS[key]
    columns = [*(RATIO_NAMES[name] for name in _RATIOS[key]), f"True {unit}", "Detected"]
    protocol = f"{tallies[0]['protocol']} {_ADVICE.get(key, '')}".strip()
    return Table(key, title, protocol, columns, groups, notes=notes)


def _differences(snapshot: Snapshot) -> Table:
    found: dict[str, dict[tuple[int, int], dict[str, Cell]]] = {
        x: {} for x in (*snapshot.labels, POOLED)
    }
    for row in snapshot.differences:
        if row["label"] in found and row["metric"] in PROTOCOLS:
            pair = found[row["label"]].setdefault((row["first"], row["second"]), {})
            pair[row["metric"]] = _difference(row)
    groups = [
        Group(
            "Pooled over shared labels" if label == POOLED else label_name(label),
            [
                Row(_pair(snapshot, *x), [cells.get(k, Cell("")) for k in PROTOCOLS])
                for x, cells in pairs.items()
            ],
            "" if label == POOLED else label,
        )
        for label, pairs in found.items()
    ]
    protocol = (
        "One system's F1 minus another's, on the recordings that all have. A difference is marked"
        " where its interval excludes zero; among many, one in twenty will do so by chance."
    )
    return Table(
        "differences", "Paired differences", protocol, ["Segments", "Overlap", "Collar"], groups
    )


def _difference(row: Json) -> Cell:
    text = f"{row['difference']:+.3f}".replace("-", "−")
    note = interval(row["difference_interval"]) or TOO_LITTLE
    return Cell(text, note, is_best=winner(row) is not None)


def _pair(snapshot: Snapshot, first: int, second: int) -> str:
    return f"{snapshot.names[first]} minus {snapshot.names[second]}"


def _measure(
    snapshot: Snapshot, key: str, columns: list[str], cells: Iterator[list[Cell]]
) -> Table:
    """One figure for each detector, with `cells` for the columns beside it."""
    title, ratio = MEASURES[key]
    rows = [each["figures"][key] for each in snapshot.detectors]
    full = [
        [_ratio(row, ratio), *rest, Cell(timespan(row["seconds"]))]
        if row[ratio] is not None
        else []
        for row, rest in zip(rows, cells, strict=True)
    ]
    protocol = max(rows, key=lambda row: row.get("gendered", 0))["protocol"]
    group = _group(snapshot, "All", full, snapshot.best(key, POOLED))
    first = "DER" if key == DIARIZATION else "Accuracy"
    return Table(key, title, protocol, [first, *columns, "Time judged"], [group], corner="")


def _frames(snapshot: Snapshot) -> Table:
    rows = (each["figures"]["frames"] for each in snapshot.detectors)
    cells = ([Cell("compared" if row["gendered"] else "merged")] for row in rows)
    return _measure(snapshot, "frames", ["Voice genders"], cells)


def _gender(snapshot: Snapshot) -> Table:
    return _measure(snapshot, "gender", [], ([] for _ in snapshot.detectors))


def _speakers(snapshot: Snapshot) -> Table:
    rows = (each["figures"][DIARIZATION] for each in snapshot.detectors)
    parts = ("missed", "false_alarm", "confused")
    cells = ([Cell(figure(row[x] / (row["seconds"] or 1))) for x in parts] for row in rows)
    table = _measure(snapshot, DIARIZATION, ["Missed", "False", "Confused"], cells)
    differences = [
        Row(_pair(snapshot, row["first"], row["second"]), [_difference(row), *[Cell("")] * 4])
        for row in snapshot.differences
        if row["metric"] == DIARIZATION
    ]
    table.groups.append(Group("Paired difference", differences))
    return table


def _reactions(snapshot: Snapshot) -> Table:
    def cells(row: Json | None) -> list[Cell]:
        return (
            [_ratio(row, "f05"), Cell(f"{row['truth']:,}"), Cell(f"{row['found']:,}")]
            if row
            else []
        )

    groups = [
        _group(snapshot, label_name(x), [*map(cells, snapshot.rows(x, "overlap"))], label=x)
        for x in (LAUGHTER, TOKEN)
        if x in snapshot.labels
    ]
    protocol = "Events by overlap, with precision counting twice as much as recall."
    columns = ["F0.5", "True events", "Detected"]
    return Table("reactions", "Laughter and token F0.5 (Sumi)", protocol, columns, groups)


def _threshold_free(snapshot: Snapshot) -> Table:
    def totals(name: str, scores: list[Json | None]) -> Group:
        keys = ("mean_average_precision", "psds1", "psds2")
        return _group(
            snapshot, name, [[_ratio(x, key) for key in keys] if x else [] for x in scores]
        )

    def precision(scores: Json | None, label: str) -> list[Cell]:
        row = scores and scores["labels"].get(label)
        return [_ratio(row, "average_precision"), Cell(""), Cell("")] if row else []

    own = [each["figures"].get("threshold_free") for each in snapshot.detectors]
    groups = [
        _group(snapshot, label_name(label), [precision(x, label) for x in own], label=label)
        for label in snapshot.labels
    ]
    if snapshot.are_alike:
        groups.append(totals("All labels", own))
    else:
        shared = [each["on_shared_labels"].get("threshold_free") for each in snapshot.detectors]
        groups += [totals("Shared labels", shared), totals("Its own labels", own)]
    protocol = next((scores["protocol"] for scores in own if scores), "")
    columns = ["Average precision", "PSDS 1", "PSDS 2"]
    notes = [] if all(own) else [f"A system whose output has no scores is {NOT_MEASURED}."]
    return Table(
        "threshold-free", "PSDS and average precision", protocol, columns, groups, notes=notes
    )
