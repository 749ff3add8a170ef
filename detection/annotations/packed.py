"""Long lists of rows or events as arrays, which take a tenth of the memory of their objects."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from detection.core.events import Span

Item = TypeVar("Item")
Kind = tuple[str, ...]


class Kinds:
    """The different combinations of texts, such as a label and a speaker, each with a number."""

    def __init__(self) -> None:
        self.listed: list[Kind] = []
        self._numbers: dict[Kind, int] = {}

    def number(self, kind: Kind) -> int:
        if (number := self._numbers.setdefault(kind, len(self.listed))) == len(self.listed):
            self.listed.append(kind)
        return number


class Packed(Sequence[Item]):
    """`make` builds an item from its span, score, kind and line, each time that it is asked for."""

    __slots__ = ("ends", "kinds", "lines", "make", "numbers", "scores", "starts")

    def __init__(
        self, make: Callable[[Span, float, Kind, int], Item], kinds: Kinds | None = None
    ) -> None:
        self.make, self.kinds = make, kinds or Kinds()
        self.starts, self.ends, self.scores = array("d"), array("d"), array("d")
        self.numbers, self.lines = array("I"), array("I")

    def add(self, span: Span, score: float, kind: Kind, line: int = 0) -> None:
        self.starts.append(span.start)
        self.ends.append(span.end)
        self.scores.append(score)
        self.numbers.append(self.kinds.number(kind))
        self.lines.append(line)

    def take(self, places: np.ndarray) -> None:
        """Keeps only the items at these places, in this order."""
        for column in (self.starts, self.ends, self.scores, self.numbers, self.lines):
            np.asarray(column)[: len(places)] = np.asarray(column)[places]
            del column[len(places) :]

    def plain(self) -> Iterator[tuple[float, float, float, Kind]]:
        """Several times quicker than building the items."""
        kinds = map(self.kinds.listed.__getitem__, self.numbers)
        return zip(self.starts, self.ends, self.scores, kinds, strict=True)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Item]:
        kinds = map(self.kinds.listed.__getitem__, self.numbers)
        return map(self.make, map(Span, self.starts, self.ends), self.scores, kinds, self.lines)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        span, kind = Span(self.starts[place], self.ends[place]), self.numbers[place]
        return self.make(span, self.scores[place], self.kinds.listed[kind], self.lines[place])
