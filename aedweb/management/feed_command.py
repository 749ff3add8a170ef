"""Checks a feed and downloads its episodes at once, so that a command can say how it went."""

from django.core.management.base import BaseCommand

from aedweb.common.progress import progress_bars
from aedweb.feeds.actions import queue_downloads
from aedweb.feeds.downloading import take
from aedweb.feeds.models import EntryState, Feed
from aedweb.jobs.models import Worker


class FeedCommand(BaseCommand):
    requires_system_checks = []

    def download(self, feed: Feed) -> bool:
        """Whether all went well. What failed for now is left to the workers."""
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
