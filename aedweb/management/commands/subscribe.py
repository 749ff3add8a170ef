from typing import Any

from django.core.management.base import CommandError, CommandParser

from aedweb.feeds.actions import add_feed
from aedweb.feeds.models import DEFAULT_LATEST, MOST_LATEST, Entry, EntryState
from aedweb.feeds.refresh import check
from aedweb.management.commands import refresh


class Command(refresh.Command):
    help = "Subscribe to a podcast's feed: make its show, and queue its newest episodes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", metavar="URL")
        latest = f"how many of the newest episodes come in (default: {DEFAULT_LATEST})"
        parser.add_argument("--latest", type=int, metavar="N", help=latest)

    def handle(self, **options: Any) -> None:
        url, latest = options["url"], options["latest"]
        if latest is not None and not 0 <= latest <= MOST_LATEST:
            raise CommandError(f"--latest must lie between 0 and {MOST_LATEST}.")
        feed, _ = add_feed(url, latest)
        check(feed)
        if feed.show is None:
            feed.delete()
            raise CommandError(feed.error)
        newest = list(feed.show.entries.values_list("pk", flat=True)[: latest or 0])
        if feed.latest != latest:
            # An earlier subscription, which now asks for older episodes too.
            listed = Entry.objects.filter(pk__in=newest, state=EntryState.LISTED)
            listed.update(state=EntryState.WANTED)
        if self.download([feed]):
            raise CommandError("The show is subscribed, but not all came in; see above.")
