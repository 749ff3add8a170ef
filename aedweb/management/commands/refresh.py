from typing import Any

from django.core.management.base import CommandError, CommandParser

from aedweb.feeds.checking import check
from aedweb.feeds.models import Feed
from aedweb.management.feed_command import FeedCommand


class Command(FeedCommand):
    help = "Check the subscribed feeds now, and queue their new episodes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--show", metavar="NAME", help="check only this show's feed")

    def handle(self, *, show: str | None, **options: Any) -> None:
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
