"""Accounting for the columns whose names in a table's header give them no role."""

import re
from collections.abc import Sequence

from detection.annotations.columns import (
    MAX_COLUMNS,
    Columns,
    Line,
    cell_at,
    count_times,
    words_of,
)
from detection.annotations.rows import Collector, quoted
from detection.annotations.times import parse_time
from detection.annotations.vocabulary import (
    are_mostly_sentences,
    fold,
    is_data,
    is_path,
    is_view,
    usual_meaning,
)
from detection.core.errors import AnnotationError

# These name the label only if no other column does; an earlier one wins.
_VAGUE = ("name", "species", "type", "description", "content", "value", "title", "what")
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks"}
_FILES = {"file", "filename", "path", "url", "video", "media"}
_BOOKKEEPING = {"annotator", "author", "user", "coder", "rater", "by", "date", "created", "updated"}
_BOOKKEEPING |= {"id", "uuid", "channel", "color", "colour", "status", "language", "lang", "split"}
_STARTS, _ENDS = {"start", "begin", "onset"}, {"end", "stop"}
_NOT_TIMES = {"freq", "frequency", "hz", "khz", "char", "index", "idx", "word", "token", "x", "y"}
_RAVEN_OFFSET = ["file", "offset", "s"]
_FLAGS = {"true", "false", "yes", "no"}
_MARKER_KINDS = {"cue", "comment", "marker", "region", "range", "chapter"}
_IN_FOLDER = re.compile(r"[^\W\d][\w.-]*(?:[/\\][\w.-]+)+")
_CODE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}.*|#[0-9a-f]{6}|[RM]\d+", re.I)


def account_for_columns(
    columns: Columns, header: Sequence[str], body: Sequence[Line], collector: Collector
) -> None:
    """Finds the labels and the recording among them, and refuses times that would go unread."""
    _check_times(columns, header, body, collector)
    others = {
        index: values
        for index in range(min(len(header), MAX_COLUMNS))
        if index not in columns.taken
        and (values := [value for _, cells in body if (value := cell_at(cells, index))])
    }
    if columns.recording is None:
        named = (i for i, values in others.items() if _names_files(header[i], values, len(body)))
        columns.recording = next(named, None)
    if columns.recording is not None:
        offsets = (i for i in others if words_of(header[i]) == _RAVEN_OFFSET)
        columns.start_in_file = next(offsets, None)
    if columns.label is None and columns.primary is None:
        _refuse_flags(header, others)
        texts = {
            index: values
            for index, values in others.items()
            if index != columns.recording and _could_be_labels(header[index], values)
        }
        _find_labels(columns, header, texts, len(body))


def _check_times(
    columns: Columns, header: Sequence[str], body: Sequence[Line], collector: Collector
) -> None:
    """Any further start, end or duration must tell the same story, in whatever unit."""

    def times(index: int | None) -> list[float | None]:
        return [parse_time(cell_at(cells, index)) for _, cells in body]

    starts, ends = times(columns.start), times(columns.end)
    for index, name in enumerate(header[:MAX_COLUMNS]):
        words = {word.rstrip("0123456789") for word in words_of(name)}
        if index == columns.duration and columns.end is not None:
            pairs = zip(starts, ends, strict=True)
            expected = [None if a is None or b is None else b - a for a, b in pairs]
        elif index in columns.taken or words & _NOT_TIMES:
            continue
        elif words & _STARTS or words & _ENDS:
            expected = starts if words & _STARTS else ends
        else:
            continue
        if (row := _first_disagreement(expected, times(index))) is not None:
            raise AnnotationError(
                f"{collector.place} {body[row][0]}: the column {quoted(name)} does not agree with"
                f" the times under {quoted(header[columns.start])}. Correct it, or keep one start"
                " and one end a row."
            )


def _first_disagreement(these: list[float | None], those: list[float | None]) -> int | None:
    pairs = {
        row: (this, that)
        for row, (this, that) in enumerate(zip(these, those, strict=True))
        if this is not None and that is not None and this >= 0
    }
    if not pairs or (len(pairs) > 1 and len({that for _, that in pairs.values()}) == 1):
        return None  # One value throughout describes the recording, and not its rows.
    largest, other = max(pairs.values())
    scale = other / largest if largest and other else 1.0
    # Units differ by a factor of 24 at least.
    scale = 1.0 if 1 / 20 < scale < 20 else scale
    for row, (this, that) in pairs.items():
        is_rounded = this.is_integer() or (that.is_integer() and scale == 1)
        if abs(that / scale - this) > max(1.01 if is_rounded else 0.11, 0.11 / scale):
            return row
    return None


def _names_files(name: str, values: list[str], rows: int) -> bool:
    is_named = bool(_FILES.intersection(words_of(name))) and not count_times(values)
    return len(values) == rows and (is_named or all(map(_may_be_path, values)))


def _may_be_path(value: str) -> bool:
    """`clips/ep1` too, unlike `speech/music`."""
    return is_path(value) or (bool(_IN_FOLDER.fullmatch(value)) and not usual_meaning(value))


def _refuse_flags(header: Sequence[str], others: dict[int, list[str]]) -> None:
    for index, values in others.items():
        meaning = usual_meaning(header[index])
        if meaning and meaning.labels and all(map(_is_figure, values)):
            raise AnnotationError(
                f"The column {quoted(header[index])} holds a figure for one label. A table needs"
                " a row for each event, with its label in a column named “label”."
            )


def _is_figure(value: str) -> bool:
    return bool(count_times([value.rstrip("%")])) or value.lower() in _FLAGS


def _could_be_labels(name: str, values: list[str]) -> bool:
    def is_other(value: str) -> bool:
        is_coded = _is_figure(value) or _CODE.fullmatch(value) or fold(value) in _MARKER_KINDS
        return bool(is_coded or is_path(value) or is_view(value) or is_data(value))

    if any(map(usual_meaning, values)):
        return True
    is_bookkeeping = (_BOOKKEEPING | _FILES).intersection(words_of(name))
    return not is_bookkeeping and sum(map(is_other, values)) * 2 <= len(values)


def _find_labels(
    columns: Columns, header: Sequence[str], texts: dict[int, list[str]], rows: int
) -> None:
    ranks = {index: _rank(header[index], values) for index, values in texts.items()}
    best = sorted(ranks, key=ranks.__getitem__)
    unnamed = [index for index in texts if ranks[index][1] == len(_VAGUE)]
    if not best:
        return
    is_known = ranks[best[0]][0] < 0
    if len(unnamed) > 1 and best[0] in unnamed and all(len(texts[i]) < rows for i in unnamed):
        columns.tiers = {index: header[index] for index in unnamed}
    elif not is_known and columns.text is not None:
        if columns.speaker is None and fold(header[best[0]]) == "name":
            columns.speaker = best[0]
    elif not is_known and columns.speaker is not None:
        columns.text = next((index for index in best if are_mostly_sentences(texts[index])), None)
    elif not is_known and len(best) > 1 and ranks[best[0]] == ranks[best[1]]:
        names = " or ".join(quoted(header[index]) for index in best[:2])
        raise AnnotationError(f"The labels could be under {names}. Name their column “label”.")
    else:
        columns.label = best[0]


def _rank(name: str, values: list[str]) -> tuple[int, int]:
    """Labels that we know come first, and remarks last."""
    words = words_of(name)
    by_name = next((rank for rank, word in enumerate(_VAGUE) if word in words), len(_VAGUE))
    known = sum(usual_meaning(value) is not None for value in values)
    return -known, by_name + bool(_REMARKS.intersection(words))
