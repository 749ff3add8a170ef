"""One check of a feed: makes its show, lists its episodes and marks those that are wanted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from datetime import UTC, datetime, timedelta
from itertools import count

from django.db import transaction
from django.utils import timezone

from aedweb.clips.styles import MAX_ARTWORK_BYTES, set_artwork
from aedweb.feeds.addresses import FeedError, file_name, with_login_of
from aedweb.feeds.documents import Document, Item
from aedweb.feeds.http_client import FetchedFeed, Unreachable, fetch, read_feed
from aedweb.feeds.models import Entry, EntryState, Feed
from aedweb.recordings.languages import LANGUAGES
from aedweb.recordings.models import SHOW_NAME_LENGTH, Show, show_named
from detection.core.errors import DetectionError

LONGEST_PAUSE = timedelta(days=1)
# A little under the hour, so that the next hourly check is not missed by seconds.
FIRST_PAUSE = timedelta(minutes=55)
# More new episodes at once are a back catalogue, of which the rest come on request.
MOST_NEW = 25
_ITEM_FIELDS = [field.name for field in fields(Item)]

# Something by which an episode is known again, though any one of them may have changed.
Mark = Callable[[Item | Entry], Hashable]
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


def check(feed: Feed) -> None:
    """Whatever goes wrong is kept in `feed.error`."""
    # After trouble, pages may be missing behind those that are known, or addresses out of date.
    stale = feed.entries.filter(state=EntryState.WANTED, failures__gt=0).exists()
    known = set() if feed.error or stale else set(feed.entries.values_list("title", "published"))
    conditions = {} if stale else feed.conditions
    try:
        fetched = read_feed(feed.address, conditions, lambda x: (x.title, x.published) in known)
        _store(feed.pk, fetched)
    except FeedError as error:
        _note_failure(feed, error)
    else:
        if fetched.document:
            _take_artwork(feed.pk, fetched.document.artwork)
    with suppress(Feed.DoesNotExist):
        feed.refresh_from_db()


def _note_failure(feed: Feed, error: FeedError) -> None:
    pause = min(FIRST_PAUSE * 2 ** min(feed.failures, 10), LONGEST_PAUSE)
    if isinstance(error, Unreachable):
        pause = max(pause, error.retry_after or pause)
    now = timezone.now()
    Feed.objects.filter(pk=feed.pk).update(
        error=str(error), failures=feed.failures + 1, checked_at=now, paused_until=now + pause
    )


@transaction.atomic
def _store(feed_id: int, fetched: FetchedFeed) -> None:
    if not (feed := Feed.objects.select_for_update().filter(pk=feed_id).first()):
        return
    if document := fetched.document:
        items = _newest_first(_without_repeats(document.items))
        first = feed.show is None
        feed.show = feed.show or _show_for(document, items, feed.host)
        _list(feed.show, items, feed.latest if first else None)
    feed.address, feed.conditions, feed.error = fetched.address, fetched.conditions, fetched.trouble
    feed.checked_at, feed.failures, feed.paused_until = timezone.now(), 0, None
    feed.save()


def _show_for(document: Document, items: list[Item], host: str) -> Show:
    """The show that had these episodes, or else the one of the feed's name if it has no other."""
    for show in Show.objects.filter(pk__in=_shows_that_listed(items)):
        listed = list(show.entries.all())
        if 2 * len(recognise(items, listed)) > min(len(items), len(listed)):
            if Feed.objects.filter(show=show).exists():
                raise FeedError(f"“{show}” is subscribed to this feed already.")
            return show
    name = (document.title or host)[: SHOW_NAME_LENGTH - 6]
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    show = next(x for x in map(show_named, names) if x and not Feed.objects.filter(show=x).exists())
    if not show.language and document.language in LANGUAGES:
        show.language = document.language
        show.save(update_fields=["language"])
    return show


def _shows_that_listed(items: list[Item]) -> set[int]:
    """By all three marks, since two feeds may each number their episodes from 1."""
    marks = {(item.guid, item.title, item.published) for item in items[:100] if item.published}
    rows = Entry.objects.filter(title__in=[title for _, title, _ in marks])
    found = rows.values_list("show", "guid", "title", "published")
    return {show for show, *mark in found if tuple(mark) in marks}


