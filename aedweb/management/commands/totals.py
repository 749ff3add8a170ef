from typing import Any

from django.core.management.base import CommandParser

from aedweb.management.base import AedwebCommand
from aedweb.totals.tables import COLUMNS, Totals, music_log
from detection.exports.rows import to_csv


class Command(AedwebCommand):
    help = "Print the library's minutes of speech, music and reactions, or its music log, as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--by", choices=COLUMNS, default="month", help="default: %(default)s")
        parser.add_argument("--show", default="", metavar="NAME", help="only this show")
        parser.add_argument("--since", metavar="YYYY-MM-DD", help="the first day of broadcast")
        parser.add_argument("--until", metavar="YYYY-MM-DD", help="the last day of broadcast")
        parser.add_argument("--recording", nargs="+", metavar="ID", help="only these recordings")
        parser.add_argument("--music-log", action="store_true", help="list the pieces of music")

    def handle(self, **options: Any) -> None:
        totals = Totals(options, by_name=True)
        table = music_log(totals.recordings()) if options["music_log"] else totals.table()
        self.stdout.write(to_csv(table, ending="\n"), ending="")
        for note in totals.left_out():
            self.warn(note)
