"""Which column of a table holds what, where no header says so.

Columns in which most cells are numbers give the times. Columns of text get their roles from where
they stand beside the times, and from what they hold. Any number left over refuses the table.
"""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

from detection.annotations import headers, vocabulary
from detection.annotations.headers import Columns, Line, cell_at, column, count_times, is_aside
from detection.annotations.recordings import is_file_name
from detection.annotations.rows import Collector, UnknownFormat, quoted
from detection.annotations.times import is_timecode, rough_time
from detection.annotations.vocabulary import are_sentences, is_path, names_sound, usual_meaning
from detection.core.errors import AnnotationError

# The cells of columns, by index.
Times = dict[int, list[float | None]]
Texts = dict[int, list[str]]
# Even a mistyped one, but not a date.
_LIKE_A_TIME = re.compile(r"(?!\d\d?\.\d\d?\.\d{4})-?\d+[:;.,]+\d[\d:;.,]*\D{0,3}$")


def find_columns(sample: Sequence[Line], collector: Collector, spaced: bool) -> tuple[Columns, int]:
    """The columns, and where in the sample the data start."""
    rows = [cells for _, cells in sample if count_times(cells) > 1 and not is_aside(cells)]
    # DCASE lists a recording in which nothing happens by its name alone.
    filled = sum(not is_file_name(cells[0]) or any(cells[1:]) for _, cells in sample)
    if not filled:
        return Columns(start=1, end=2, label=3, recording=0), 0
    values, times = _by_column(rows)
    if len(times) < 2 or len(rows) * 10 < filled:
        raise UnknownFormat(
            f"{collector.place} {sample[0][0]}: no format is recognised, and no table of times"
            " follows. A table needs a start and an end (or a duration) in each row."
        )
    # As in "0,5,2,25,music".
    if all(len(cells) > 4 and all(map(str.isdigit, cells[:4])) for cells in rows):
        raise AnnotationError(
            "Commas seem to separate both the columns and the decimals. Use semicolons or tabs"
            " between columns, or add a header."
        )
    columns = _place_times(values, times)
    _place_texts(columns, {i: [*filter(None, x)] for i, x in values.items() if i not in times})
    for index in sorted(times.keys() - {*columns.taken, *columns.spare}):
        _place_numbers(columns, index, [x for x in times[index] if x is not None], spaced)
    if columns.end is None:
        collector.warnings.append("No header: the second time is read as a duration.")
    width = min(map(len, rows))
    first = next((i for i, (_, x) in enumerate(sample) if _starts_data(columns, x, width)), 0)
    # A header whose names we don't know can still say what the numbers count.
    if first:
        columns.take_units(sample[first - 1][1])
        _check_unknown_header(columns, sample[first - 1], rows, collector.place)
    return columns, first


def starts_with_span(rows: Sequence[list[str]]) -> bool:
    """Unless the values speak against it, the first two columns are a start and an end."""
    values, times = _by_column(rows)
    return len(times) < 2 or ((columns := _place_times(values, times)).start, columns.end) == (0, 1)


def _by_column(rows: Sequence[list[str]]) -> tuple[Texts, Times]:
    """Every column as written, and those that are mostly times as seconds."""
    width = min(headers.MAX_COLUMNS, max(map(len, rows), default=0))
    values = {index: column(rows, index) for index in range(width)}
    parsed = {index: list(map(rough_time, cells)) for index, cells in values.items()}
    return values, {i: each for i, each in parsed.items() if each.count(None) * 2 < len(rows)}


def _place_times(values: Texts, times: Times) -> Columns:
    texts_lead = any(any(values[index]) for index in range(min(times)))
    spare = _channel(times) or _repeats(values, times)
    times = {index: each for index, each in times.items() if index not in spare}
    columns = _with_duration(times) or _after_numbers(times) or _first_pair(times, texts_lead)
    columns.spare = spare
    return columns


def _channel(times: Times) -> list[int]:
    """One whole number in every row, before two more columns of numbers, is no start."""
    first, *others = times
    numbers = times[first]
    is_constant = len(numbers) > 1 and set(numbers) in ({1.0}, {2.0})
    return [first] if is_constant and len(others) > 1 and not _with_duration(times) else []


