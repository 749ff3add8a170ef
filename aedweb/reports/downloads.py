"""The files that a report can be downloaded as."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

from aedweb.reports.models import Report
from aedweb.reports.page import report_context, still_timelines, wrong_time_of
from aedweb.reports.summary import Snapshot, method
from aedweb.reports.tables import Cell, Group, Table, tables
from detection.core.labels import in_label_order
from detection.evaluation import wording
from detection.evaluation.comparison import Json
from detection.evaluation.event_based import HIT
from detection.evaluation.wording import NOT_MEASURED, RATIO_NAMES, TOO_LITTLE
from detection.exports.episode import one_line, safe_filename
from detection.exports.rows import to_csv

SHARED = "(pooled over shared labels)"
_PROTOCOLS = ("overlap", "segment", "collar")
_ENDS = [f"{name}_{end}" for name in (*RATIO_NAMES, "difference") for end in ("low", "high")]
_EVENT = ("detector", "recording", "onset", "offset", "event_label", "error")
_IDS = ("recording_id", "detector_version")
_COLUMNS = (
    *("detector", "recording", "metric", "label", *RATIO_NAMES, "accuracy"),
    *("truth", "found", "recalled", "correct", "seconds", "protocol"),
    *(*_IDS, "average_precision", "psds1", "psds2"),
    *("minus", "difference", *_ENDS),
)
STYLESHEETS = ("tokens", "base", "controls", "components", "reports")
# In the order in which they import each other.
MODULES = ("plot", "reports/figures", "reports/charts")
_LEGEND = (
    "Brackets hold the 95% interval; [–] means too little to tell. Bold marks what the paired"
    " differences show to be best."
)
_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "−": "$-$", "–": "--"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "·": r"$\cdot$"}
)
_ROWS_A_PAGE = 36


def _figures_csv(report: Report) -> str:
    """Pooled rows first, with no recording; then each recording's own, if there are several."""
    snapshot = report.snapshot
    summaries = list(report.parts.values_list("summary", flat=True))
    rows: list[Json] = []
    for index, detector in enumerate(snapshot.detectors):
        own = list(_figure_rows(detector["figures"], detector["not_measured"]))
        if snapshot.compares:
            own += _shared_rows(detector["on_shared_labels"])
        for summary in summaries:
            if len(summaries) == 1:
                own = [row | {"recording_id": summary["id"]} for row in own]
            elif scored := summary["detectors"][index]:
                where = {"recording": summary["title"], "recording_id": summary["id"]}
                own += [where | row for row in _figure_rows(scored["figures"], [])]
        rows += [_owner(detector) | row for row in own]
    for row in snapshot.differences:
        about = {"metric": f"{row['metric']} difference", "minus": snapshot.names[row["second"]]}
        rows.append(row | about | _owner(snapshot.detectors[row["first"]]))
    rows += [{"metric": "warning", "protocol": text} for text in report.results["warnings"]]
    full = (row | wording.flat(row) for row in rows)
    return to_csv([_COLUMNS, *([_value(row, name) for name in _COLUMNS] for row in full)])


def _errors_csv(report: Report) -> str:
    """The events that do not match by overlap."""
    rows = (
        (name, title, start, end, label, kind, overlap, *ids)
        for name, title, ids, outcomes in _outcomes(report)
        for start, end, label, _, kind, overlap in outcomes
        if kind != HIT
    )
    return to_csv([(*_EVENT, "best_overlap", *_IDS), *rows])


def _wrong_time_csv(report: Report) -> str:
    """Longest first, with the disagreements about boundaries last."""
    rows: list[tuple] = [
        (name, title, x.span.start, x.span.end, x.label, x.kind, int(x.is_boundary), *ids)
        for name, title, ids, outcomes in _outcomes(report)
        for x in wrong_time_of(outcomes)[1]
    ]
    rows.sort(key=lambda row: (row[6], row[2] - row[3]))
    return to_csv([(*_EVENT, "boundary", *_IDS), *rows])


def _outcomes(report: Report) -> Iterator[tuple[str, str, tuple, list]]:
    for part in report.parts.iterator(chunk_size=5):
        for detector, outcomes in zip(report.results["detectors"], part.outcomes, strict=True):
            ids = part.summary["id"], detector.get("version", "")
            yield detector["name"], str(part), ids, outcomes or []


