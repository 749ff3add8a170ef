"""Timed words grouped into sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from detection.core.events import Span, Word

_PAUSE = 1.2
_LONGEST = 15.0
_STOPS = tuple(".?!…。？！।؟")
_COMMAS = tuple(",;:、，；،")
_CLOSERS = "\"'”’»)]」』 "
_TITLES = {"mr.", "mrs.", "ms.", "dr.", "prof.", "st.", "vs.", "e.g.", "i.e."}


@dataclass(frozen=True, order=True, slots=True)
class Sentence:
    span: Span
    text: str


def sentences(words: Iterable[Word]) -> list[Sentence]:
    """A sentence ends at its punctuation or at a long pause. Run-on talk is cut at a breath."""
    groups: list[list[Word]] = []
    group: list[Word] = []
    for word in words:
        if not group or word.span.start - group[-1].span.end > _PAUSE or _stops(group[-1].text):
            groups.append(group := [])
        elif word.span.end - group[0].span.start > _LONGEST:
            cut = _best_cut([*group, word])
            groups[-1] = group[:cut]
            groups.append(group := group[cut:])
        group.append(word)
    return [
        Sentence(Span(group[0].span.start, group[-1].span.end), text_of(group)) for group in groups
    ]


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()


@lru_cache(maxsize=8192)
def _stops(word: str) -> bool:
    text = word.strip(_CLOSERS).lower()
    return text.endswith(_STOPS) and text not in _TITLES


def _best_cut(words: Sequence[Word]) -> int:
    """The index after a comma or the longest pause, leaving the first part worth reading."""

    def merit(index: int) -> tuple[float, int]:
        before, after = words[index - 1], words[index]
        return after.span.start - before.span.end + 0.5 * before.text.endswith(_COMMAS), index

    return max(range(max(1, len(words) // 3), len(words)), key=merit)
