"""One check of a feed: makes its show, lists its episodes and marks those that are wanted."""

import logging
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import unquote

from django.db import transaction
from django.utils import timezone

from aedweb.clips.models import set_artwork
from aedweb.common.errors import DISK_FULL, is_disk_full
from aedweb.common.forms import plain_text
from aedweb.feeds.actions import request_extras
from aedweb.feeds.addresses import FeedError, Secrets, file_name
from aedweb.feeds.documents import Document
from aedweb.feeds.http_client import FetchedFeed, Unreachable, read_feed, read_file
from aedweb.feeds.models import Entry, EntryState, Feed
from aedweb.recordings.air_time import DAY
from aedweb.recordings.models import SHOW_NAME_LENGTH, Recording, Show, show_named
from aedweb.recordings.transcripts import LANGUAGES
from detection.core.errors import DetectionError
from detection.video.clip import MAX_ARTWORK_BYTES

logger = logging.getLogger(__name__)

LONGEST_PAUSE = timedelta(days=1)
# A little under the hour, so that the next hourly check is not missed by seconds.
FIRST_PAUSE = timedelta(minutes=55)
# More new episodes at once are a back catalogue, of which the rest come on request.
MOST_NEW = 25
_CHAPTERS = {"chapters", "chapters_url"}
_LISTED = ["guid", "title", "address", "size", "published", "aired", "link", "description"]
_LISTED += ["transcript", "duration", *_CHAPTERS]

# Something by which an episode is known again, though any one of them may have changed.
Mark = Callable[[Entry], Hashable]
# Surest first; a false value is no mark. The loose ones count only where they tell the feed's
# episodes apart, so that an hourly "News" at "latest.mp3" is new each time.
_EXACT: tuple[Mark, ...] = (
    lambda x: x.guid and (x.guid, x.title, x.published),
    lambda x: x.published and x.title and (x.title, x.published),
)
_LOOSE: tuple[Mark, ...] = (
    lambda x: x.published and (file_name(x.address), x.published),
    lambda x: x.title and (x.title, x.aired[:DAY]),
    lambda x: x.title and (x.title, file_name(x.address)),
    lambda x: x.address,
)


class AnotherPodcast(FeedError):
    """What a changed address turned out to give."""


def check(feed: Feed) -> None:
    """Whatever goes wrong is kept in `feed.error`. If the address changes meanwhile, nothing is."""
    # After trouble, pages may be missing behind those that are known, or addresses out of date.
    stale = feed.entries.filter(state=EntryState.WANTED, failures__gt=0, retry_at=None).exists()
    known = set() if feed.error or stale else set(feed.entries.values_list("title", "published"))
    conditions = {} if stale else feed.conditions
    try:
        fetched = read_feed(feed.address, conditions, lambda x: (x.title, x.published) in known)
        if document := fetched.document:
            addresses = feed.address, feed.former_address, fetched.address
            secrets = Secrets.of_feed(document.title, *addresses)
            fetched = replace(fetched, document=_without_secrets(document, secrets))
        if _store(feed, fetched) and document:
            _take_artwork(feed.pk, document.artwork)
    except Exception as error:
        _note_failure(feed, error)
    with suppress(Feed.DoesNotExist):
        feed.refresh_from_db()


