"""What there is to export."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from detection.core.events import REACTION, Chapter, Event, Span, Word


@dataclass(frozen=True)
class Clip:
    """A hot spot as its user left it. Its texts may be empty."""

    span: Span
    title: str = ""
    text: str = ""
    speaker: str = ""
    starred: bool = False
    kind: str = REACTION


@dataclass(frozen=True)
class Episode:
    """`clips` come best first. Speech events carry the speakers' names as the user gave them."""

    title: str
    duration: float
    events: Sequence[Event] = ()
    clips: Sequence[Clip] = ()
    words: Sequence[Word] = ()
    chapters: Sequence[Chapter] = ()

    def excerpt(self, span: Span, title: str) -> "Episode":
        """The events and words of a clip, with times from its start."""

        def moved(own: Span) -> Span:
            start, end = max(own.start, span.start), min(own.end, span.end)
            return Span(round(start - span.start, 3), round(end - span.start, 3))

        events = [replace(x, span=moved(x.span)) for x in self.events if x.span.overlap(span)]
        said = (word for word in self.words if span.start <= word.span.middle < span.end)
        words = [replace(word, span=moved(word.span)) for word in said]
        return Episode(title, span.duration, events, words=words)
