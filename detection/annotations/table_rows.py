"""Reading a table's rows, once its columns are known."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial

from detection.annotations.clock import Clock
from detection.annotations.columns import Columns, cell_at, count_times, words_of
from detection.annotations.rows import UNLABELLED, Collector, quoted, split_voice
from detection.annotations.tiers import Interval, Tier
from detection.annotations.times import COUNTS, Unit, parse_time, rough_time, unit_in
from detection.annotations.vocabulary import (
    Meaning,
    are_mostly_sentences,
    are_single_words,
    as_speaker,
    heard_in,
    is_data,
    is_path,
    is_phrase,
    is_sentence,
    is_view,
    read_as_words,
    usual_meaning,
)
from detection.core.events import SPEECH, Span

_DECORATION = re.compile(r"[-=:.…\s]*|```\w*")
# Not a spreadsheet's "#N/A", "#VALUE!" or "####", which are bad times.
_COMMENT = re.compile(r"#(?!N/A$|NV$|[A-Z/0]+[!?]$|#{3,}$)")
_DEFUSED = ("'=", "'+", "'-", "'@")
_REAPER_MARKER = re.compile(r"M\d+")
_LIST = re.compile(r"""\[\s*(?:(["'])[^"']*\1,?\s*)*\]""")
_FRACTION = re.compile(r"-?\d*[.,:]\d[\d.,:]*")
_NO_PATHS = f"Names of files and views are no labels: such rows are read as “{UNLABELLED}”."


def is_aside(cells: list[str]) -> bool:
    """Comments, rules, and the frequency line under an Audacity label."""
    is_comment = bool(_COMMENT.match(cells[0])) and (count_times(cells[1:]) < 2 or cells[0] == "#")
    return is_comment or cells[0] == "\\" or all(map(_DECORATION.fullmatch, cells))


class RowReader:
    """`prepare` with the first rows, `read` every row, and `finish`."""

    def __init__(
        self,
        columns: Columns,
        header: list[str],
        collector: Collector,
        clock: Clock,
        *,
        label_runs_on: bool = False,
    ) -> None:
        self.columns, self.header, self.collector, self.clock = columns, header, collector, clock
        self.timed = columns.timed
        self.last = max(*columns.taken, len(header) - 1)
        self.runs_on = label_runs_on and self.last in (columns.label, columns.text)
        self.width = len(header) or max([self.last, *columns.spare]) + 1
        self.labels_are_words = self.has_labels = False
        self.tiers: dict[tuple[str, str, str], list[Interval]] = defaultdict(list)
        self.views: dict[tuple[Span | None, str, str], str] = {}

    def prepare(self, sample: Sequence[list[str]]) -> None:
        """Decides what the times count, and whether a column that can hold labels holds words."""
        columns, rows = self.columns, [self._joined(cells) for cells in sample]
        if not columns.units and columns.unit is None:
            times = [(cell_at(x, columns.start), cell_at(x, self.timed[1])) for x in rows]
            self.clock.look_at(times, are_durations=columns.end is None)
        if columns.label is None and columns.text is not None:
            texts = [cell_at(cells, columns.text) for cells in rows]
            is_vague = words_of(self.header[columns.text]) == ["text"] and columns.speaker is None
            are_words = read_as_words(texts) or sum(map(is_phrase, texts)) * 2 > len(texts)
            if columns.tier is not None or (is_vague and not are_words):
                columns.label, columns.text = columns.text, None
        labels = [cell_at(cells, columns.label) for cells in rows]
        self.labels_are_words = are_mostly_sentences(labels) or are_single_words(labels)
        self.has_labels = any(labels) or columns.text is not None

    def read(self, number: int, cells: list[str]) -> None:
        # Nearly every row is plain, and the closer look is slow.
        is_plain = cell_at(cells, self.columns.start)[:1].isdigit() and cells[0][:1] not in (
            "#",
            "\\",
        )
        if not is_plain and self._skips(cells):
            return
        cells = self._joined(cells)
        if len(cells) > self.width and self.header and any(cells[self.width :]):
            cause = "there are more cells than column names. Quote values that hold a separator"
            self.collector.problem(number, cause)
        elif len(cells) > self.width and count_times(cells[self.width :]):
            self.collector.problem(number, "there are more numbers than in the other rows")
        elif self.columns.recording is not None and not cell_at(cells, self.columns.recording):
            self.collector.problem(number, "the recording's name is missing")
        else:
            self._add(number, self._in_file(number, self._span(number, cells), cells), cells)

    def finish(self) -> None:
        """What a tier's texts are shows only in all of them."""
        placed = []
        for (name, participant, recording), entries in self.tiers.items():
            tier = Tier(name, [entry.text for entry in entries], participant)
            placed += [(entry, tier, recording) for entry in entries]
        for entry, tier, recording in sorted(placed, key=lambda each: each[0].position):
            if tier.is_transcript and not tier.names_sound and entry.text:
                self._add_words(*entry, speaker=tier.speaker, recording=recording, tier=tier.name)
            else:
                tier.add(self.collector, entry, recording=recording)

    def _joined(self, cells: list[str]) -> list[str]:
        return [*cells[: self.last], " ".join(cells[self.last :])] if self.runs_on else cells

    def _skips(self, cells: list[str]) -> bool:
        if any(rough_time(cell_at(cells, index)) is not None for index in self.timed):
            return is_aside(cells)
        if cells == self.header or is_aside(cells):
            return True
        # DCASE lists a recording in which nothing happens as a row without times or a label.
        recording = cell_at(cells, self.columns.recording)
        if recording and not any(cell_at(cells, i) for i in (*self.timed, self.columns.label)):
            self.collector.name_recording(recording)
            return True
        return False

    def _span(self, number: int, cells: list[str]) -> Span | None:
        columns = self.columns
        start = self._time(number, "start", cells, columns.start)
        if not cell_at(cells, columns.end):
            if not cell_at(cells, columns.duration) and _REAPER_MARKER.fullmatch(cells[0]):
                return self.collector.between(number, start, start)
            if columns.duration is not None:
                length = self._time(number, "duration", cells, columns.duration)
                if start is None or length is None:
                    return None
                return Span(start, round(start + length, 9))
        return self.collector.between(number, start, self._time(number, "end", cells, columns.end))

    def _in_file(self, number: int, span: Span | None, cells: list[str]) -> Span | None:
        if span is None or self.columns.start_in_file is None:
            return span
        start = self.collector.time(number, "offset", cell_at(cells, self.columns.start_in_file))
        return None if start is None else Span(start, round(start + span.duration, 9))

    def _time(self, number: int, role: str, cells: list[str], index: int | None) -> float | None:
        unit = None if index is None else self.columns.units.get(index)
        if self.columns.unit is not None and not (unit and unit.is_known):
            written = cell_at(cells, self.columns.unit)
            unit = _unit_of_row(self.header[self.columns.unit], written, unit is COUNTS) or unit
        return self.clock.time(self.collector, number, role, cell_at(cells, index), unit)

    def _add(self, number: int, span: Span | None, cells: list[str]) -> None:
        columns = self.columns
        label, speaker = _text(cells, columns.label), _text(cells, columns.speaker)
        gender, recording = _text(cells, columns.gender), _text(cells, columns.recording)
        if columns.view is not None and self._is_seen((span, label, recording), cells):
            return
        if columns.tier is not None or columns.tiers:
            return self._keep_for_tiers(number, span, cells)
        score = 1.0 if columns.score is None else self._score(number, cells)
        if columns.primary is not None:
            return self._add_two_labels(number, span, cells, score)
        if not (speaker or gender):
            label, speaker, gender = split_voice(label)
        words = "" if label else _text(cells, columns.text)
        if label and (is_sentence(label) or (self.labels_are_words and not usual_meaning(label))):
            words = label
        if words:
            return self._add_words(number, span, words, speaker, gender, recording, score)
        label = label and self._checked(number, label)
        if not label and speaker:
            # Only a table of speakers gives each a row of the preview, under their name.
            is_named = columns.label is None and columns.text is None and not speaker.isdigit()
            label = speaker if is_named or not as_speaker(speaker) else SPEECH
            speaker = as_speaker(speaker)
        elif not label and not self.has_labels:
            label = UNLABELLED
        self.collector.add(
            number, span, label, speaker=speaker, gender=gender, recording=recording, score=score
        )

    def _is_seen(self, selection: tuple[Span | None, str, str], cells: list[str]) -> bool:
        """Raven lists a selection once for each view that shows it."""
        view = cell_at(cells, self.columns.view)
        return is_view(view) and self.views.setdefault(selection, view) != view

    def _keep_for_tiers(self, number: int, span: Span | None, cells: list[str]) -> None:
        columns = self.columns
        texts = [(name, _text(cells, i)) for i, name in columns.tiers.items() if _text(cells, i)]
        owners = _text(cells, columns.speaker), _text(cells, columns.recording)
        for name, text in texts or [(_text(cells, columns.tier), _text(cells, columns.label))]:
            self.tiers[name, *owners].append(Interval(number, span, text))

    def _checked(self, number: int, label: str) -> str:
        checked, fault = _as_label(label)
        if fault:
            self.collector.problem(number, f"the label {quoted(label)} is {fault}")
        elif checked == UNLABELLED != label and _NO_PATHS not in self.collector.warnings:
            self.collector.warnings.append(_NO_PATHS)
        return checked

    def _score(self, number: int, cells: list[str]) -> float:
        text = _text(cells, self.columns.score)
        score = parse_time(text.rstrip("% "), 0.01 if text.endswith("%") else 1.0)
        if score is None and text[:1].isdigit():
            self.collector.problem(number, f"the score {quoted(text)} is not a number")
        return 1.0 if score is None else score

    def _add_words(
        self,
        number: int,
        span: Span | None,
        words: str,
        speaker: str = "",
        gender: str = "",
        recording: str = "",
        score: float = 1.0,
        tier: str = "",
    ) -> None:
        add = partial(self.collector.add, number, span, recording=recording, score=score)
        for label in heard_in(words) or [SPEECH if speaker else ""]:
            if label == SPEECH:
                add(label, speaker=speaker, gender=gender, tier=tier)
                self.clock.note_words(span.duration if span else 0.0, words)
            else:
                add(label)

    def _add_two_labels(
        self, number: int, span: Span | None, cells: list[str], score: float
    ) -> None:
        columns = self.columns
        primary, secondary = _text(cells, columns.primary), _text(cells, columns.label)
        recording, gender = _text(cells, columns.recording), _text(cells, columns.gender)
        self.collector.name_recording(recording)
        add = partial(self.collector.add, number, span, recording=recording, score=score)
        if _says_something(primary):
            add(primary, speaker=as_speaker(primary), gender=gender)
        if _says_something(secondary):
            add(secondary)


@lru_cache(maxsize=4096)
def _as_label(text: str) -> tuple[str, str]:
    """The label in a cell, and what the cell holds instead if it has none."""
    if _LIST.fullmatch(text):
        return "+".join(re.findall(r"""["']([^"']*)["'],?""", text)), ""
    if is_data(text):
        return text, "JSON, which is read only from Label Studio's exports"
    if _FRACTION.fullmatch(text):
        return text, "a number, so a cell seems to be missing or added"
    return UNLABELLED if is_path(text) or is_view(text) else text, ""


@lru_cache(maxsize=64)
def _unit_of_row(name: str, written: str, times_are_counts: bool) -> Unit | None:
    """Audition's `48000 Hz`, or a plain rate, which matters only to times that are counts."""
    if parse_time(written) is None:
        return unit_in(written)
    is_frame = bool({"fps", "frame"}.intersection(words_of(name)))
    return unit_in(f"{written} {'fps' if is_frame else 'Hz'}") if times_are_counts else None


def _says_something(label: str) -> bool:
    return bool(label.strip("-–")) and usual_meaning(label) != Meaning()


def _text(cells: list[str], index: int | None) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it, or R's word for empty."""
    if index is None or index >= len(cells) or (text := cells[index]) in ("", "NA", "<NA>"):
        return ""
    return text[1:] if text.startswith(_DEFUSED) else text
