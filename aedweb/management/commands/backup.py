from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.template.defaultfilters import filesizeformat

from aedweb.management.base import AedwebCommand, progress_bars
from aedweb.operations.backup import write_backup
from aedweb.recordings.models import Reference


class Command(AedwebCommand):
    help = "Write the whole site, which may be running, to one file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            with progress_bars() as stage:
                missing = write_backup(file, stage("Copying"))
        except OSError as error:
            raise CommandError(f"The backup to {file} failed: {error}") from error
        self.stdout.write(f"Wrote {file} ({filesizeformat(file.stat().st_size)}).")
        if count := Reference.objects.count():
            self.stdout.write(f"It leaves out the files imported in place ({count}). Back them up.")
        if missing:
            names = "\n".join(missing)
            raise CommandError(f"It lacks these files, which the media folder has lost:\n{names}")
