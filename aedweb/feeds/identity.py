"""Recognises an episode that was seen before, though any one of its marks may have changed."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime
from datetime import date as Day
from typing import Protocol, TypeVar

from aedweb.feeds.addresses import file_name


class Marked(Protocol):
    @property
    def guid(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def address(self) -> str: ...
    @property
    def published(self) -> datetime | None: ...
    @property
    def date(self) -> Day | None: ...


Known = TypeVar("Known", bound=Marked)
New = TypeVar("New", bound=Marked)
Mark = Callable[[Marked], Hashable]


# Surest first; a false value is no mark. The loose ones count only where they tell the feed's
# episodes apart, so that an hourly "News" at "latest.mp3" is new each time.
_EXACT: tuple[Mark, ...] = (
    lambda x: x.guid and (x.guid, x.title, x.published),
    lambda x: x.published and x.title and (x.title, x.published),
)
_LOOSE: tuple[Mark, ...] = (
    lambda x: x.published and (file_name(x.address), x.published),
    lambda x: x.title and (x.title, x.date),
    lambda x: x.title and (x.title, file_name(x.address)),
    lambda x: x.address,
)


def without_repeats(items: Sequence[New]) -> list[New]:
    """Pages overlap, and some feeds list an episode twice."""
    first: dict[Hashable, New] = {}
    for item in items:
        first.setdefault((item.guid or item.address, item.title, item.date), item)
    return list(first.values())


def recognise(items: Sequence[Marked], known: Sequence[Known]) -> dict[int, Known]:
    """For each item that was seen before, by its index, what it was. Pairs are one to one."""
    pairs: dict[int, Known] = {}
    free = list(known)
    # GUIDs that were numbered afresh may be those that other episodes had.
    marks = [*_EXACT, lambda x: x.guid, *_LOOSE]
    for mark in marks:
        values = [mark(item) for item in items]
        counts, candidates = Counter(values), _by_mark(free, mark)
        for index, value in enumerate(values):
            telling = mark in _EXACT or counts[value] == 1
            if index in pairs or not value or not telling or not candidates.get(value):
                continue
            if mark in _LOOSE and _is_later(items[index], candidates[value][0], len(items)):
                continue
            pairs[index] = candidates[value].pop(0)
        paired = set(map(id, pairs.values()))
        free = [episode for episode in free if id(episode) not in paired]
    return pairs


def newest_first(episodes: Sequence[New]) -> list[New]:
    """An undated one stays beside its neighbour in the feed."""
    moments = [episode.published for episode in episodes]
    moment = next(filter(None, moments), datetime.min.replace(tzinfo=UTC))
    keys = [moment := own or moment for own in moments]
    return [episodes[i] for i in sorted(range(len(keys)), key=keys.__getitem__, reverse=True)]


def _by_mark(episodes: Sequence[Known], mark: Mark) -> dict[Hashable, list[Known]]:
    groups: dict[Hashable, list[Known]] = {}
    for episode in episodes:
        groups.setdefault(mark(episode), []).append(episode)
    return groups


def _is_later(item: Marked, known: Marked, listed: int) -> bool:
    """Shows use titles and addresses again: "Monday's news" each week, or the only one listed."""
    if not (item.published and known.published) or item.published == known.published:
        return False
    return listed == 1 or bool(item.guid and item.date != known.date)
