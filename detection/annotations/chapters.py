"""A publisher's chapters, from a file's own tags or from a feed."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from detection.annotations.rows import tidy
from detection.annotations.times import parse_time

MOST_CHAPTERS, LONGEST_TITLE = 2000, 255
# In seconds: a first chapter so near the beginning starts there; starts so close are one.
_OPENING, _SAME_START = 5.0, 1.0


def clean_chapters(
    marks: Sequence[Sequence[Any]], duration: float = inf, hide: Callable[[str], str] = str
) -> list[tuple[float, str]]:
    """Starts in order, with titles that may be empty. `hide` sees a title before it is cut."""
    chapters: dict[float, str] = {}
    read = [(parse_time(str(x)), y) for x, y in marks] if len(marks) <= MOST_CHAPTERS else []
    timed = [(x, y) for x, y in read if x is not None and -_OPENING < x <= duration - _SAME_START]
    for start, title in sorted(timed, key=lambda mark: mark[0]):
        last = next(reversed(chapters), 0.0)
        start = last if start - last < (_SAME_START if chapters else _OPENING) else round(start, 3)
        text = tidy(" ".join(str(title).split())) if isinstance(title, str | int) else ""
        chapters[start] = chapters.get(start) or hide(text)[:LONGEST_TITLE]
    # One chapter over the whole file divides nothing.
    return list(chapters.items()) if any(chapters) else []
