"""What pages, the API and commands do to subscriptions, and the jobs that follow."""

import re
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from aedweb.feeds.addresses import FeedError, checked, file_name
from aedweb.feeds.models import DEFAULT_LATEST, Entry, EntryState, Feed
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane, State
from aedweb.jobs.run import Postponed, Run

FIRST_RETRY = timedelta(minutes=2)
# Of a show's wanted episodes so many have a job, and each that ends queues the next.
QUEUED_AT_ONCE = 10
# How long a download goes on while other feeds wait. It doubles, as not every file can be resumed.
FIRST_TURN_SECONDS = 15


@transaction.atomic
def add_feed(address: str, latest: int | None = None) -> tuple[Feed, bool]:
    """The feed, and whether it is new. Nothing is fetched yet."""
    address = _web_address(address)
    if known := Feed.objects.filter(address=address, former_address="").first():
        return known, False
    latest = DEFAULT_LATEST if latest is None else latest
    return Feed.objects.create(address=address, latest=latest), True


def _web_address(address: str) -> str:
    """Podcast apps' links have schemes of their own."""
    address = re.sub("(?i)^(feed|podcast|pcast|itpc)://", "https://", address.strip())
    return checked(address).geturl()


@transaction.atomic
def request_check(feed: Feed) -> None:
    locked = Feed.objects.select_for_update().filter(pk=feed.pk).first()
    if locked and not locked.checking:
        Job.objects.filter(pk=locked.job_id or 0).delete()
        title = f"Check the feed of {locked}"
        feed.job = queue.enqueue(check_feed, title=title, lane=Lane.FETCH, feed_id=feed.pk)
        Feed.objects.filter(pk=feed.pk).update(job=feed.job)


@transaction.atomic
def change_address(feed: Feed, address: str, *, trusted: bool = False) -> None:
    """For a feed that moved without saying so, or whose password changed.

    Unless it is `trusted`, the next check undoes this if it finds another podcast there.
    """
    address, row = _web_address(address), Feed.objects.filter(pk=feed.pk)
    if other := Feed.objects.filter(address=address).exclude(pk=feed.pk).first():
        raise FeedError(f"“{other}” is subscribed to this feed already.")
    if locked := row.select_for_update().first():
        former = "" if trusted else locked.former_address or locked.address
        row.update(address=address, former_address=former, conditions={})
        # A check that is under way reads the old address.
        Job.objects.filter(pk=locked.job_id or 0).delete()
        request_check(feed)


@transaction.atomic
def set_paused(feed: Feed, paused: bool) -> None:
    Feed.objects.filter(pk=feed.pk).update(paused=paused)
    feed.paused = paused
    if paused:
        _drop_jobs(feed.entries)
    else:
        request_check(feed)
        queue_downloads(feed.entries)


@transaction.atomic
def stop_downloads(feed: Feed) -> int:
    """They are listed again, to be asked for later. Returns how many."""
    _drop_jobs(feed.entries)
    wanted = feed.entries.filter(state=EntryState.WANTED)
    return wanted.update(state=EntryState.LISTED, error="", failures=0)


def _drop_jobs(entries: QuerySet[Entry]) -> None:
    Job.objects.filter(pk__in=entries.values("job"), state__in=ACTIVE).delete()


@transaction.atomic
def unsubscribe(feed: Feed) -> None:
    """The show keeps its episodes, and remembers which it has had, but no address or token."""
    entries = feed.entries
    Job.objects.filter(Q(pk=feed.job_id or 0) | Q(pk__in=entries.values("job"))).delete()
    entries.exclude(state=EntryState.TAKEN).delete()
    taken = list(entries.only("address"))
    for entry in taken:
        entry.address = file_name(entry.address)
    Entry.objects.bulk_update(taken, ["address"], batch_size=200)
    entries.update(transcript="", chapters=[], chapters_url="")
    feed.delete()


@transaction.atomic
def request_episodes(entries: QuerySet[Entry]) -> int:
    """Also those that failed or were deleted, since someone asks. Returns how many are added."""
    if entries.filter(show__feed__paused=True).exists():
        raise FeedError("This feed is paused. Resume it to download episodes.")
    absent = entries.filter(recording=None).exclude(state=EntryState.WANTED)
    count = absent.update(state=EntryState.WANTED, error="", failures=0)
    queue_downloads(entries)
    return count


