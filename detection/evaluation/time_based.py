"""Scores that count time: one-second segments, frame and gender accuracy, and confusions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, floor
from typing import NamedTuple

from detection.core.events import (
    FEMALE,
    LAUGHTER,
    MALE,
    MUSIC,
    SILENCE,
    SPEECH,
    TOKEN,
    Span,
    intersect_spans,
    merge_spans,
)
from detection.evaluation.comparison import Comparison, Counts, Side, Tally, add_up, ratio

NOTHING = ""
# Where several are detected at once, the first is the detector's answer.
_SOUNDS = (TOKEN, LAUGHTER, SPEECH, MUSIC)
_OTHER = "other"
Lanes = Mapping[str, Iterable[Span]]


class TimeCounts(NamedTuple):
    """`gendered` is the part of `seconds` from recordings where both sides give voice genders."""

    seconds: float = 0.0
    right: float = 0.0
    gendered: float = 0.0

    @property
    def accuracy(self) -> float | None:
        return ratio(self.right, self.seconds)


def seconds_touched(span: Span) -> tuple[int, int]:
    """The first and past-the-last segment. A point on a whole second lies in the one it starts."""
    first = floor(span.start)
    return first, max(ceil(span.end), first + 1)


def score_segments(comparison: Comparison, *, cuts: Sequence[int] = ()) -> Tally:
    """As in sed_eval: a label holds in each second that it touches.

    Works on runs of segments, so the cost follows the events and not the hours they span.
    """
    blocks = {}
    # By how much the number of missed and of false labels changes at each second.
    missed: dict[int, int] = defaultdict(int)
    false: dict[int, int] = defaultdict(int)
    for label in comparison.labels:
        truth, found = (side.spans.get(label, []) for side in (comparison.truth, comparison.found))
        rows = [[0, 0, 0] for _ in range(len(cuts) + 1)]
        for start, end, is_true, is_found in _runs(truth, found, cuts):
            row = rows[bisect_right(cuts, start)]
            row[0] += is_true * (end - start)
            row[1] += is_found * (end - start)
            if is_true and is_found:
                row[2] += end - start
            else:
                errors = missed if is_true else false
                errors[start] += 1
                errors[end] -= 1
        blocks[label] = [Counts(true, detected, hits, hits) for true, detected, hits in rows]
    return Tally.of_blocks(blocks, _substitutions(missed, false))


def _runs(
    truth: list[Span], found: list[Span], cuts: Sequence[int]
) -> Iterator[tuple[int, int, bool, bool]]:
    """Runs of segments in which either side holds, and which do. No run crosses a cut."""
    edges = [(cut, 0, 0) for cut in cuts]
    for side, spans in enumerate((truth, found)):
        for first, end in map(seconds_touched, spans):
            edges += (first, side, 1), (end, side, -1)
    depths, previous = [0, 0], 0
    for second, side, step in sorted(edges):
        if second > previous and (depths[0] or depths[1]):
            yield previous, second, depths[0] > 0, depths[1] > 0
        depths[side] += step
        previous = second


def _substitutions(missed: dict[int, int], false: dict[int, int]) -> int:
    """In each segment, as many as the fewer of its misses and its false alarms."""
    total = misses = false_alarms = previous = 0
    for second in sorted(missed.keys() | false.keys()):
        total += min(misses, false_alarms) * (second - previous)
        misses += missed.get(second, 0)
        false_alarms += false.get(second, 0)
        previous = second
    return total


def _seconds_by_state(
    truth: Lanes, found: Lanes, spans: Sequence[Span]
) -> list[tuple[set[str], set[str], float]]:
    """For each combination of true and detected lanes, how long it holds within the spans.

    The spans of one lane must not overlap.
    """
    flips: dict[float, int] = defaultdict(int)
    for bit, lane in enumerate((spans, *truth.values(), *found.values())):
        for span in lane:
            flips[span.start] ^= 1 << bit
            flips[span.end] ^= 1 << bit
    seconds: dict[int, float] = defaultdict(float)
    state, previous = 0, 0.0
    for time in sorted(flips):
        if state & 1:
            seconds[state >> 1] += time - previous
        state ^= flips[time]
        previous = time
    return [
        (_names(truth, state), _names(found, state >> len(truth)), length)
        for state, length in seconds.items()
    ]


def _names(lanes: Lanes, state: int) -> set[str]:
    return {name for bit, name in enumerate(lanes) if state >> bit & 1}


def confusion(comparison: Comparison) -> dict[tuple[str, str], float]:
    """Seconds by true and detected label; `NOTHING` stands opposite plain misses and alarms.

    A confusion is time in which one label is missed while another is falsely detected. A miss is
    shared evenly among the false labels beside it, so each row adds up to its label's true time.
    """
    cells: dict[tuple[str, str], float] = defaultdict(float)
    states = _seconds_by_state(comparison.truth.merged, comparison.found.merged, comparison.spans)
    for true, found, seconds in states:
        for label in true & found:
            cells[label, label] += seconds
        if true != found:
            false = found - true or {NOTHING}
            for missed in true - found or {NOTHING}:
                for label in false:
                    cells[missed, label] += seconds / len(false) if missed else seconds
    return dict(cells)


def score_gender(comparison: Comparison) -> TimeCounts:
    """Over the time in which both sides give exactly one voice gender."""
    truth, found = _gender_lanes(comparison.truth), _gender_lanes(comparison.found)
    states = _seconds_by_state(truth, found, comparison.spans) if truth and found else []
    judged = [(time, time * (a == b)) for a, b, time in states if len(a) == len(b) == 1]
    return TimeCounts(*add_up(judged))


def _gender_lanes(side: Side) -> dict[str, list[Span]]:
    """The speech of each voice gender that the side names."""
    speech = [event for event in side.events if event.gender and event.label == SPEECH]
    return {
        gender: merge_spans(spans)
        for gender in (MALE, FEMALE)
        if (spans := [event.span for event in speech if event.gender == gender])
    }


def score_frames(comparison: Comparison) -> TimeCounts:
    """Eight-class frame accuracy (Sumi et al., section 5), with exact times in place of frames.

    The classes are male and female speech, male and female mix (speech over music), music, silence,
    laughter and reactive tokens. The detector's one answer at each instant is right if it truly
    holds. Time is judged where speech and music are covered, unless only other sounds hold.
    """
    if not (judged := intersect_spans(*map(comparison.coverage.spans_of, (SPEECH, MUSIC)))):
        return TimeCounts()
    truth, found = (
        {label: side.merged[label] for label in _SOUNDS if label in side.merged}
        for side in (comparison.truth, comparison.found)
    )
    known = {*truth, SILENCE}
    truth[_OTHER] = merge_spans(e.span for e in comparison.marked if e.label not in known)
    true_genders, found_genders = _gender_lanes(comparison.truth), _gender_lanes(comparison.found)
    if gendered := bool(true_genders and found_genders):
        truth, found = truth | true_genders, found | found_genders
    seconds = right = 0.0
    for true, detected, length in _seconds_by_state(truth, found, judged):
        if true != {_OTHER}:
            seconds += length
            right += length * _is_right(true, detected)
    return TimeCounts(seconds, right, seconds if gendered else 0.0)


def _is_right(true: set[str], detected: set[str]) -> bool:
    answer = next((label for label in _SOUNDS if label in detected), None)
    if answer is None:
        return not true
    if answer == MUSIC:
        return MUSIC in true and SPEECH not in true
    if answer == SPEECH:
        same_bed = (MUSIC in true) == (MUSIC in detected)
        true_genders, genders = true & {MALE, FEMALE}, detected & {MALE, FEMALE}
        same_voice = not true_genders or (bool(genders) and genders <= true_genders)
        return SPEECH in true and same_bed and same_voice
    return answer in true
