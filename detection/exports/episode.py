"""What there is to export."""

from collections.abc import Sequence
from dataclasses import dataclass

from detection.core.events import Chapter, Event, Span, Word


@dataclass(frozen=True)
class Clip:
    """A hot spot as its user left it. Its texts may be empty."""

    span: Span
    title: str = ""
    text: str = ""
    speaker: str = ""
    starred: bool = False


@dataclass(frozen=True)
class Episode:
    """`clips` come best first. Speech events carry the speakers' names as the user gave them."""

    title: str
    duration: float
    events: Sequence[Event] = ()
    clips: Sequence[Clip] = ()
    words: Sequence[Word] = ()
    chapters: Sequence[Chapter] = ()
