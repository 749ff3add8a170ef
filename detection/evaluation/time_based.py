"""Scores that count time: one-second segments, confusions, and frames, genders and speakers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from detection.core import events
from detection.core.coverage import ALL_TIME
from detection.core.events import FEMALE, LAUGHTER, MALE, MUSIC, SILENCE, SPEECH, TOKEN, Event, Span
from detection.evaluation.comparison import TOUCHING, Comparison, Counts, Lane, Tally, add_up, ratio

NOTHING = ""
# Where several are detected at once, the first is the detector's answer.
_SOUNDS = (TOKEN, LAUGHTER, SPEECH, MUSIC)
_OTHER = "other"
Spans = Mapping[str, Iterable[Span]]
COLLAR = 0.25
# Pairing takes cubic time, and more names than this are utterance numbers rather than people.
MAX_SPEAKERS = 500


class TimeCounts(NamedTuple):
    """`gendered` is the part of `seconds` from recordings where both sides give voice genders."""

    seconds: float = 0.0
    right: float = 0.0
    gendered: float = 0.0

    @property
    def accuracy(self) -> float | None:
        return ratio(self.right, self.seconds)


def edges_of(spans: Iterable[Span]) -> np.ndarray:
    """Start, end, start, end and so on."""
    return np.array([time for span in spans for time in (span.start, span.end)], float)


def depth(tracks: Sequence[np.ndarray], times: np.ndarray) -> np.ndarray:
    """How many of the spans with these edges hold at each time."""
    edges = np.concatenate([np.empty(0), *tracks])
    started, ended = (np.sort(edges[i::2]).searchsorted(times, "right") for i in (0, 1))
    return started - ended


def elapsed(edges: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How much of the spans with these edges lies before each time."""
    if not len(edges):
        return np.zeros(len(times))
    steps = np.zeros(len(edges))
    steps[1::2] = edges[1::2] - edges[::2]
    return np.interp(times, edges, steps.cumsum())


def segments_touched(spans: Iterable[Span]) -> np.ndarray:
    """The spans' edges, widened to whole seconds. A point on one lies in the second it starts."""
    edges = edges_of(spans)
    edges[::2] = np.floor(edges[::2])
    edges[1::2] = np.maximum(np.ceil(edges[1::2]), edges[::2] + 1)
    return edges


def score_segments(comparison: Comparison, *, cuts: Sequence[int] = ()) -> Tally:
    """As in sed_eval: a label holds in each second that it touches.

    Works on runs of segments, so the cost follows the events and not the hours they span.
    """
    blocks, missed, false = {}, [], []
    written = comparison.truth.spans, comparison.found.spans
    for label in comparison.labels:
        sides = [segments_touched(side.get(label, ())) for side in written]
        times = np.unique(np.concatenate([*sides, cuts]))
        runs, lengths = np.column_stack([times[:-1], times[1:]]), np.diff(times)
        true, found = (depth([side], times[:-1]) > 0 for side in sides)
        block = np.searchsorted(cuts, times[:-1], "right")
        sums = (np.bincount(block, x * lengths, len(cuts) + 1) for x in (true, found, true & found))
        rows = np.array(list(sums), int).T.tolist()
        blocks[label] = [Counts(truth, detected, hits, hits) for truth, detected, hits in rows]
        missed.append(runs[true & ~found].ravel())
        false.append(runs[found & ~true].ravel())
    # A segment has as many substitutions as the fewer of its misses and its false alarms.
    times = np.unique(np.concatenate([[], *missed, *false]))
    substitutions = np.minimum(depth(missed, times[:-1]), depth(false, times[:-1])) @ np.diff(times)
    return Tally.of_blocks(blocks, int(substitutions))


