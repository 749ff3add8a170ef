"""Time cut into stretches within which nothing starts or ends."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from detection.core.events import Span

Lanes = Mapping[str, Iterable[Span]]


def seconds_by_state(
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
