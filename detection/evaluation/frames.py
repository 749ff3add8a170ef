"""Eight-class frame accuracy (Sumi et al., section 5), with exact times in place of frames.

The classes are male and female speech, male and female mix (speech over music), music, silence,
laughter and reactive tokens. The detector gets one answer at each instant, which is right if it
is among the classes that truly hold. Time in which only other sounds hold is left out.
"""

from typing import NamedTuple

from detection.core.events import (
    FEMALE,
    LAUGHTER,
    MALE,
    MUSIC,
    SILENCE,
    SPEECH,
    TOKEN,
    intersect_spans,
    merge_spans,
)
from detection.evaluation.comparison import Comparison
from detection.evaluation.counts import ratio
from detection.evaluation.gender import gender_lanes
from detection.evaluation.stretches import seconds_by_state

# Where several are detected at once, the first is the detector's answer.
_SOUNDS = (TOKEN, LAUGHTER, SPEECH, MUSIC)
_OTHER = "other"


class FrameCounts(NamedTuple):
    """`gendered` is the part of `seconds` from recordings where both sides give voice genders."""

    seconds: float = 0.0
    right: float = 0.0
    gendered: float = 0.0

    @property
    def accuracy(self) -> float | None:
        return ratio(self.right, self.seconds)


def score_frames(comparison: Comparison) -> FrameCounts:
    """Only time in which the truth covers both speech and music is judged."""
    if not (judged := intersect_spans(*map(comparison.coverage.spans_of, (SPEECH, MUSIC)))):
        return FrameCounts()
    truth, found = (
        {label: side.merged[label] for label in _SOUNDS if label in side.merged}
        for side in (comparison.truth, comparison.found)
    )
    known = {*truth, SILENCE}
    truth[_OTHER] = merge_spans(e.span for e in comparison.marked if e.label not in known)
    true_genders, found_genders = gender_lanes(comparison.truth), gender_lanes(comparison.found)
    if gendered := bool(true_genders and found_genders):
        truth, found = truth | true_genders, found | found_genders
    seconds = right = 0.0
    for true, detected, length in seconds_by_state(truth, found, judged):
        if true != {_OTHER}:
            seconds += length
            right += length * _is_right(true, detected)
    return FrameCounts(seconds, right, seconds if gendered else 0.0)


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