def _list(show: Show, items: list[Item], latest: int | None) -> None:
    """With `latest`, that many are wanted; otherwise whatever has been published since."""
    stored = list(show.entries.all())
    known = recognise(items, stored)
    entries = [known.get(i) or Entry(show=show, **asdict(item)) for i, item in enumerate(items)]
    changed = {entry for index, entry in known.items() if _update(entry, items[index])}
    wanted = _published_since(entries, stored) if latest is None else entries[:latest]
    for entry in wanted:
        if entry.state == EntryState.LISTED:
            entry.state = EntryState.WANTED
            Entry.objects.filter(pk=entry.pk, state=EntryState.LISTED).update(state=entry.state)
    Entry.objects.bulk_update(changed, _ITEM_FIELDS, batch_size=100)
    Entry.objects.bulk_create([entry for entry in entries[::-1] if not entry.pk], batch_size=500)


def _update(entry: Entry, item: Item) -> bool:
    """Whether anything differed. A download that failed gets another try at a new address."""
    changes = {name: x for name, x in vars(item).items() if getattr(entry, name) != x}
    if "address" in changes and entry.state == EntryState.FAILED and _is_recent(entry):
        Entry.objects.filter(pk=entry.pk).update(state=EntryState.WANTED, failures=0)
    vars(entry).update(changes)
    return bool(changes)


def _is_recent(entry: Entry) -> bool:
    return bool(entry.published and timezone.now() - entry.published < timedelta(days=7))


def _published_since(entries: list[Entry], stored: list[Entry]) -> list[Entry]:
    """The new entries, but for those that are older than all that were ever wanted."""
    chosen = [x.published for x in stored if x.published and x.state != EntryState.LISTED]
    since = min(chosen, default=max((x.published for x in stored if x.published), default=None))
    new = [entry for entry in entries if not entry.pk]
    return [x for x in new if not (since and x.published and x.published < since)][:MOST_NEW]


def _take_artwork(feed_id: int, address: str) -> None:
    feeds = Feed.objects.filter(pk=feed_id)
    feed = feeds.select_related("show").first()
    if not (feed and feed.show and address) or address == feed.artwork:
        return
    try:
        with fetch(with_login_of(feed.address, address)) as answer:
            set_artwork(feed.show, b"".join(answer.blocks(MAX_ARTWORK_BYTES)), keep_own=True)
    except DetectionError as error:
        feeds.update(error=f"The artwork was not taken. {error}")
        if isinstance(error, Unreachable):
            return
    feeds.update(artwork=address)


def _without_repeats(items: Sequence[Item]) -> list[Item]:
    """Pages overlap, and some feeds list an episode twice."""
    first: dict[Hashable, Item] = {}
    for item in items:
        first.setdefault((item.guid or item.address, item.title, item.date), item)
    return list(first.values())


def recognise(items: Sequence[Item], known: Sequence[Entry]) -> dict[int, Entry]:
    """For each item that was seen before, by its index, what it was. Pairs are one to one."""
    pairs: dict[int, Entry] = {}
    free = list(known)
    # GUIDs that were numbered afresh may be those that other episodes had.
    marks = [*_EXACT, lambda x: x.guid, *_LOOSE]
    for mark in marks:
        values = [mark(item) for item in items]
        counts, candidates = Counter(values), defaultdict(list)
        for entry in free:
            candidates[mark(entry)].append(entry)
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


def _newest_first(episodes: Sequence[Item]) -> list[Item]:
    """An undated one stays beside its neighbour in the feed."""
    moments = [episode.published for episode in episodes]
    moment = next(filter(None, moments), datetime.min.replace(tzinfo=UTC))
    keys = [moment := own or moment for own in moments]
    return [episodes[i] for i in sorted(range(len(keys)), key=keys.__getitem__, reverse=True)]


def _is_later(item: Item, known: Entry, listed: int) -> bool:
    """Shows use titles and addresses again: "Monday's news" each week, or the only one listed."""
    if not (item.published and known.published) or item.published == known.published:
        return False
    return listed == 1 or bool(item.guid and item.date != known.date)
