"""A report's figures as tables, which the page, the HTML file, LaTeX and Markdown all set."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from aedweb.common.formatting import label_name, timespan
from aedweb.reports.summary import Snapshot, listed
from detection.core.events import LAUGHTER, TOKEN
from detection.evaluation import wording
from detection.evaluation.comparison import Json
from detection.evaluation.metrics import DIARIZATION, POOLED, winner
from detection.evaluation.wording import PROTOCOLS, RATIO_NAMES, TOO_LITTLE, figure, interval

_RATIOS = {
    "segment": ("f1", "recall", "precision", "error_rate"),
    "overlap": ("f1", "recall", "precision"),
    "collar": ("f1", "recall", "precision", "error_rate"),
}
_SPEAKER_ERRORS = ("missed", "false_alarm", "confused")
_SHARED = "Pooled over shared labels"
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


@dataclass
class Group:
    """One label, or one way of summing up. A system's row without cells was not measured."""

    name: str
    rows: list[tuple[str, list[Cell]]]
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

    def __post_init__(self) -> None:
        self.groups = [x for x in self.groups if any(cells for _, cells in x.rows)]
        for cells in (cells for group in self.groups for _, cells in group.rows if cells):
            cells += [Cell("")] * (len(self.columns) - len(cells))
        self.caption = " ".join([self.protocol, *self.notes])


Cells = Callable[[Json], list[Cell]]


def tables(snapshot: Snapshot) -> list[Table]:
    """Those in which something was measured, the most telling first."""
    every = (
        _protocol(snapshot, "segment"),
        _differences(snapshot),
        _protocol(snapshot, "overlap"),
        _measure(snapshot, "frames", "Accuracy", "Voice genders"),
        _reactions(snapshot),
        _protocol(snapshot, "collar"),
        _threshold_free(snapshot),
        _measure(snapshot, DIARIZATION, "DER", "Missed", "False", "Confused"),
        _measure(snapshot, "gender", "Accuracy"),
    )
    return [table for table in every if table.groups]


def _ratio(row: Json, name: str) -> Cell:
    if (value := row[name]) is None:
        return Cell(figure(value), is_number=False)
    key = f"{name}_interval"
    return Cell(figure(value), (interval(row[key]) or TOO_LITTLE) if key in row else "")


def _counted(row: Json, *ratios: str) -> list[Cell]:
    counts = [Cell(f"{row[side]:,}") for side in ("truth", "found") if side in row]
    return [*(_ratio(row, name) for name in ratios), *counts]


def _group(
    snapshot: Snapshot, name: str, rows: Iterable[Any], cells: Cells, best: int | None = None
) -> Group:
    """`rows` has each system's figures, if any. The `best` one's first cell is marked."""
    filled = [cells(row) if row else [] for row in rows]
    if best is not None:
        filled[best][0].is_best = True
    return Group(name, list(zip(snapshot.names, filled, strict=True)))


def _by_label(snapshot: Snapshot, metric: str, cells: Cells, *, marked: bool) -> list[Group]:
    groups = []
    for label in snapshot.labels:
        best = snapshot.best(metric, label) if marked else None
        group = _group(snapshot, label_name(label), snapshot.rows(label, metric), cells, best)
        groups.append(replace(group, label=label))
    return groups


def _protocol(snapshot: Snapshot, key: str) -> Table:
    def cells(row: Json) -> list[Cell]:
        return _counted(row, *_RATIOS[key])

    def total(name: str, rows: list[Json], best: int | None = None) -> Group:
        return _group(snapshot, name, [row["f1"] is not None and row for row in rows], cells, best)

    tallies, groups = snapshot.figures(key), _by_label(snapshot, key, cells, marked=True)
    best, alike = snapshot.best(key, POOLED), snapshot.are_alike
    notes = []
    if not alike:
        groups.append(total(_SHARED, snapshot.on_shared(key), best))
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
    groups = [Group(label_name(x), _pairs(snapshot, x, PROTOCOLS), x) for x in snapshot.labels]
    groups.append(Group(_SHARED, _pairs(snapshot, POOLED, PROTOCOLS)))
    protocol = (
        "One system's F1 minus another's, on the recordings that all have. A difference is marked"
        " where its interval excludes zero; among many, one in twenty will do so by chance."
    )
    columns = ["Segments", "Overlap", "Collar"]
    return Table("differences", "Paired differences", protocol, columns, groups)


def _pairs(snapshot: Snapshot, label: str, metrics: Iterable[str]) -> list[tuple[str, list[Cell]]]:
    """A row for each pair of systems, with their difference by each of the metrics."""
    found: dict[str, dict[str, Cell]] = defaultdict(dict)
    for row in snapshot.differences:
        if row["label"] == label and row["metric"] in metrics:
            pair = f"{snapshot.names[row['first']]} minus {snapshot.names[row['second']]}"
            text = f"{row['difference']:+.3f}".replace("-", "−")
            note = interval(row["difference_interval"]) or TOO_LITTLE
            found[pair][row["metric"]] = Cell(text, note, is_best=winner(row) is not None)
    return [(pair, [cells.get(x, Cell("")) for x in metrics]) for pair, cells in found.items()]


def _measure(snapshot: Snapshot, key: str, *columns: str) -> Table:
    """One figure for each system, with what it is made of."""

    def cells(row: Json) -> list[Cell]:
        if row[ratio] is None:
            return []
        parts = [figure(row[x] / (row["seconds"] or 1)) for x in _SPEAKER_ERRORS if x in row]
        if key == "frames":
            parts = ["compared" if row["gendered"] else "merged"]
        return [_ratio(row, ratio), *map(Cell, parts), Cell(timespan(row["seconds"]))]

    (title, ratio), rows = wording.MEASURES[key], snapshot.figures(key)
    protocol = max(rows, key=lambda row: row.get("gendered", 0))["protocol"]
    groups = [
        _group(snapshot, "All", rows, cells, snapshot.best(key, POOLED)),
        Group("Paired difference", _pairs(snapshot, POOLED, [key])),
    ]
    return Table(key, title, protocol, [*columns, "Time judged"], groups, corner="")


def _reactions(snapshot: Snapshot) -> Table:
    groups = _by_label(snapshot, "overlap", lambda row: _counted(row, "f05"), marked=False)
    groups = [group for group in groups if group.label in (LAUGHTER, TOKEN)]
    protocol = "Events by overlap, with precision counting twice as much as recall."
    columns = ["F0.5", "True events", "Detected"]
    return Table("reactions", "Laughter and token F0.5 (Sumi)", protocol, columns, groups)


def _threshold_free(snapshot: Snapshot) -> Table:
    def totals(row: Json) -> list[Cell]:
        return [_ratio(row, name) for name in ("mean_average_precision", "psds1", "psds2")]

    key = "threshold_free"
    own = snapshot.figures(key)
    groups = _by_label(snapshot, key, lambda row: [_ratio(row, "average_precision")], marked=False)
    if not snapshot.are_alike:
        groups.append(_group(snapshot, "Shared labels", snapshot.on_shared(key), totals))
    name = "All labels" if snapshot.are_alike else "Its own labels"
    groups.append(_group(snapshot, name, own, totals))
    protocol = next((scores["protocol"] for scores in own if scores), "")
    columns = ["Average precision", "PSDS 1", "PSDS 2"]
    notes = [] if all(own) else [f"A system whose output has no scores is {wording.NOT_MEASURED}."]
    title = "PSDS and average precision"
    return Table("threshold-free", title, protocol, columns, groups, notes=notes)
