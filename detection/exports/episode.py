"""What there is to export."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pathvalidate import sanitize_filename

from detection.core.events import Chapter, Event, Parts, Span, Word, clock

# Control characters are not allowed in XML, and direction overrides disguise an extension.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MAX_NAME_BYTES = 150


@dataclass(frozen=True)
class Marker:
    """A card of the episode's page. `name` is what the page calls it, such as "Passage 3"."""

    parts: Parts
    title: str = ""
    text: str = ""
    speaker: str = ""
    starred: bool = False
    name: str = "Clip"

    @property
    def span(self) -> Span:
        return self.parts.span.rounded()


@dataclass(frozen=True)
class EpisodeContent:
    """`markers` come best first. Speech events carry the speakers' names as the user gave them.

    `words` hold all that was said, mainly in `language`. "Uh" is written out only with `fillers`.
    `aired` is ISO text of any precision. `corrected_music` is what people trimmed or deleted.
    """

    title: str
    duration: float
    events: Sequence[Event] = ()
    markers: Sequence[Marker] = ()
    words: Sequence[Word] = ()
    chapters: Sequence[Chapter] = ()
    language: str = ""
    fillers: bool = False
    summary: str = ""
    aired: str = ""
    identifier: str = ""
    corrected_music: Sequence[Span] = ()

    def excerpt(self, parts: Parts, title: str) -> "EpisodeContent":
        """The events and words of a clip, in its own time."""
        events: list[Event] = []
        words: list[Word] = []
        for part, at in parts.placed():
            heard = (x for x in self.events if x.span.overlap(part))
            said = (x for x in self.words if part.start <= x.span.middle < part.end)
            events += (replace(x, span=_moved(x.span, part, at)) for x in heard)
            words += (replace(x, span=_moved(x.span, part, at)) for x in said)
        clip = EpisodeContent(title, parts.duration, events, words=words)
        return replace(clip, language=self.language, fillers=self.fillers)


def _moved(span: Span, part: Span, at: float) -> Span:
    start, end = max(span.start, part.start), min(span.end, part.end)
    return Span(start - part.start + at, end - part.start + at).rounded()


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub(" ", text).split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def clip_title(episode_title: str, span: Span) -> str:
    """For a clip that has none of its own; it can name a file."""
    return f"{episode_title} at {clock(span.start).replace(':', '.')}"


def safe_filename(title: str) -> str:
    """A name, without extension, that is one visible file on Windows, macOS and Linux."""
    name = sanitize_filename(one_line(title), " ", max_len=_MAX_NAME_BYTES, fs_encoding="utf-8")
    return one_line(name).strip(".… -") or "untitled"
