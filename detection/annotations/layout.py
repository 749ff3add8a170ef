"""Which column of a table holds what, where no header says so."""

import operator
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

from detection.annotations.columns import MAX_COLUMNS, Columns, cell_at
from detection.annotations.times import is_timecode, rough_time
from detection.annotations.vocabulary import (
    Meaning,
    are_mostly_sentences,
    gender_of,
    is_path,
    is_view,
    names_sound,
    usual_meaning,
)

SAMPLE_ROWS = 200
Times = dict[int, list[float | None]]


def from_content(rows: Sequence[list[str]], *, label_runs_on: bool = False) -> Columns | None:
    """`rows` are those that hold two times or more. `None` if no two columns are times."""
    values, times = _values(rows)
    if len(times) < 2:
        return None
    texts = {i: [c for c in each if c] for i, each in enumerate(values) if i not in times}
    texts = {index: cells for index, cells in texts.items() if cells}
    texts_lead = min(texts, default=len(values)) < min(times)
    repeats = _channel(times) or _repeats(values, times)
    times = {index: each for index, each in times.items() if index not in repeats}
    columns = (
        _with_duration(times) or _after_numbers(times) or _first_pair(times, texts_lead=texts_lead)
    )
    _text_columns(columns, texts, [index for index, each in enumerate(values) if not any(each)])
    columns.spare = repeats
    for index, numbers in times.items():
        if index not in columns.taken:
            _place_numbers(columns, index, [x for x in numbers if x is not None], label_runs_on)
    return columns


def unexplained(columns: Columns, rows: Sequence[list[str]]) -> list[int]:
    """Columns of numbers without a role, any of which might be the real start or end."""
    return [index for index in _values(rows)[1] if index not in (*columns.taken, *columns.spare)]


def _values(rows: Sequence[list[str]]) -> tuple[list[list[str]], Times]:
    width = min(MAX_COLUMNS, max(map(len, rows), default=0))
    values = [[cell_at(row, index) for row in rows] for index in range(width)]
    parsed = {index: [rough_time(cell) for cell in cells] for index, cells in enumerate(values)}
    return values, {i: each for i, each in parsed.items() if each.count(None) * 2 < len(rows)}


def _channel(times: Times) -> list[int]:
    """One whole number in every row, before two more columns of numbers, is no start."""
    first, *others = times
    numbers = times[first]
    is_constant = len(numbers) > 1 and set(numbers) in ({1.0}, {2.0})
    return [first] if is_constant and len(others) > 1 and not _with_duration(times) else []


def _repeats(values: list[list[str]], times: Times) -> list[int]:
    """ELAN can write each time as a clock, in seconds, in milliseconds and in frames."""
    repeats, kept = [], min(times)
    for index in list(times)[1:]:
        agree = _near if any(map(is_timecode, values[index])) else _same_time
        if values[index] != values[kept] and _mostly(agree, times[kept], times[index]):
            repeats.append(index)
        else:
            kept = index
    return repeats if len(times) - len(repeats) > 1 and len(times) > 3 else []


def _same_time(seconds: float, other: float) -> bool:
    return min(abs(seconds - other), abs(seconds - other / 1000)) < 0.0011


def _near(seconds: float, other: float) -> bool:
    return abs(seconds - other) < 1


def _place_numbers(columns: Columns, index: int, numbers: list[float], label_runs_on: bool) -> None:
    """Scores, row numbers, channels, and the number in a label such as `speaker 2`."""
    are_whole = all(map(float.is_integer, numbers))
    is_constant = len(set(numbers)) == 1 and (len(numbers) > 1 or numbers[0] in (0, 1))
    is_in_label = label_runs_on and columns.label is not None and index > columns.label
    if index > columns.start and not are_whole and all(0 <= x <= 1 for x in numbers):
        columns.score = index if columns.score is None else columns.score
        columns.spare.append(index)
    elif are_whole and (is_constant or index < columns.start or is_in_label):
        columns.spare.append(index)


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


def _text_columns(columns: Columns, texts: dict[int, list[str]], blank: list[int]) -> None:
    """Read outwards from the times, as DCASE does: recording, scene, times, label, speaker."""
    backwards = columns.end is not None and columns.end < columns.start
    order = sorted(texts, reverse=backwards)
    named = [index for index in order if all(map(is_path, texts[index]))]
    columns.view = next((index for index in order if all(map(is_view, texts[index]))), None)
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
    if leading and after and are_mostly_sentences(texts[after[-1]]):
        columns.speaker = leading[-1]
    elif leading and not named:
        columns.recording = leading[0]
    if described:
        _describing_columns(columns, {index: texts[index] for index in described})
        empty = max(columns.timed) + 1
        if columns.label == empty + 1 and empty in blank and _could_be_names(texts[empty + 1]):
            columns.label, columns.speaker = empty, empty + 1


def _are_utterance_ids(ids: list[str], recordings: list[str]) -> bool:
    """Kaldi's segments: an utterance's id, made from the name of the recording that follows it."""
    is_unique = len(set(ids)) == len(ids) == len(recordings)
    is_derived = is_unique and all(map(operator.contains, ids, recordings))
    return is_derived and not any(map(names_sound, recordings)) and not any(map(is_path, ids))


def _could_be_names(texts: list[str]) -> bool:
    return not any(map(names_sound, texts)) and not are_mostly_sentences(texts)


def _leads_with_tier(columns: Columns, texts: dict[int, list[str]], before: list[int]) -> bool:
    """ELAN's export starts with the tier and its participant, who is often left empty."""
    if 0 not in before:
        return False
    has_more = any(index > columns.start for index in texts)
    names_sounds = any(map(usual_meaning, texts[0]))
    if columns.start == 2:
        lacks_someone = len(texts.get(1, ())) < len(texts[0])
        return lacks_someone or names_sounds or len(columns.timed) == 3 or texts[0] == texts[1]
    return has_more and (len(columns.timed) == 3 or names_sounds)


def _describing_columns(columns: Columns, texts: dict[int, list[str]]) -> None:
    first, *others = texts
    genders = [index for index in others if all(map(gender_of, texts[index]))]
    columns.label, columns.gender = first, next(iter(genders), None)
    others = [index for index in others if index not in genders]
    if not others:
        return
    if are_mostly_sentences(texts[others[0]]) and not any(map(names_sound, texts[first])):
        columns.speaker, columns.label = first, others[0]
    elif _are_speakers(texts[first]) or (
        "none" in texts[first] and any(map(usual_meaning, texts[others[0]]))
    ):
        columns.primary, columns.label = first, others[0]
    elif genders or _are_speakers(texts[others[0]]):
        columns.speaker = others[0]


def _are_speakers(names: list[str]) -> bool:
    meanings = [usual_meaning(name) for name in names]
    return all(each and (each.names_speaker or each == Meaning()) for each in meanings)