def explained(error: Exception) -> str:
    """An unforeseen error's own message may quote an address, so it is neither shown nor logged."""
    if isinstance(error, DetectionError):
        return str(error)
    if is_disk_full(error):
        return DISK_FULL
    kind = type(error).__name__
    logger.error("%s at\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return f"It could not be read or stored ({kind}). The server's log has the details."


def _note_failure(feed: Feed, error: Exception) -> None:
    pause = min(FIRST_PAUSE * 2 ** min(feed.failures, 10), LONGEST_PAUSE)
    if isinstance(error, Unreachable):
        pause = max(pause, error.retry_after or pause)
    now, message = timezone.now(), Secrets.of_feed(feed.title, feed.address).text(explained(error))
    row = Feed.objects.filter(pk=feed.pk, address=feed.address)
    if isinstance(error, AnotherPodcast):
        row.update(error=message, address=feed.former_address, former_address="")
    else:
        row.update(error=message, failures=feed.failures + 1, checked_at=now, retry_at=now + pause)


def _without_secrets(document: Document, secrets: Secrets) -> Document:
    for item in document.items:
        own = secrets.with_file(item.address)
        item.title, item.link = plain_text(own.text(item.title)), own.link(item.link)
        item.description = own.text(item.description)
    items = _newest_first(_without_repeats(document.items))
    return replace(document, title=secrets.text(document.title), items=items)


@transaction.atomic
def _store(checked: Feed, fetched: FetchedFeed) -> bool:
    row = Feed.objects.select_for_update().filter(pk=checked.pk, address=checked.address)
    if not (feed := row.first()):
        return False
    if document := fetched.document:
        first = feed.show is None
        if feed.show and feed.former_address and not _is_same_podcast(feed, document):
            raise AnotherPodcast(
                f"The address was not changed: it gives “{document.title or feed.host}”, which "
                "looks like another podcast. Subscribe to that on the Shows page, or change the "
                "address again and tick that it is the same one."
            )
        feed.show = feed.show or _show_for(document, feed.host)
        feed.title, feed.former_address = document.title, ""
        _take_language(feed, feed.show, document.language)
        _list(feed.show, document.items, feed.latest if first else None)
    feed.address, feed.conditions, feed.error = fetched.address, fetched.conditions, fetched.trouble
    feed.checked_at, feed.failures, feed.retry_at = timezone.now(), 0, None
    feed.save()
    return True


def _take_language(feed: Feed, show: Show, tag: str) -> None:
    row = Show.objects.filter(pk=show.pk)
    row.update(language_hint=tag if tag in LANGUAGES else "")
    # An upgrade took the show's language for this tag. If it is another, a person had set it.
    if (former := feed.conditions.get("language", tag)) != tag:
        row.filter(language="").update(language=former)


def _is_same_podcast(feed: Feed, document: Document) -> bool:
    """It lists one of the very same episodes, or has the same title and one named alike."""
    listed = set(feed.entries.values_list("guid", "title", "published"))
    if any(x.guid and (x.guid, x.title, x.published) in listed for x in document.items):
        return True
    titles = {title for _, title, _ in listed}
    same_title = document.title.casefold() == (feed.title or str(feed)).casefold()
    return same_title and (not titles or any(x.title in titles for x in document.items))


def _show_for(document: Document, host: str) -> Show:
    """The show that had these episodes, or else the one of the feed's name if it has no other."""
    items = document.items
    # By all three marks, since two feeds may each number their episodes from 1.
    marks = {(item.guid, item.title, item.published) for item in items[:100] if item.published}
    alike = Entry.objects.filter(title__in=[title for _, title, _ in marks]).defer("description")
    shows = {x.show_id for x in alike if (x.guid, x.title, x.published) in marks}
    for show in Show.objects.filter(pk__in=shows):
        listed = list(show.entries.all())
        if 2 * len(recognise(items, listed)) > min(len(items), len(listed)):
            if not (feed := Feed.objects.filter(show=show).first()):
                return show
            # Under another title, the show merely had this feed for a while.
            if feed.title in ("", document.title):
                raise FeedError(f"“{show}” is subscribed to this feed already.")
    name = (document.title or host)[: SHOW_NAME_LENGTH - 6]
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(x for x in map(show_named, names) if x and not Feed.objects.filter(show=x).exists())


def _list(show: Show, items: list[Entry], latest: int | None) -> None:
    """With `latest`, that many are wanted; otherwise whatever has been published since."""
    stored = list(show.entries.all())
    known = recognise(items, stored)
    entries = [known.get(index, item) for index, item in enumerate(items)]
    changed = {entry for index, entry in known.items() if _update(entry, items[index])}
    wanted = _published_since(entries, stored) if latest is None else entries[:latest]
    for entry in (*wanted, *_likely_uploaded(entries)):
        if entry.state == EntryState.LISTED:
            entry.state = EntryState.WANTED
            Entry.objects.filter(pk=entry.pk, state=EntryState.LISTED).update(state=entry.state)
    Entry.objects.bulk_update(changed, _LISTED, batch_size=100)
    for item in items:
        item.show = show
    Entry.objects.bulk_create([entry for entry in entries[::-1] if not entry.pk], batch_size=500)


def _likely_uploaded(entries: Sequence[Entry]) -> list[Entry]:
    """The new entries of a file's very size. Only downloading them tells for sure."""
    sizes = Counter(entry.size for entry in entries)
    if not (new := [entry for entry in entries if entry.size and not entry.pk]):
        return []
    listed = Entry.objects.exclude(recording=None).values("recording")
    files = set(Recording.objects.exclude(pk__in=listed).values_list("size", "filename"))
    telling = {size for size, _ in files if sizes[size] == 1}
    return [x for x in new if x.size in telling or (x.size, unquote(file_name(x.address))) in files]


def _update(entry: Entry, item: Entry) -> bool:
    """Whether anything differed. A download that failed gets another try at a new address."""
    changes = {x: getattr(item, x) for x in _LISTED if getattr(item, x) != getattr(entry, x)}
    if "address" in changes and entry.state == EntryState.FAILED and _is_recent(entry):
        Entry.objects.filter(pk=entry.pk).update(state=EntryState.WANTED, failures=0)
    # These often follow their episode by some hours.
    words = bool(item.transcript and not entry.transcript)
    if (words or _CHAPTERS & {*changes}) and entry.recording_id and _is_recent(entry):
        request_extras(entry, words=words)
    # Earlier releases kept only the day.
    if entry.recording_id and "aired" in changes and entry.aired == item.aired[:DAY]:
        Recording.objects.filter(pk=entry.recording_id, aired=entry.aired).update(aired=item.aired)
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
        set_artwork(feed.show, read_file(feed.address, address, MAX_ARTWORK_BYTES))
    except Exception as error:
        feeds.update(error=f"The artwork was not taken. {explained(error)}")
        if isinstance(error, Unreachable):
            return
    feeds.update(artwork=address)


def _without_repeats(items: Sequence[Entry]) -> list[Entry]:
    """Pages overlap, and some feeds list an episode twice."""
    first: dict[Hashable, Entry] = {}
    for item in items:
        first.setdefault((item.guid or item.address, item.title, item.aired[:DAY]), item)
    return list(first.values())


def recognise(items: Sequence[Entry], known: Sequence[Entry]) -> dict[int, Entry]:
    """For each item that was seen before, by its index, what it was. Pairs are one to one."""
    pairs: dict[int, Entry] = {}
    free = list(known)
    # GUIDs that were numbered afresh may be those that other episodes had.
    for mark in (*_EXACT, lambda x: x.guid, *_LOOSE):
        if not free or len(pairs) == len(items):
            break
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


def _newest_first(episodes: Sequence[Entry]) -> list[Entry]:
    """An undated one stays beside its neighbour in the feed."""
    moments = [episode.published for episode in episodes]
    moment = next(filter(None, moments), datetime.min.replace(tzinfo=UTC))
    keys = [moment := own or moment for own in moments]
    return [episodes[i] for i in sorted(range(len(keys)), key=keys.__getitem__, reverse=True)]


def _is_later(item: Entry, known: Entry, listed: int) -> bool:
    """Shows use titles and addresses again: "Monday's news" each week, or the only one listed."""
    if not (item.published and known.published) or item.published == known.published:
        return False
    return listed == 1 or bool(item.guid and item.aired[:DAY] != known.aired[:DAY])