def request_older(feed: Feed) -> int:
    count = request_episodes(feed.entries.filter(state=EntryState.LISTED))
    queue_downloads(feed.entries)
    return count


@transaction.atomic
def queue_downloads(entries: QuerySet[Entry]) -> None:
    """The newest that are wanted. A failing one makes room, unless its server asked for rest."""
    wanted = entries.filter(state=EntryState.WANTED).exclude(show__feed__paused=True)
    has_job = Q(job__in=Job.objects.filter(state__in=ACTIVE))
    queued = wanted.filter(has_job, Q(failures=0) | Q(retry_at__gt=timezone.now())).count()
    bulk = wanted.count() > DEFAULT_LATEST
    waiting = wanted.exclude(has_job).select_for_update(of=["self"]).only("title", "retry_at")
    for entry in waiting[: max(0, QUEUED_AT_ONCE - queued)]:
        _queue_download(entry, bulk)


def _queue_download(entry: Entry, bulk: bool, turn: float = FIRST_TURN_SECONDS) -> None:
    fetch = partial(queue.enqueue, lane=Lane.FETCH, bulk=bulk, not_before=entry.retry_at)
    job = fetch(download_episode, title=f"Download {entry}", entry_id=entry.pk, turn=turn)
    Entry.objects.filter(pk=entry.pk).update(job=job)


def request_extras(entry: Entry, *, words: bool = True) -> None:
    title = f"Fetch the transcript or chapters of {entry}"
    queue.enqueue(fetch_transcript, title=title, lane=Lane.FETCH, entry_id=entry.pk, words=words)


def fetch_transcript(run: Run, entry_id: int, words: bool = True) -> None:
    from aedweb.feeds.downloads import take_chapters, take_transcript

    if (entry := Entry.objects.filter(pk=entry_id).first()) and entry.recording:
        if words and entry.transcript:
            take_transcript(entry, entry.recording, entry.show.feed)
        take_chapters(entry, entry.recording)


def check_due_feeds(run: Run, **which: int) -> None:
    for feed in Feed.objects.filter(paused=False, **which).exclude(retry_at__gt=timezone.now()):
        request_check(feed)


def check_feed(run: Run, feed_id: int) -> None:
    # The HTTP client and the parser are slow to import, and pages need neither.
    from aedweb.feeds.refresh import check

    if feed := Feed.objects.filter(pk=feed_id).first():
        run.progress("Checking")(0)
        check(feed)
        queue_downloads(feed.entries)


def download_episode(run: Run, entry_id: int, turn: float = FIRST_TURN_SECONDS) -> None:
    from aedweb.feeds.downloads import GaveWay, giving_way, take

    if not (entry := Entry.objects.filter(pk=entry_id).first()):
        return
    entries = Entry.objects.filter(show=entry.show_id)
    own = entries.exclude(job=None).values("job")
    waiting = Job.objects.filter(lane=Lane.FETCH, state=State.QUEUED)

    def others_wait() -> bool:
        return waiting.exclude(not_before__gt=timezone.now()).exclude(pk__in=own).exists()

    try:
        take(entry, giving_way(run.progress("Downloading"), turn, others_wait), bulk=run.job.bulk)
    except GaveWay:
        # A new job stands last in the queue. The show's other episodes will be as slow.
        with run.finishing():
            waiting.filter(pk__in=own).update(bulk=True)
            _queue_download(entry, True, 2 * turn)
        return
    queue_downloads(entries)
    if entries.filter(pk=entry_id, state=EntryState.WANTED).exists():
        if entry.failures == 1 and not entry.retry_at:
            # The feed may have a newer address for it.
            check_due_feeds(run, show=entry.show_id)
        backoff = FIRST_RETRY * 3 ** max(0, entry.failures - 1)
        delay = entry.retry_at - timezone.now() if entry.retry_at else backoff
        raise Postponed("Waiting to try again", delay=delay)