def _owner(detector: Json) -> Json:
    return {"detector": detector["name"], "detector_version": detector.get("version", "")}


def _figure_rows(figures: Json, unmeasured: list[str]) -> Iterator[Json]:
    for metric in _PROTOCOLS:
        tally = figures[metric]
        labels = {label: tally["labels"][label] for label in in_label_order(tally["labels"])}
        labels |= dict.fromkeys(unmeasured, dict.fromkeys(RATIO_NAMES, NOT_MEASURED))
        yield from wording.tally_rows(metric, tally | {"labels": labels})
    for metric, (_, ratio) in wording.MEASURES.items():
        row = {"metric": metric, **figures[metric]}
        yield row | {ratio: NOT_MEASURED} if row[ratio] is None else row
    yield from wording.threshold_free_rows(figures.get("threshold_free"))


def _shared_rows(shared: Json) -> Iterator[Json]:
    yield from ({"metric": metric, "label": SHARED, **shared[metric]} for metric in _PROTOCOLS)
    free = wording.threshold_free_rows(shared.get("threshold_free"))
    yield from (row | {"label": SHARED} for row in free if row["label"] == wording.AVERAGE)


def _value(row: Json, column: str) -> object:
    value = row.get(column, "")
    if value is None:
        return "" if column in _ENDS else wording.UNDEFINED
    return round(value, 6) if isinstance(value, float) else value


def report_json(report: Report) -> Json:
    """The state of a report and, once it is done, all its figures and rules."""
    about = {
        "id": report.pk,
        "title": report.title,
        "created_at": report.created_at.isoformat(),
        "state": report.job.state,
        "error": report.job.error,
        "format_version": report.format_version,
        "overlap": report.overlap,
    }
    if not report.results:
        return about
    summaries = list(report.parts.values_list("summary", flat=True))
    return {**about, **report.results, "recordings": summaries}


def _json(report: Report) -> str:
    return json.dumps(report_json(report), ensure_ascii=False, indent=1)


def _html(report: Report) -> str:
    """Plotly and our modules go inside, so that the file works with no server or network."""
    context = report_context(report)
    names = report.snapshot.names
    modules = "\n".join(_static(f"js/{name}.js") for name in MODULES)
    context |= {
        "standalone": True,
        "styles": "\n".join(_static(f"css/{name}.css") for name in STYLESHEETS),
        "plotly": _static("plotly/plotly.min.js"),
        "modules": re.sub(r"(?m)^import .*;$", "", modules),
        "timelines": [x for part in report.parts.iterator(5) for x in still_timelines(names, part)],
    }
    return render_to_string("reports/standalone.html", context)


