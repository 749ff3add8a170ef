"""Which column of a table holds what, where no header says so."""

import operator
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

from detection.annotations.columns import MAX_COLUMNS, Columns, cell_at
from detection.annotations.recordings import is_file_name
from detection.annotations.spellings import Meaning, gender_of, usual_meaning
from detection.annotations.times import parse_time

SAMPLE_ROWS = 200
Times = dict[int, list[float | None]]


def from_content(rows: Sequence[list[str]]) -> Columns | None:
    """`rows` are those that hold two times or more. `None` if no two columns are times."""
    width = min(MAX_COLUMNS, max(map(len, rows), default=0))
    values = [[cell_at(row, index) for row in rows] for index in range(width)]
    parsed = {index: [parse_time(cell) for cell in cells] for index, cells in enumerate(values)}
    times = {index: each for index, each in parsed.items() if each.count(None) * 2 < len(rows)}
    if len(times) < 2:
        return None
    texts = {i: [c for c in each if c] for i, each in enumerate(values) if i not in times}
    texts = {index: cells for index, cells in texts.items() if cells}
    texts_lead = min(texts, default=width) < min(times)
    columns = (
        _with_duration(times) or _after_numbers(times) or _first_pair(times, texts_lead=texts_lead)
    )
    _text_columns(columns, texts)
    if columns.label is None:
        # Classes can be numbers.
        columns.label = next((index for index in times if index > max(columns.timed)), None)
    return columns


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


def _first_pair(times: Times, *, texts_lead: bool) -> Columns:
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


def _text_columns(columns: Columns, texts: dict[int, list[str]]) -> None:
    """Read outwards from the times, as DCASE does: recording, scene, times, label, speaker."""
    backwards = columns.end is not None and columns.end < columns.start
    order = sorted(texts, reverse=backwards)
    named = [index for index in order if all(map(is_file_name, texts[index]))]
    rest = [index for index in order if index not in named]
    after = [index for index in rest if (index > columns.start) != backwards]
    before = [index for index in rest if index not in after]
    described = after or before[-1:]
    leading = [index for index in before if index not in described]
    # ELAN's export, which has both an end and a duration, leads with the tier instead.
    has_both = columns.end is not None and columns.duration is not None
    columns.recording = next(iter(named or ([] if has_both else leading)), columns.recording)
    if described:
        _describing_columns(columns, {index: texts[index] for index in described})


def _describing_columns(columns: Columns, texts: dict[int, list[str]]) -> None:
    first, *others = texts
    genders = [index for index in others if all(map(gender_of, texts[index]))]
    columns.label, columns.gender = first, next(iter(genders), None)
    others = [index for index in others if index not in genders]
    if not others:
        return
    if _are_speakers(texts[first]) or (
        "none" in texts[first] and any(map(usual_meaning, texts[others[0]]))
    ):
        columns.primary, columns.label = first, others[0]
    elif genders or _are_speakers(texts[others[0]]):
        columns.speaker = others[0]


def _are_speakers(names: list[str]) -> bool:
    meanings = [usual_meaning(name) for name in names]
    return all(each and (each.names_speaker or each == Meaning()) for each in meanings)