def _seconds_by_state(
    truth: Spans, found: Spans, spans: Sequence[Span]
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


def _names(lanes: Spans, state: int) -> set[str]:
    return {name for bit, name in enumerate(lanes) if state >> bit & 1}


def confusion(lanes: Sequence[Lane]) -> dict[tuple[str, str], float]:
    """Seconds by true and detected label; `NOTHING` stands opposite plain misses and alarms.

    A confusion is time in which one label is missed while another is falsely detected. A miss is
    shared evenly among the false labels beside it, so each row adds up to its label's true time.
    """
    cells: dict[tuple[str, str], float] = defaultdict(float)
    sides = {x: truth for x, truth, _ in lanes}, {x: found for x, _, found in lanes}
    for true, found, seconds in _seconds_by_state(*sides, [ALL_TIME]):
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
    truth, found = _gender_lanes(comparison)
    states = _seconds_by_state(truth, found, comparison.spans) if truth and found else []
    judged = [(time, time * (a == b)) for a, b, time in states if len(a) == len(b) == 1]
    return TimeCounts(*add_up(judged))


def speech_by(marked: Iterable[Event], trait: str) -> dict[str, list[Span]]:
    """The joined speech of each "speaker" or "gender" that the events name."""
    turns = defaultdict(list)
    for event in marked:
        if event.label == SPEECH and (name := getattr(event, trait)) and event.span.duration > 0:
            turns[name].append(event.span)
    return {name: events.merge_spans(spans, gap=TOUCHING) for name, spans in turns.items()}


def _gender_lanes(comparison: Comparison) -> Iterator[dict[str, list[Span]]]:
    for side in (comparison.truth, comparison.found):
        lanes = speech_by(side.events, "gender")
        yield {gender: lanes[gender] for gender in (MALE, FEMALE) if gender in lanes}


def score_frames(comparison: Comparison) -> TimeCounts:
    """Eight-class frame accuracy (Sumi et al., section 5), with exact times in place of frames.

    The classes are male and female speech, male and female mix (speech over music), music, silence,
    laughter and reactive tokens. The detector's one answer at each instant is right if it truly
    holds. Time is judged where speech and music are covered, unless only other sounds hold.
    """
    if not (judged := events.intersect_spans(*map(comparison.coverage.spans_of, (SPEECH, MUSIC)))):
        return TimeCounts()
    truth, found = (
        {label: side.merged[label] for label in _SOUNDS if label in side.merged}
        for side in (comparison.truth, comparison.found)
    )
    known = {*truth, SILENCE}
    truth[_OTHER] = events.merge_spans(e.span for e in comparison.marked if e.label not in known)
    true_genders, found_genders = _gender_lanes(comparison)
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


class SpeakerCounts(NamedTuple):
    """Seconds of speaker time, and the speakers that each side names."""

    seconds: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confused: float = 0.0
    true_speakers: int = 0
    found_speakers: int = 0

    @property
    def errors(self) -> float:
        return self.missed + self.false_alarm + self.confused

    @property
    def error_rate(self) -> float | None:
        """Undefined for a detector that tells no speakers apart."""
        return ratio(self.errors, self.seconds) if self.found_speakers else None


def speaker_blocks(comparison: Comparison, cuts: Sequence[int] = ()) -> list[SpeakerCounts]:
    """For the diarization error rate, in each block of time. Overlapping speech is scored.

    Speakers are paired once for the whole recording, so that the error is least.
    `COLLAR` seconds on each side of every true boundary are not judged.
    """
    turns = (speech_by(side.events, "speaker") for side in (comparison.truth, comparison.found))
    truth, found = ([edges_of(spans) for spans in side.values()] for side in turns)
    if not truth or max(len(truth), len(found)) > MAX_SPEAKERS:
        return [SpeakerCounts()] * (len(cuts) + 1)
    judged = _between_collars(np.sort(np.concatenate(truth)), comparison.spans)
    # On a clock that runs only in judged time, the collars have no length.
    truth, found = ([elapsed(judged, track) for track in side] for side in (truth, found))
    borders = elapsed(judged, np.array(cuts, float))
    times = np.unique(np.concatenate([*truth, *found, borders]))
    starts, block = times[:-1], borders.searchsorted(times[:-1], "right")
    true_voices, found_voices = depth(truth, starts), depth(found, starts)
    both = np.minimum(true_voices, found_voices)
    confused = both - depth(_agreement(truth, found), starts)
    seconds = [
        np.bincount(block, voices * np.diff(times), len(cuts) + 1).tolist()
        for voices in (true_voices, true_voices - both, found_voices - both, confused)
    ]
    first, *rest = (SpeakerCounts(*row) for row in zip(*seconds, strict=True))
    return [first._replace(true_speakers=len(truth), found_speakers=len(found)), *rest]


def _between_collars(boundaries: np.ndarray, spans: list[Span]) -> np.ndarray:
    starts = np.append(spans[0].start, boundaries + COLLAR)
    ends = np.append(boundaries - COLLAR, spans[-1].end)
    return np.column_stack([starts, ends])[starts < ends].ravel()


def _agreement(truth: list[np.ndarray], found: list[np.ndarray]) -> list[np.ndarray]:
    """When each speaker talks on both sides, under the pairing that makes this time longest."""
    if not found:
        return []
    # Imported here because loading it takes longer than scoring most files.
    from scipy.optimize import linear_sum_assignment

    edges = np.concatenate(found)
    owners = np.repeat(range(len(found)), [len(track) // 2 for track in found])
    shared = np.array([np.bincount(owners, np.diff(elapsed(one, edges))[::2]) for one in truth])
    tracks = []
    for row, column in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        pair = [truth[row], found[column]]
        times = np.unique(np.concatenate(pair))
        together = np.flatnonzero(depth(pair, times[:-1]) == 2)
        tracks.append(np.column_stack([times[together], times[together + 1]]).ravel())
    return tracks