def _repeats(values: Texts, times: Times) -> list[int]:
    """ELAN can write each time as a clock, in seconds, in milliseconds and in frames."""
    repeats, kept = [], min(times)
    for index in list(times)[1:]:
        agree = _same_second if any(map(is_timecode, values[index])) else _same_time
        if values[index] != values[kept] and _mostly(agree, times[kept], times[index]):
            repeats.append(index)
        else:
            kept = index
    return repeats if len(times) - len(repeats) > 1 and len(times) > 3 else []


def _same_time(seconds: float, other: float) -> bool:
    return min(abs(seconds - other), abs(seconds - other / 1000)) < 0.0011


def _same_second(seconds: float, other: float) -> bool:
    return abs(seconds - other) < 1


def _mostly(test: Callable[..., bool], *columns: list[float | None]) -> bool:
    results = [test(*row) for row in zip(*columns, strict=True) if None not in row]
    return sum(results) * 2 > len(results)


def _with_duration(times: Times) -> Columns | None:
    """Three columns of which two add up to the third."""
    for a, b, c in combinations(list(times)[:6], 3):
        for start, duration, end in ((a, c, b), (a, b, c)):
            if _mostly(_add_up, times[start], times[duration], times[end]):
                return Columns(start, end, duration)
    return None


def _after_numbers(times: Times) -> Columns | None:
    """A start and an end that follow row numbers, or recordings that are named by number."""
    if len(times) < 3:
        return None
    first, start, end = list(times)[:3]
    numbers, starts = ([value for value in times[i] if value is not None] for i in (first, start))
    is_pair = end == start + 1 and _mostly(operator.le, times[start], times[end])
    if not is_pair or not all(map(float.is_integer, numbers)):
        return None
    if {later - earlier for earlier, later in pairwise(numbers)} == {1.0}:
        return Columns(start, end)
    if all(map(float.is_integer, starts)):
        return None
    return Columns(start, end, recording=first if len(set(numbers)) < len(numbers) else None)


def _first_pair(times: Times, texts_lead: bool) -> Columns:
    """The second time is a duration if it is mostly far below the first."""
    first, second = list(times)[:2]
    starts, others = times[first], times[second]
    if len(starts) > 2 and _mostly(operator.gt, starts, others):
        if _mostly(lambda start, other: other < start - other, starts, others):
            return Columns(first, duration=second)
        if texts_lead:
            return Columns(second, first)  # The whole row runs backwards.
    return Columns(first, second)


def _add_up(start: float, duration: float, end: float) -> bool:
    return start > 0 and duration > 0 and abs(start + duration - end) < 0.0021


def _place_numbers(columns: Columns, index: int, numbers: list[float], spaced: bool) -> None:
    """Scores, row numbers, channels, and the number in a label such as `speaker 2`."""
    are_whole = all(map(float.is_integer, numbers))
    is_constant = len(set(numbers)) == 1 and (len(numbers) > 1 or numbers[0] in (0, 1))
    is_in_label = spaced and columns.label is not None and index > columns.label
    if index > columns.start and not are_whole and all(0 <= x <= 1 for x in numbers):
        columns.score = columns.score or index
    elif not (are_whole and (is_constant or index < columns.start or is_in_label)):
        raise AnnotationError(
            f"Column {index + 1} holds numbers too, and no header says what they are."
            " Add a first row that names the columns, such as start, end, label."
        )
    columns.spare.append(index)


def _place_texts(columns: Columns, texts: Texts) -> None:
    """Read outwards from the times, as DCASE does: recording, scene, times, label, speaker."""
    backwards = columns.end is not None and columns.end < columns.start
    order = sorted((index for index in texts if texts[index]), reverse=backwards)
    named = [index for index in order if all(map(is_path, texts[index]))]
    columns.view = next((i for i in order if all(map(vocabulary.is_view, texts[i]))), None)
    rest = [index for index in order if index not in (*named, columns.view)]
    after = [index for index in rest if (index > columns.start) != backwards]
    before = [index for index in rest if index not in after]
    columns.recording = next(iter(named), columns.recording)
    if _leads_with_tier(columns, texts, before):
        columns.tier, columns.label = 0, next(iter(after), max(columns.timed) + 1)
        columns.speaker = 1 if 1 in before else None
        return
    described = after or before[-1:]
    leading = [index for index in before if index not in described]
    if leading and not after and _are_utterance_ids(texts[leading[0]], texts[described[0]]):
        columns.recording = described[0]
        return
    if leading and after and are_sentences(texts[after[-1]]):
        columns.speaker = leading[-1]
    elif leading and not named:
        columns.recording = leading[0]
    if described:
        _place_descriptions(columns, {index: texts[index] for index in described})
        # Our own columns, with speakers beside an empty label.
        empty = max(columns.timed) + 1
        if columns.label == empty + 1 and texts.get(empty) == []:
            names = texts[empty + 1]
            if not any(map(names_sound, names)) and not are_sentences(names):
                columns.label, columns.speaker = empty, empty + 1