def _static(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


def _markdown_document(report: Report) -> str:
    snapshot = report.snapshot
    blocks = [f"# {_markdown(report.title)}", *map(_markdown, _paragraphs(report))]
    for table in tables(snapshot):
        names = _names(table, snapshot, table.corner, "System")
        lines = [_markdown_row(map(_markdown, [*names, *table.columns]))]
        lines.append(_markdown_row(["---"] * len(names) + ["---:"] * len(table.columns)))
        for first, cells in (x for group in table.groups for x in _rows(table, snapshot, group)):
            texts = [f"**{_markdown(x.text)}**" if x.is_best else _markdown(x.text) for x in cells]
            full = (f"{text} {_brackets(x)}".strip() for text, x in zip(texts, cells, strict=True))
            lines.append(_markdown_row([*map(_markdown, first), *full]))
        blocks += [f"## {table.title}", _markdown(table.caption), "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def _latex_document(report: Report) -> str:
    """A whole document that needs only booktabs and graphicx; each table can be copied alone."""
    snapshot = report.snapshot
    blocks = [f"\\section*{{{_latex(report.title)}}}", *map(_latex, _paragraphs(report))]
    for table in tables(snapshot):
        # A table cannot break across pages, nor can more than a few wait for a place.
        step = max(1, _ROWS_A_PAGE // max(len(group.rows) for group in table.groups))
        for first in range(0, len(table.groups), step):
            blocks.append("\n".join(_tabular(table, snapshot, table.groups[first : first + step])))
            blocks.append("\\clearpage" if len(table.groups) > step else "")
    body = "\n\n".join(filter(None, blocks))
    return "\n".join([*_preamble(body), "\\begin{document}\n", body, "\n\\end{document}\n"])


def _preamble(body: str) -> Iterator[str]:
    yield "\\documentclass{article}\n\\usepackage{booktabs,graphicx}"
    if letters := sorted(letter for letter in set(body) if not letter.isascii()):
        yield "% pdfLaTeX sets a letter that it lacks as its number."
        yield "\\ifdefined\\DeclareUnicodeCharacter\n\\usepackage[T1]{fontenc}"
        for letter in letters:
            declared = f"\\DeclareUnicodeCharacter{{{ord(letter):04X}}}{{(U+{ord(letter):04X})}}"
            yield f"\\ifcsname u8:\\detokenize{{{letter}}}\\endcsname\\else{declared}\\fi"
        yield "\\fi"


def _tabular(table: Table, snapshot: Snapshot, groups: list[Group]) -> Iterator[str]:
    names = _names(table, snapshot, table.corner, "System")
    yield "\\begin{table}[htbp]\n\\centering"
    yield f"\\caption{{{_latex(table.title)}. {_latex(table.caption)}}}"
    yield "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%"
    yield f"\\begin{{tabular}}{{{'l' * len(names)}{'r' * len(table.columns)}}}\n\\toprule"
    yield " & ".join(map(_latex, [*names, *table.columns])) + " \\\\"
    for index, group in enumerate(groups):
        if index == 0 or len(group.rows) > 1 or (groups[index - 1].label and not group.label):
            yield "\\midrule"
        for first, cells in _rows(table, snapshot, group):
            # The braces keep a name that starts with [ or * from being read as an option.
            names_set = (f"{{{_latex(name)}}}" for name in first)
            yield " & ".join([*names_set, *map(_latex_cell, cells)]) + " \\\\"
    yield "\\bottomrule\n\\end{tabular}}\n\\end{table}"


def _latex_cell(cell: Cell) -> str:
    text = f"\\textbf{{{_latex(cell.text)}}}" if cell.is_best else _latex(cell.text)
    return f"{text} {{\\scriptsize {_latex(_brackets(cell))}}}" if cell.note else text


def _paragraphs(report: Report) -> list[str]:
    legend = _LEGEND if report.snapshot.has_intervals else ""
    first = f"{method(report.snapshot, len(report.recording_ids))} {legend}"
    return [first, *report.results["warnings"]]


def _names(table: Table, snapshot: Snapshot, group: str, system: str) -> list[str]:
    if not table.corner:
        return [system]
    return [group, system] if snapshot.compares else [group]


def _rows(table: Table, snapshot: Snapshot, group: Group) -> Iterator[tuple[list[str], list[Cell]]]:
    unmeasured = [Cell(NOT_MEASURED), *[Cell("")] * (len(table.columns) - 1)]
    for index, (system, cells) in enumerate(group.rows):
        yield _names(table, snapshot, "" if index else group.name, system), cells or unmeasured


def _brackets(cell: Cell) -> str:
    return cell.note and (
        "[–]" if cell.note == TOO_LITTLE else f"[{cell.note.replace(' to', ',')}]"
    )


def _latex(text: str) -> str:
    return one_line(text).translate(_LATEX_ESCAPES)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$#]", r"\\\g<0>", one_line(text))


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


# The end of each file's name, its type and what writes it.
DOWNLOADS = {
    "html": (".html", "text/html; charset=utf-8", _html),
    "csv": (".csv", "text/csv; charset=utf-8", _figures_csv),
    "errors": (" errors.csv", "text/csv; charset=utf-8", _errors_csv),
    "wrong-time": (" wrong time.csv", "text/csv; charset=utf-8", _wrong_time_csv),
    "json": (".json", "application/json", _json),
    "latex": (".tex", "application/x-tex; charset=utf-8", _latex_document),
    "markdown": (".md", "text/markdown; charset=utf-8", _markdown_document),
}


def download_response(report: Report, kind: str) -> HttpResponse:
    ending, content_type, write = DOWNLOADS[kind]
    disposition = content_disposition_header(True, safe_filename(report.title) + ending)
    return HttpResponse(write(report), content_type, headers={"Content-Disposition": disposition})
