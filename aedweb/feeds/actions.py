"""What pages, the API and commands do to subscriptions, and the jobs that follow."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from aedweb.feeds.addresses import checked, file_name
from aedweb.feeds.models import DEFAULT_LATEST, Entry, EntryState, Feed
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.run import Postponed, Run

FIRST_RETRY = timedelta(minutes=2)
# Podcast apps' links have schemes of their own.
_APP_SCHEMES = ("feed://", "podcast://", "pcast://", "itpc://")


@transaction.atomic
def add_feed(address: str, latest: int | None = None) -> tuple[Feed, bool]:
    """The feed, and whether it is new. Nothing is fetched yet."""
    address = address.strip()
    if address.lower().startswith(_APP_SCHEMES):
        address = f"https://{address.partition('://')[2]}"
    address = checked(address).geturl()
    if known := Feed.objects.filter(address=address).first():
        return known, False
    latest = DEFAULT_LATEST if latest is None else latest
    return Feed.objects.create(address=address, latest=latest), True


@transaction.atomic
def request_check(feed: Feed) -> None:
    locked = Feed.objects.select_for_update().filter(pk=feed.pk).first()
    if locked and not locked.checking:
        Job.objects.filter(pk=locked.job_id or 0).delete()
        title = f"Check the feed of {locked}"
        feed.job = queue.enqueue(check_feed, title=title, lane=Lane.FETCH, feed_id=feed.pk)
        Feed.objects.filter(pk=feed.pk).update(job=feed.job)


def change_address(feed: Feed, address: str) -> None:
    """For a feed that moved without saying so, or whose password changed."""
    Feed.objects.filter(pk=feed.pk).update(address=checked(address.strip()).geturl(), conditions={})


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
    feed.delete()


@transaction.atomic
def request_episodes(entries: QuerySet[Entry]) -> int:
    """Also those that failed or were deleted, since someone asks. Returns how many are queued."""
    absent = entries.filter(recording=None).exclude(state=EntryState.WANTED)
    chosen = Entry.objects.filter(pk__in=list(absent.values_list("pk", flat=True)))
    count = chosen.update(state=EntryState.WANTED, error="", failures=0)
    queue_downloads(chosen)
    return count


@transaction.atomic
def queue_downloads(entries: QuerySet[Entry]) -> None:
    wanted = entries.filter(state=EntryState.WANTED).select_for_update(of=["self"])
    waiting = list(wanted.exclude(job__in=Job.objects.filter(state__in=ACTIVE)))
    for entry in waiting:
        entry.job = queue.enqueue(
            download_episode,
            title=f"Download {entry}",
            lane=Lane.FETCH,
            bulk=len(waiting) > DEFAULT_LATEST,
            entry_id=entry.pk,
        )
        entry.save(update_fields=["job"])


def check_due_feeds(run: Run) -> None:
    _check_unless_paused(Feed.objects.all())


def _check_unless_paused(feeds: QuerySet[Feed]) -> None:
    for feed in feeds.exclude(paused_until__gt=timezone.now()):
        request_check(feed)


def check_feed(run: Run, feed_id: int) -> None:
    # The HTTP client and the parser are slow to import, and pages need neither.
    from aedweb.feeds.refresh import check

    if feed := Feed.objects.filter(pk=feed_id).first():
        run.progress("Checking")(0)
        check(feed)
        queue_downloads(feed.entries)


def download_episode(run: Run, entry_id: int) -> None:
    from aedweb.feeds.downloads import take

    if entry := Entry.objects.filter(pk=entry_id).first():
        take(entry, run.progress("Downloading"), bulk=run.job.bulk)
        if Entry.objects.filter(pk=entry_id, state=EntryState.WANTED).exists():
            if entry.failures == 1:
                # The feed may have a newer address for it.
                _check_unless_paused(Feed.objects.filter(show=entry.show_id))
            raise Postponed(
                "Waiting to try again", delay=FIRST_RETRY * 3 ** max(0, entry.failures - 1)
            )
