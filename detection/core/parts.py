"""The stretches of a recording that a clip plays."""

from collections.abc import Iterator
from itertools import accumulate

from detection.core.events import Span


class Parts(tuple[Span, ...]):
    """In order of time, and never empty. A clip's own time runs from 0 through them all."""

    @classmethod
    def of(cls, *spans: Span) -> "Parts":
        return cls(spans)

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
