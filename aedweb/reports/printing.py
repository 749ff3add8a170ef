"""Figures as plain text, for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from aedweb.reports.wording import MEASURES, PROTOCOLS, RATIO_NAMES, figure
from detection.exports.names import one_line, shorten

_COLUMN = 11
_LONGEST_LABEL = 40


def figures_as_text(figures: Mapping[str, Any]) -> Iterator[str]:
    for key, protocol in PROTOCOLS.items():
        yield from (protocol.title, figures[key]["protocol"], "")
        yield from _table(figures[key], protocol.unit)
        yield ""
    for key, measure in MEASURES.items():
        if (value := figures[key][measure.ratio]) is not None:
            yield f"{measure.title}: {figure(value)} over {figures[key]['seconds']:.1f} s"
            yield from (figures[key]["protocol"], "")


def _table(tally: Mapping[str, Any], unit: str) -> Iterator[str]:
    named = [
        (shorten(one_line(name), _LONGEST_LABEL), row) for name, row in tally["labels"].items()
    ]
    named += [("Pooled", tally["overall"]), ("Class average", tally["average"])]
    width = max(len(name) for name, _ in named)
    rows = [(f"({unit})", ["True", "Detected", *RATIO_NAMES.values()])]
    for name, row in named:
        counts = [str(row.get(side, "")) for side in ("truth", "found")]
        rows.append((name, counts + [figure(row[ratio]) for ratio in RATIO_NAMES]))
    for name, cells in rows:
        yield name.ljust(width) + "".join(cell.rjust(_COLUMN) for cell in cells)
