"""A report's tables as LaTeX and Markdown, for a paper or a README."""

import re
from collections.abc import Iterable, Iterator

from aedweb.reports.models import Report
from aedweb.reports.snapshot import Snapshot
from aedweb.reports.summary import method
from aedweb.reports.tables import Cell, Group, Table, tables
from detection.evaluation.wording import NOT_MEASURED, TOO_LITTLE
from detection.exports.episode import one_line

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


def to_markdown(report: Report) -> str:
    snapshot = report.snapshot
    blocks = [f"# {_markdown(report.title)}", *map(_markdown, _paragraphs(report))]
    for table in tables(snapshot):
        head, names = _head(table, snapshot)
        lines = [_markdown_row(map(_markdown, head))]
        lines.append(_markdown_row(["---"] * names + ["---:"] * len(table.columns)))
        for first, cells in (x for group in table.groups for x in _rows(table, snapshot, group)):
            texts = [f"**{_markdown(x.text)}**" if x.is_best else _markdown(x.text) for x in cells]
            full = (f"{text} {_brackets(x)}".strip() for text, x in zip(texts, cells, strict=True))
            lines.append(_markdown_row([*map(_markdown, first), *full]))
        blocks += [f"## {table.title}", _markdown(_caption(table)), "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def to_latex(report: Report) -> str:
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
    head, names = _head(table, snapshot)
    yield "\\begin{table}[htbp]\n\\centering"
    yield f"\\caption{{{_latex(table.title)}. {_latex(_caption(table))}}}"
    yield "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%"
    yield f"\\begin{{tabular}}{{{'l' * names}{'r' * len(table.columns)}}}\n\\toprule"
    yield " & ".join(map(_latex, head)) + " \\\\"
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


def _caption(table: Table) -> str:
    return " ".join([table.protocol, *table.notes])


def _head(table: Table, snapshot: Snapshot) -> tuple[list[str], int]:
    """The column titles, and how many of them are of names."""
    names = _names(table, snapshot, table.corner, "System")
    return [*names, *table.columns], len(names)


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
