from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from aedweb.management.base import AedwebCommand, progress_bars
from aedweb.operations.backup import restore_backup
from aedweb.recordings.files import check_all
from aedweb.recordings.models import Recording


class Command(AedwebCommand):
    help = "Fill an empty site from a backup. Start the site afterwards."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **options: Any) -> None:
        with progress_bars() as stage:
            restore_backup(file, stage("Restoring"))
            faults = check_all(stage("Checking the files imported in place"))
        count = Recording.objects.count()
        self.stdout.write(f"Restored the site into {settings.DATA_DIR}. Recordings: {count}.")
        if faults:
            self.warn("\n".join(["Backups leave out files imported in place.", *faults.values()]))
