from collections import deque
from typing import Any

from django.core.management.base import CommandError, CommandParser

from aedweb.feeds.actions import FIRST_TURN_SECONDS, queue_downloads
from aedweb.feeds.downloads import GaveWay, giving_way, take
from aedweb.feeds.models import Entry, EntryState, Feed
from aedweb.feeds.refresh import check
from aedweb.jobs.models import Worker
from aedweb.management.base import AedwebCommand, progress_bars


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
        for feed in feeds:
            if not feed.paused:
                check(feed)
        if failures := self.download(feeds):
            raise CommandError(f"{failures} of {len(feeds)} feeds had trouble; see above.")

    def download(self, feeds: list[Feed]) -> int:
        """Returns how many feeds had trouble. What failed for now is left to the workers."""
        wanted = {}
        for feed in feeds:
            if feed.paused:
                self.stdout.write(f"{feed}: paused.")
                continue
            if feed.error:
                self.stderr.write(f"{feed}: {feed.error}")
            wanted[feed] = list(feed.entries.filter(state=EntryState.WANTED))[::-1]
        self._take_in_turns([entries for entries in wanted.values() if entries])
        failures = total = 0
        for feed, entries in wanted.items():
            queue_downloads(feed.entries)
            total += (taken := sum(entry.state == EntryState.TAKEN for entry in entries))
            failures += bool(feed.failures) or taken < len(entries)
            if not feed.failures:
                self.stdout.write(f"{feed}: {taken} new, of {feed.entries.count()} listed.")
        if total and not Worker.objects.alive().exists():
            self.stdout.write("No worker is running: start `aedweb serve` or `aedweb worker`.")
        return failures

    def _take_in_turns(self, shows: list[list[Entry]]) -> None:
        turns = deque((deque(entries), FIRST_TURN_SECONDS) for entries in shows)
        while turns:
            entries, seconds = turns.popleft()
            entry = entries[0]
            try:
                with progress_bars(str(entry)) as stage:
                    take(entry, giving_way(stage("Downloading"), seconds, lambda: bool(turns)))
            except GaveWay:
                turns.append((entries, 2 * seconds))
                continue
            if entry.state == EntryState.TAKEN:
                self.stdout.write(f"queued  {entry}")
            else:
                self.stderr.write(f"failed  {entry}: {entry.error}")
            entries.popleft()
            if entries:
                turns.append((entries, FIRST_TURN_SECONDS))
