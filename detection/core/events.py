"""Things that happen in time. Times are seconds and spans are half-open."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

SAMPLE_RATE = 16_000

SPEECH = "speech"
MUSIC = "music"
LAUGHTER = "laughter"
APPLAUSE = "applause"
TOKEN = "reactive_token"
SILENCE = "silence"
REACTIONS = (LAUGHTER, APPLAUSE, TOKEN)
BACKGROUNDS = ("water", "wind", "engine")
LABELS = (SPEECH, MUSIC, *REACTIONS, *BACKGROUNDS, SILENCE)

# Below this score no setting finds a token.
LEAST_TOKEN_SCORE = 0.05

MALE = "male"
FEMALE = "female"

# The kinds of hot spot.
REACTION = "reaction"
PASSAGE = "passage"


@dataclass(frozen=True, order=True, slots=True)
class Span:
    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def rounded(self) -> "Span":
        """To the millisecond, as every export gives times."""
        return Span(round(self.start, 3), round(self.end, 3))

    def overlap(self, other: "Span") -> float:
        """Seconds that the two spans share."""
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))

    def coincides(self, other: "Span") -> bool:
        """Whether most of the shorter span lies within the longer."""
        return 2 * self.overlap(other) > min(self.duration, other.duration)


@dataclass(frozen=True, order=True, slots=True)
class Event:
    """`speaker` and `gender` are empty where unknown."""

    span: Span
    label: str
    score: float = 1.0
    speaker: str = ""
    gender: str = ""


@dataclass(frozen=True, order=True, slots=True)
class Word:
    """`text` keeps its leading space, so joining words works in languages without spaces."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class HotSpot:
    """Talk and the reactions to it, or a suggested passage.

    `score` (0 to 1) ranks it, and `reason` says in words what that rests on. `title` is a draft.
    """

    span: Span
    reactions: tuple[Event, ...]
    score: float
    text: str = ""
    speaker: str = ""
    kind: str = REACTION
    reason: str = ""
    title: str = ""

    @property
    def reaction_start(self) -> float:
        return self.reactions[0].span.start if self.reactions else self.span.end


@dataclass(frozen=True, slots=True)
class Clip:
    """What a person made of a `suggested` span, or else by hand. It is listed with its `kind`.

    It keeps the `score` of the suggestion, and so its place in the list while it is being edited.
    A passage also keeps its `reason`.
    """

    parts: tuple[Span, ...]
    kind: str = REACTION
    suggested: Span | None = None
    dismissed: bool = False
    score: float = 0.0
    reason: str = ""

    @property
    def span(self) -> Span:
        return Span(self.parts[0].start, self.parts[-1].end)


@dataclass(frozen=True, order=True, slots=True)
class Chapter:
    span: Span
    title: str


def merge_spans(spans: Iterable[Span], *, gap: float = 0.0) -> list[Span]:
    """Sorted, disjoint spans; those that touch or lie within `gap` become one."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start - merged[-1].end <= gap:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def intersect_spans(these: Iterable[Span], those: Iterable[Span]) -> list[Span]:
    """The time that both sides cover."""
    left, right = merge_spans(these), merge_spans(those)
    shared = []
    i = j = 0
    while i < len(left) and j < len(right):
        if left[i].overlap(right[j]) > 0:
            shared.append(Span(max(left[i].start, right[j].start), min(left[i].end, right[j].end)))
        if left[i].end < right[j].end:
            i += 1
        else:
            j += 1
    return shared


def subtract_spans(these: Iterable[Span], those: Iterable[Span]) -> list[Span]:
    """The time that `these` cover and `those` do not."""
    taken = merge_spans(those)
    starts = [float("-inf"), *(span.end for span in taken)]
    ends = [*(span.start for span in taken), float("inf")]
    return intersect_spans(these, map(Span, starts, ends))


def last_begun(spans: Sequence[Span], time: float) -> Span:
    """The last of the sorted spans to start by this time, or else one that ends before all time."""
    index = bisect_right(spans, time, key=lambda span: span.start)
    return spans[index - 1] if index else Span(float("-inf"), float("-inf"))


def spans_of(events: Iterable[Event], *labels: str) -> list[Span]:
    """The merged time during which any of the labels holds."""
    return merge_spans(event.span for event in events if event.label in labels)


def total_seconds(spans: Iterable[Span]) -> float:
    return sum(span.duration for span in merge_spans(spans))


class Parts(tuple[Span, ...]):
    """In order of time, and never empty. A clip's own time runs from 0 through them all."""

    @property
    def span(self) -> Span:
        """From the first part's start to the last one's end."""
        return Span(self[0].start, self[-1].end)

    @property
    def duration(self) -> float:
        return sum(part.duration for part in self)

    def placed(self) -> Iterator[tuple[Span, float]]:
        """Each part, with the time in the clip at which it starts."""
        return zip(self, accumulate((part.duration for part in self), initial=0.0), strict=False)

    def source_time(self, seconds: float) -> float:
        """The time in the recording that plays so far into the clip."""
        part, start = next(((x, at) for x, at in reversed([*self.placed()]) if at <= seconds))
        return part.start + seconds - start


def clock(seconds: float, decimals: int = 0) -> str:
    """1:05, 1:02:05 or, with up to three decimals, 1:05.3.

    The time is taken to the nearest millisecond and then cut, as a player cuts it, so that
    whoever goes to the position misses nothing.
    """
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{milliseconds:03}"[: len(text) + 1 + decimals] if decimals else text
