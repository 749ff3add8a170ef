from typing import Any

from django.core.management.base import CommandError, CommandParser

from aedweb.common.progress import progress_bars
from aedweb.feeds.actions import queue_downloads
from aedweb.feeds.downloads import take
from aedweb.feeds.models import EntryState, Feed
from aedweb.feeds.refresh import check
from aedweb.jobs.models import Worker
from aedweb.management.base import AedwebCommand


class Command(AedwebCommand):
    help = "Check the subscribed feeds now, and queue their new episodes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--show", metavar="NAME", help="check only this show's feed")

    def handle(self, **options: Any) -> None:
        show = options["show"]
        feeds = [x for x in Feed.objects.all() if not show or str(x).casefold() == show.casefold()]
        if show and not feeds:
            raise CommandError(f"No show named “{show}” has a feed.")
        if not feeds:
            self.stdout.write("There are no feeds. `aedweb subscribe URL` adds one.")
        failures = 0
        for feed in feeds:
            check(feed)
            failures += not self.download(feed)
        if failures:
            raise CommandError(f"{failures} of {len(feeds)} feeds had trouble; see above.")

    def download(self, feed: Feed) -> bool:
        """Says whether all came in. What failed for now is left to the workers."""
        if feed.error:
            self.stderr.write(f"{feed}: {feed.error}")
        entries = feed.entries
        wanted = list(entries.filter(state=EntryState.WANTED))[::-1]
        for entry in wanted:
            with progress_bars(str(entry)) as stage:
                take(entry, stage("Downloading"))
            if entry.state == EntryState.TAKEN:
                self.stdout.write(f"queued  {entry}")
            else:
                self.stderr.write(f"failed  {entry}: {entry.error}")
        queue_downloads(entries)
        taken = sum(entry.state == EntryState.TAKEN for entry in wanted)
        if not feed.failures:
            self.stdout.write(f"{feed}: {taken} new, of {entries.count()} listed.")
        if taken and not Worker.objects.alive().exists():
            self.stdout.write("No worker is running: start `aedweb serve` or `aedweb worker`.")
        return not feed.failures and taken == len(wanted)
