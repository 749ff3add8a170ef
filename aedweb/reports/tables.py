"""A report's stored figures, laid out as the rows that its page and HTML file show."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from aedweb.common.formatting import label_name, timespan
from detection.core.events import LAUGHTER, TOKEN
from detection.core.rules import Rules
from detection.metrics.evaluation import in_label_order
from detection.scoring.wording import MEASURES, NOT_MEASURED, PROTOCOLS, figure

Json = dict[str, Any]
HEADLINE_RATIOS = {
    "overlap": ("precision", "recall", "f1"),
    "segment": ("precision", "recall", "f1", "error_rate"),
    "collar": ("precision", "recall", "f1", "error_rate"),
}
MOST_UNMEASURED_ROWS = 12


@dataclass
class Cell:
    text: str
    note: str = ""
    kind: str = ""
    value: float | None = None
    is_best: bool = False


@dataclass
class Row:
    """A row without cells was not measured."""

    detector: str
    cells: list[Cell] = field(default_factory=list)


@dataclass
class Group:
    """One label, or one way of summing up, with a row for each detector."""

    name: str
    rows: list[Row]
    label: str = ""


def headline(results: Json) -> Iterator[Group]:
    detectors = results["detectors"]
    unmeasured = set.intersection(*(set(each["not_measured"]) for each in detectors))
    hidden = set(in_label_order(unmeasured)[MOST_UNMEASURED_ROWS:])
    for label in results["labels"]:
        if label not in hidden:
            tallies = [
                {k: x["figures"][k]["labels"].get(label) for k in PROTOCOLS} for x in detectors
            ]
            yield Group(label_name(label), _with_best_marked(_rows(detectors, tallies)), label)
    if hidden:
        yield Group(f"{len(hidden)} more labels", [Row("")])
    yield from _totals(detectors)


def _totals(detectors: list[Json]) -> Iterator[Group]:
    comparable = len({tuple(each["not_measured"]) for each in detectors}) == 1
    for name, key in (("Pooled", "overall"), ("Class average", "average")):
        rows = _rows(detectors, [{k: x["figures"][k][key] for k in PROTOCOLS} for x in detectors])
        yield Group(name, _with_best_marked(rows) if comparable else rows)
    if not comparable:
        rows = _rows(detectors, [each["on_shared_labels"] for each in detectors])
        yield Group("Pooled over shared labels", _with_best_marked(rows))


def _rows(detectors: list[Json], tallies: list[Json]) -> list[Row]:
    return [
        Row(detector["name"], [] if tally["segment"] is None else list(_cells(tally)))
        for detector, tally in zip(detectors, tallies, strict=True)
    ]


def _with_best_marked(rows: list[Row]) -> list[Row]:
    for column in zip(*(row.cells for row in rows if row.cells), strict=True):
        values = {cell.value for cell in column if cell.value is not None}
        for cell in column:
            cell.is_best = cell.kind == "f1" and len(values) > 1 and cell.value == max(values)
    return rows


def _cells(tally: Json) -> Iterator[Cell]:
    for protocol, ratios in HEADLINE_RATIOS.items():
        row = tally[protocol]
        if "label_counts" in row:
            count = row["label_counts"]["f1"]
            yield Cell(f"{count} label{'s' * (count != 1)}", kind="count")
        else:
            yield Cell(f"{row['truth']:,} / {row['found']:,}", kind="count")
        for name in ratios:
            yield Cell(figure(row[name]), kind=name, value=row[name])


def measures(results: Json) -> list[tuple[str, str, list[Cell]]]:
    """The single figures: a title, the protocol, and a cell for each detector."""
    detectors = results["detectors"]
    frames, *voices = (
        (
            measure.title,
            max((each["figures"][key] for each in detectors), key=_most_telling)["protocol"],
            [_measure_cell(each["figures"][key], measure.ratio) for each in detectors],
        )
        for key, measure in MEASURES.items()
    )
    protocol = "Events by overlap, with precision counting twice as much as recall."
    f_measures = [
        (f"{label_name(label)} F0.5 (Sumi)", protocol, [_f05_cell(x, label) for x in detectors])
        for label in (LAUGHTER, TOKEN)
        if label in results["labels"]
    ]
    return [frames, *f_measures, *voices]


def _most_telling(figures: Json) -> float:
    return figures.get("gendered", 0)


def _measure_cell(figures: Json, ratio: str) -> Cell:
    if (value := figures[ratio]) is None:
        return Cell(NOT_MEASURED)
    note = f"over {timespan(figures['seconds'])}"
    if figures.get("gendered") == 0:
        note += ", without gender"
    if "confused" in figures:
        missed, false, confused = (
            figure(figures[part] / figures["seconds"])
            for part in ("missed", "false_alarm", "confused")
        )
        note += f": {missed} missed, {false} false, {confused} confused"
    return Cell(figure(value), note, value=value)


def _f05_cell(detector: Json, label: str) -> Cell:
    if not (row := detector["figures"]["overlap"]["labels"].get(label)):
        return Cell(NOT_MEASURED)
    note = f"{row['truth']:,} true and {row['found']:,} detected events"
    return Cell(figure(row["f05"]), note, value=row["f05"])


def confusion_matrix(detector: Json) -> Json:
    """The last row and column, with the label `None`, are for nothing on that side."""
    seconds = {(cell["truth"], cell["found"]): cell["seconds"] for cell in detector["confusion"]}
    labels = [*in_label_order(label for pair in seconds for label in pair if label), None]
    rows = []
    for true in labels:
        total = sum(seconds.get((true, found), 0) for found in labels)
        cells = []
        for found in labels:
            time = seconds.get((true, found), 0)
            kind = "right" if true == found else "wrong"
            share = time / total if time and true else None
            cells.append(Cell(_seconds(time), kind=kind, value=share))
        rows.append((true, cells))
    return {"detector": detector["name"], "labels": labels, "rows": rows}


def _seconds(time: float) -> str:
    if time >= 0.05:
        return f"{time:,.1f}"
    return "< 0.1" if time else ""


def by_recording(results: Json, summaries: list[Json]) -> Json:
    """Segment F1 of each recording, for the labels that any detector measures."""
    detectors = results["detectors"]
    labels = in_label_order(x for each in detectors for x in each["figures"]["segment"]["labels"])
    groups = []
    for summary in summaries:
        rows = []
        for detector, own in zip(detectors, summary["detectors"], strict=True):
            tally = own["figures"]["segment"]
            figures = [tally["overall"], *(tally["labels"].get(label) for label in labels)]
            cells = [Cell(figure(x["f1"]), value=x["f1"]) if x else Cell("–") for x in figures]
            rows.append(Row(detector["name"], cells))
        groups.append((summary, rows))
    return {"labels": labels, "groups": groups}


def rule_sets(results: Json, summaries: list[Json]) -> Iterator[Json]:
    """Each detector's distinct rules, with the recordings that they held for."""
    for index, detector in enumerate(results["detectors"]):
        distinct: dict[str, Json] = {}
        for summary in summaries:
            rules = Rules.from_json(summary["detectors"][index]["rules"])
            empty = {
                "detector": detector,
                "rules": rules,
                "rows": rules.labels.items(),
                "titles": [],
            }
            distinct.setdefault(repr(rules), empty)["titles"].append(summary["title"])
        yield from distinct.values()
