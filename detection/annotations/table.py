"""Tables: Audacity labels, text between commas or other separators, and cells from elsewhere.

The first rows are a sample that settles what each column holds: by the header (`headers`) or, if
there is none, by the values (`headerless`). Every row is then read by those columns.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, pairwise

from detection.annotations import headerless, headers, vocabulary
from detection.annotations.headers import Columns, Line, cell_at, column, count_times, is_aside
from detection.annotations.rows import UNLABELLED, Collector, Row, lasting, lines_of, quoted
from detection.annotations.tiers import Tier
from detection.annotations.times import COUNTS, Unit, parse_time, unit_in
from detection.annotations.units import TableCollector
from detection.annotations.vocabulary import Meaning, as_speaker, fold, is_sentence, usual_meaning
from detection.core.errors import AnnotationError
from detection.core.events import SPEECH, Span

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SAMPLE_CHARACTERS = 50_000
# As people type a log: "0:00 - 1:30 music".
_RANGE = re.compile(r"^(\d[\d:.,]*+) *+(?:[-–—]|to) *+(\d[\d:.,]*+)(?= )(?: ++[-–—](?= ))?")
_NAME_SPACE = re.compile(
    r" (?=time\b|[(\[])|(?<=segment) |(?:(?<=ary)|(?<=event)) (?=label)", re.IGNORECASE
)
# Audacity quotes nothing, so a label may hold a stray quote that a CSV reader would trip on.
_AUDACITY_LINE = re.compile(r"(?:[\d.,]+\t[\d.,]+(?:\t[^\t\n]*)?|\\\t.*| *)\n?")
# A whole number is a label only beside times with Audacity's own six decimals.
_LABELLED = re.compile(
    r"^[\d.,]+\t[\d.,]+\t[^\n]*?[^\W\d]|^[\d.,]+\t\d+[.,]\d{6}\t\d+$", re.MULTILINE
)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_TOTALS = {"total", "totals", "sum", "grand total", "summe", "gesamt"}
_DEFUSED = ("'=", "'+", "'-", "'@")
_REAPER_MARKER = re.compile(r"M\d+")
_LIST = re.compile(r"""\[\s*(?:(["'])[^"']*\1,?\s*)*\]""")
_FRACTION = re.compile(r"-?\d*[.,:]\d[\d.,:]*")
_NO_PATHS = f"Names of files and views are no labels: such rows are read as “{UNLABELLED}”."


def read(text: str, collector: TableCollector) -> None:
    if _is_audacity(text):
        collector.format = "Audacity labels"
        sample = [cells for _, cells in islice(_audacity_lines(text), headers.SAMPLE_ROWS)]
        reader = RowReader(Columns(start=0, end=1, label=2), sample, collector, spaced=False)
        for number, cells in _audacity_lines(text):
            reader.read(number, cells)
    else:
        separator = _find_separator(text[:_SAMPLE_CHARACTERS])
        collector.format = f"Table with {_SEPARATORS[separator]}"
        read_table(_lines(text, separator), collector, spaced=separator == " ")


def _is_audacity(text: str) -> bool:
    """DCASE's three columns and pyAudioAnalysis's segments are the same format."""
    if not (all(map(_AUDACITY_LINE.fullmatch, lines_of(text))) and _LABELLED.search(text)):
        return False
    rows = [cells for _, cells in islice(_audacity_lines(text), headers.SAMPLE_ROWS)]
    names_files = all(vocabulary.is_path(cells[-1]) for cells in rows)
    return not names_files and headerless.starts_with_span([x for x in rows if count_times(x) > 1])


def _audacity_lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(lines_of(text), 1):
        # A backslash line gives the frequency range of the label above it.
        if line.strip() and not line.startswith("\\"):
            start, end, *written = line.strip().split("\t")
            label = "".join(written).strip()
            # Spreadsheets and R put quotes around labels when they save such a file.
            in_quotes = _QUOTED.fullmatch(label)
            yield number, [start, end, in_quotes[1].replace('""', '"') if in_quotes else label]


def _find_separator(sample: str) -> str:
    """The first that splits out a header, or else about as many rows with times as any other."""
    rows = {separator: _sample_rows(sample, separator) for separator in _SEPARATORS}
    for separator, sampled in rows.items():
        if any(map(headers.from_header, sampled[: headers.HEADER_ROWS])):
            return separator
    timed = {each: sum(count_times(row) > 1 for row in sampled) for each, sampled in rows.items()}
    return next(each for each, count in timed.items() if count * 2 >= max(timed.values()))


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    rows = []
    # A wrong separator, or the sample's cut, can leave a quote open.
    with suppress(AnnotationError):
        for _, cells in islice(_lines(sample, separator), 100):
            rows.append(cells)
    return rows


def _lines(text: str, separator: str) -> Iterator[Line]:
    source = map(_spaced, lines_of(text)) if separator == " " else lines_of(text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            if reader.line_num > number and _swallows_rows(row, separator):
                raise AnnotationError(f"Line {number}: a quotation mark is never closed.")
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise AnnotationError(f"Line {number}: this is not a table row ({error}).") from error


def _spaced(line: str) -> str:
    """Between spaces, the words of a column's name such as `Start time (ms)` stay together."""
    line = _RANGE.sub(r"\1 \2", line.replace("\t", " ").strip())
    return line if re.search(r"\d", line) else _NAME_SPACE.sub("_", line)


def _swallows_rows(row: list[str], separator: str) -> bool:
    inner_lines = (line for cell in row for line in cell.split("\n")[1:])
    return separator == " " or any(count_times(line.split(separator)) > 1 for line in inner_lines)


def read_table(lines: Iterator[Line], collector: TableCollector, *, spaced: bool = False) -> None:
    """In a `spaced` table, the words of a label in the last column arrive as separate cells."""
    if not (sample := list(islice(lines, headers.SAMPLE_ROWS))):
        return
    found = headers.find_header(sample)
    columns, first = found or headerless.find_columns(sample, collector, spaced)
    body = [x for x in sample[first:] if columns.count_times(x[1]) and not is_aside(x[1])]
    if columns.header:
        headers.place_other_columns(columns, body, collector.place)
    reader = RowReader(columns, [cells for _, cells in body], collector, spaced)
    for (number, cells), following in pairwise(chain(sample[first:], lines, [(0, [])])):
        if following[0] or fold(next(filter(None, cells))) not in _TOTALS:
            reader.read(number, cells)
        elif columns.count_times(cells) > 1:
            collector.warnings.append(f"{collector.place} {number} is a total, and is left out.")
    reader.add_tiers()


class RowReader:
    """Reads rows by their columns. The `sample` shows whether texts are labels or words."""

    def __init__(
        self, columns: Columns, sample: Sequence[list[str]], collector: TableCollector, spaced: bool
    ) -> None:
        self.columns, self.collector = columns, collector
        self.last = max(*columns.taken, len(columns.header) - 1)
        self.runs_on = spaced and self.last in (columns.label, columns.text)
        self.width = len(columns.header) or max([self.last, *columns.spare]) + 1
        self.on_tiers = Collector()
        self.views: dict[tuple[Span, str, str], str] = {}
        rows = list(map(self._joined, sample))
        if not columns.units and columns.unit is None:
            starts, others = (column(rows, index) for index in columns.timed[:2])
            collector.check_unit(starts, others, are_durations=columns.end is None)
        if _text_is_label(columns, rows):
            columns.label, columns.text = columns.text, None
        labels = column(rows, columns.label)
        self.has_labels = any(labels) or columns.text is not None
        self.has_words = vocabulary.are_sentences(labels) or vocabulary.are_single_words(labels)

    def read(self, number: int, cells: list[str]) -> None:
        columns, problem = self.columns, self.collector.problem
        # Nearly every row is plain, and the closer look is slow.
        is_plain = cell_at(cells, columns.start)[:1].isdigit() and cells[0][:1] not in ("#", "\\")
        if not is_plain and self._skips(cells):
            return
        cells = self._joined(cells)
        extra = cells[self.width :]
        if columns.header and any(extra):
            cause = "there are more cells than column names. Quote values that hold a separator"
            problem(number, cause)
        elif extra and count_times(extra):
            problem(number, "there are more numbers than in the other rows")
        elif columns.recording is not None and not cell_at(cells, columns.recording):
            problem(number, "the recording's name is missing")
        else:
            self._add(number, self._span(number, cells), cells)

    def add_tiers(self) -> None:
        """Rows on tiers wait until here, since only all its texts show what a tier holds."""
        texts = defaultdict(list)
        for *_, (text, participant, _, recording, name) in self.on_tiers.rows.plain():
            texts[name, participant, recording].append(text)
        tiers = {key: Tier(key[0], each, key[1]) for key, each in texts.items()}
        for row in self.on_tiers.rows:
            tier = tiers[row.tier, row.speaker, row.recording]
            if tier.is_transcript and not tier.names_sound and row.label:
                self._add_words(replace(row, speaker=tier.speaker, tier=tier.name))
            else:
                tier.add(self.collector, row)

    def _joined(self, cells: list[str]) -> list[str]:
        return [*cells[: self.last], " ".join(cells[self.last :])] if self.runs_on else cells

    def _skips(self, cells: list[str]) -> bool:
        columns = self.columns
        if is_aside(cells) or (cells == columns.header and not columns.count_times(cells)):
            return True
        # DCASE lists a recording in which nothing happens as a row without times or a label.
        recording = cell_at(cells, columns.recording)
        if recording and not any(cell_at(cells, i) for i in (*columns.timed, columns.label)):
            self.collector.name_recording(recording)
            return True
        return False

    def _span(self, number: int, cells: list[str]) -> Span:
        columns, collector = self.columns, self.collector
        start = self._time(number, "start", cells, columns.start)
        has_end = cell_at(cells, columns.end)
        if not (has_end or cell_at(cells, columns.duration)) and _REAPER_MARKER.fullmatch(cells[0]):
            span = collector.between(number, start, start)
        elif has_end or columns.duration is None:
            span = collector.between(number, start, self._time(number, "end", cells, columns.end))
        else:
            span = lasting(start, self._time(number, "duration", cells, columns.duration))
        if columns.start_in_file is None:
            return span
        start = collector.time(number, "offset", cell_at(cells, columns.start_in_file))
        return lasting(start, span.duration)

    def _time(self, number: int, role: str, cells: list[str], index: int | None) -> float:
        columns = self.columns
        unit = None if index is None else columns.units.get(index)
        if columns.unit is not None and not (unit and unit.is_known):
            written = cell_at(cells, columns.unit)
            unit = _unit_of_row(columns.header[columns.unit], written, unit is COUNTS) or unit
        return self.collector.time_in_unit(number, role, cell_at(cells, index), unit)

    def _add(self, number: int, span: Span, cells: list[str]) -> None:
        columns, collector = self.columns, self.collector
        label, speaker = _text(cells, columns.label), _text(cells, columns.speaker)
        gender, recording = _text(cells, columns.gender), _text(cells, columns.recording)
        # Raven lists a selection once for each view that shows it.
        if columns.view is not None and vocabulary.is_view(view := cell_at(cells, columns.view)):
            first_view = self.views.setdefault((span, label, recording), view)
            if view != first_view:
                return
        if columns.tier is not None or columns.tiers:
            texts = [(name, text) for i, name in columns.tiers.items() if (text := _text(cells, i))]
            for name, text in texts or [(_text(cells, columns.tier), label)]:
                self.on_tiers.add(number, span, text, 1.0, recording, speaker, tier=name)
            return
        score = 1.0 if columns.score is None else self._score(number, _text(cells, columns.score))
        if columns.primary is not None:
            # A speaker or a sound, and the sound behind it.
            collector.name_recording(recording)
            if _says_something(first := _text(cells, columns.primary)):
                collector.add(number, span, first, score, recording, as_speaker(first), gender)
            if _says_something(label):
                collector.add(number, span, label, score, recording)
            return
        if not (speaker or gender):
            label, speaker, gender = vocabulary.split_voice(label)
        words = "" if label else _text(cells, columns.text)
        if label and (is_sentence(label) or (self.has_words and not usual_meaning(label))):
            words = label
        if words:
            return self._add_words(Row(span, words, speaker, gender, recording, score, line=number))
        label = label and self._checked(number, label)
        if not label and speaker:
            # Only a table of speakers gives each a row of the preview, under their name.
            is_named = columns.label is None and columns.text is None and not speaker.isdigit()
            label = speaker if is_named or not as_speaker(speaker) else SPEECH
            speaker = as_speaker(speaker)
        elif not label and not self.has_labels:
            label = UNLABELLED
        collector.add(number, span, label, score, recording, speaker, gender)

    def _add_words(self, row: Row) -> None:
        """Words are speech, and each sound that they name in brackets is a row too."""
        for label in vocabulary.heard_in(row.label) or [SPEECH if row.speaker else ""]:
            voice = (row.speaker, row.gender, row.tier) if label == SPEECH else ()
            self.collector.add(row.line, row.span, label, row.score, row.recording, *voice)
            if label == SPEECH:
                self.collector.note_words(row.span.duration, row.label)

    def _checked(self, number: int, label: str) -> str:
        checked, fault = _as_label(label)
        if fault:
            self.collector.problem(number, f"the label {quoted(label)} is {fault}")
        elif checked == UNLABELLED != label and _NO_PATHS not in self.collector.warnings:
            self.collector.warnings.append(_NO_PATHS)
        return checked

    def _score(self, number: int, text: str) -> float:
        score = parse_time(text.rstrip("% "), 0.01 if text.endswith("%") else 1.0)
        if score is None and text[:1].isdigit():
            self.collector.problem(number, f"the score {quoted(text)} is not a number")
        return 1.0 if score is None else score


def _text_is_label(columns: Columns, rows: Sequence[list[str]]) -> bool:
    """Praat calls a column of labels `text`, as transcripts call their words."""
    if columns.label is not None or columns.text is None:
        return False
    texts = column(rows, columns.text)
    name = columns.header[columns.text]
    is_vague = headers.words_of(name) == ["text"] and columns.speaker is None
    are_phrases = sum(map(vocabulary.is_phrase, texts)) * 2 > len(texts)
    are_words = are_phrases or vocabulary.read_as_words(texts)
    return columns.tier is not None or (is_vague and not are_words)


@lru_cache(maxsize=4096)
def _as_label(text: str) -> tuple[str, str]:
    """The label in a cell, and what the cell holds instead if it has none."""
    if _LIST.fullmatch(text):
        return "+".join(re.findall(r"""["']([^"']*)["'],?""", text)), ""
    if vocabulary.is_data(text):
        return text, "JSON, which is read only from Label Studio's exports"
    if _FRACTION.fullmatch(text):
        return text, "a number, so a cell seems to be missing or added"
    return UNLABELLED if vocabulary.is_path(text) or vocabulary.is_view(text) else text, ""


@lru_cache(maxsize=64)
def _unit_of_row(name: str, written: str, times_are_counts: bool) -> Unit | None:
    """Audition's `48000 Hz`, or a plain rate, which matters only to times that are counts."""
    if parse_time(written) is None:
        return unit_in(written)
    is_frame = bool({"fps", "frame"}.intersection(headers.words_of(name)))
    return unit_in(f"{written} {'fps' if is_frame else 'Hz'}") if times_are_counts else None


def _says_something(label: str) -> bool:
    return bool(label.strip("-–")) and usual_meaning(label) != Meaning()


def _text(cells: list[str], index: int | None) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it, or R's word for empty."""
    if index is None or index >= len(cells) or (text := cells[index]) in ("", "NA", "<NA>"):
        return ""
    return text[1:] if text.startswith(_DEFUSED) else text
