"""Gender accuracy, over the time in which both sides give exactly one voice gender."""

from typing import NamedTuple

from detection.core.events import FEMALE, MALE, SPEECH, Span, merge_spans
from detection.evaluation.comparison import Comparison, Side
from detection.evaluation.counts import ratio
from detection.evaluation.stretches import seconds_by_state


class GenderCounts(NamedTuple):
    seconds: float = 0.0
    right: float = 0.0

    @property
    def accuracy(self) -> float | None:
        return ratio(self.right, self.seconds)


def score_gender(comparison: Comparison) -> GenderCounts:
    truth, found = gender_lanes(comparison.truth), gender_lanes(comparison.found)
    if not (truth and found):
        return GenderCounts()
    judged = [
        (seconds, true == detected)
        for true, detected, seconds in seconds_by_state(truth, found, comparison.spans)
        if len(true) == len(detected) == 1
    ]
    return GenderCounts(
        sum(seconds for seconds, _ in judged), sum(seconds for seconds, right in judged if right)
    )


def gender_lanes(side: Side) -> dict[str, list[Span]]:
    """The speech of each voice gender that the side names."""
    speech = [event for event in side.events if event.gender and event.label == SPEECH]
    return {
        gender: merge_spans(spans)
        for gender in (MALE, FEMALE)
        if (spans := [event.span for event in speech if event.gender == gender])
    }
