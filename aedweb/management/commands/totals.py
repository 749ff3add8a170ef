from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from aedweb.totals.figures import COLUMNS, Totals, as_csv
from detection.core.errors import DetectionError


class Command(BaseCommand):
    help = "Print the library's minutes of speech, music and reactions as CSV."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--by", choices=COLUMNS, default="month", help="default: %(default)s")
        parser.add_argument("--show", default="", metavar="NAME", help="only this show")
        parser.add_argument("--since", metavar="YYYY-MM-DD", help="the first day of broadcast")
        parser.add_argument("--until", metavar="YYYY-MM-DD", help="the last day of broadcast")

    def handle(self, **options: Any) -> None:
        try:
            totals = Totals(options, by_name=True)
        except DetectionError as error:
            raise CommandError(error) from error
        self.stdout.write(as_csv(totals).replace("\r\n", "\n"), ending="")
        for note in totals.left_out():
            self.stderr.write(note, self.style.WARNING)