def _are_utterance_ids(ids: list[str], recordings: list[str]) -> bool:
    """Kaldi's segments: an utterance's id, made from the name of the recording that follows it."""
    is_unique = len(set(ids)) == len(ids) == len(recordings)
    is_derived = is_unique and all(map(operator.contains, ids, recordings))
    return is_derived and not any(map(names_sound, recordings)) and not any(map(is_path, ids))


def _leads_with_tier(columns: Columns, texts: Texts, before: list[int]) -> bool:
    """ELAN's export starts with the tier and its participant, who is often left empty."""
    if 0 not in before:
        return False
    has_more = any(cells for index, cells in texts.items() if index > columns.start)
    names_sounds = any(map(usual_meaning, texts[0]))
    if columns.start == 2:
        lacks_someone = len(texts.get(1, ())) < len(texts[0])
        return lacks_someone or names_sounds or len(columns.timed) == 3 or texts[0] == texts[1]
    return has_more and (len(columns.timed) == 3 or names_sounds)


def _place_descriptions(columns: Columns, texts: Texts) -> None:
    """A label comes first, unless it is a speaker before words or before a second label."""
    first, *others = texts
    genders = [index for index in others if all(map(vocabulary.gender_of, texts[index]))]
    columns.label, columns.gender = first, next(iter(genders), None)
    others = [index for index in others if index not in genders]
    if not others:
        return
    if are_sentences(texts[others[0]]) and not any(map(names_sound, texts[first])):
        columns.speaker, columns.label = first, others[0]
    elif _are_speakers(texts[first]) or (
        "none" in texts[first] and any(map(usual_meaning, texts[others[0]]))
    ):
        columns.primary, columns.label = first, others[0]
    elif genders or _are_speakers(texts[others[0]]):
        columns.speaker = others[0]


def _are_speakers(names: list[str]) -> bool:
    meanings = [usual_meaning(name) for name in names]
    return all(each and (each.names_speaker or each == vocabulary.Meaning()) for each in meanings)


def _starts_data(columns: Columns, cells: list[str], width: int) -> bool:
    """One time in its place is enough, so that a bad first row is not taken for a title."""
    names_file = is_file_name(cell_at(cells, columns.recording)) and sum(map(bool, cells)) == 1
    if is_aside(cells) or cells[0].endswith(":"):
        return False
    has_digits = any(cell_at(cells, index)[:1].isdigit() for index in columns.timed)
    is_full = sum(map(bool, cells)) >= max(width, 3)
    is_timed = _LIKE_A_TIME.match(cell_at(cells, columns.start))
    is_event = columns.count_times(cells) and (len(cells) >= width or any(map(names_sound, cells)))
    return bool(names_file or is_timed or is_event or (has_digits and is_full))


def _check_unknown_header(columns: Columns, line: Line, rows: list[list[str]], place: str) -> None:
    """Any list can hold two numbers. They are times only if names or values speak for it."""
    number, header = line
    names = [cell_at(header, index) for index in columns.timed]
    if not all(names) or count_times(header) or columns.units or len(header) < min(map(len, rows)):
        return
    are_whole = all(cell_at(cells, index).isdigit() for cells in rows for index in columns.timed)
    has_sounds = any(map(usual_meaning, column(rows, columns.label)))
    if any(map(headers.names_other_thing, names)) or (are_whole and not has_sounds):
        raise AnnotationError(
            f"{place} {number}: {quoted(names[0])} and {quoted(names[1])} do not name a"
            " start and an end. If they are, call them start and end."
        )
