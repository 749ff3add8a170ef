from typing import Any

from django.core.management.base import CommandParser

from aedweb.management.base import AedwebCommand
from aedweb.totals.figures import COLUMNS, Totals, as_csv


class Command(AedwebCommand):
    help = "Print the library's minutes of speech, music and reactions as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--by", choices=COLUMNS, default="month", help="default: %(default)s")
        parser.add_argument("--show", default="", metavar="NAME", help="only this show")
        parser.add_argument("--since", metavar="YYYY-MM-DD", help="the first day of broadcast")
        parser.add_argument("--until", metavar="YYYY-MM-DD", help="the last day of broadcast")

    def handle(self, **options: Any) -> None:
        totals = Totals(options, by_name=True)
        self.stdout.write(as_csv(totals).replace("\r\n", "\n"), ending="")
        for note in totals.left_out():
            self.warn(note)
