from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import OperationalError, close_old_connections

from aedweb.common.errors import DISK_FULL, is_disk_full
from aedweb.common.forms import plain_text
from aedweb.common.outputs import is_own_output
from aedweb.jobs.models import Worker
from aedweb.jobs.supervisor import until_stopped
from aedweb.management.base import AedwebCommand
from aedweb.operations.folder_import import Found, import_file, scan, watch
from aedweb.recordings.files import check_all
from aedweb.recordings.models import SHOW_NAME_LENGTH, Recording
from aedweb.truth.store import attach_file, truth_of
from detection.annotations import MAX_BYTES
from detection.annotations.times import UNIT_HELP, parse_unit
from detection.core.errors import DetectionError
from detection.exports.rows import is_analysis_output


class Command(AedwebCommand):
    help = "Take a folder tree's recordings and ground truth into the library, and queue them."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("folder", type=Path, metavar="FOLDER")
        add("--show", default="", metavar="NAME", help="made if it is new")
        add("--unit", default="", help=UNIT_HELP)
        about = "refer to the files instead of copying them; backups then leave them out"
        add("--in-place", action="store_true", help=about)
        about = "make a show of each folder in FOLDER; --show is for the files beside them"
        add("--show-per-folder", action="store_true", help=about)
        add("--watch", action="store_true", help="keep taking in new files until Ctrl-C")
        about = "how long a watched file must stay unchanged; default: %(default)s"
        add("--settle", type=float, default=10, metavar="SECONDS", help=about)

    def handle(self, *, folder: Path, show: str, settle: float, **options: Any) -> None:
        parse_unit(options["unit"] or "s")
        self.folder, self.show, self.per_folder = folder.resolve(), show, options["show_per_folder"]
        self.unit, self.in_place = options["unit"], options["in_place"]
        self.counts: Counter[str] = Counter()
        self.unlisted: set[str] = set()
        self.faults: dict[Path, str] = {}
        if not folder.is_dir():
            self._check()
            raise CommandError(f"{folder} is not a folder.")
        if not settle > 0:
            raise CommandError("--settle must be above 0.")
        name = plain_text(str(self.folder))
        if options["watch"]:
            with until_stopped():
                self.stdout.write(f"Watching {name}. Ctrl-C stops it.")
                watch(self._look_again, settle, self._import)
        elif entries := scan(self.folder, self._fail_to_list):
            for media, truths in entries.items():
                self._import(media, truths)
        else:
            self.stdout.write(f"There are no audio or video files in {name}.")
        self._check()
        counts = self.counts
        queued, known = counts["queued"] + counts["updated"], counts["skipped"] + counts["moved"]
        paired = f"{counts['paired']} given ground truth"
        self.stdout.write(f"{queued} queued, {known} already in the library, {paired}.")
        if queued and not Worker.objects.alive().exists():
            self.stdout.write("No worker is running: start `aedweb serve` or `aedweb worker`.")
        if failed := counts["failed"] + sum(x.is_relative_to(self.folder) for x in self.faults):
            raise CommandError(f"{failed} could not be read; see above.")

    def _look_again(self) -> Found:
        close_old_connections()
        with suppress(OperationalError):
            self._check()
        return scan(self.folder, self._fail_to_list)

    def _check(self) -> None:
        """Of the whole library, since a file may have been left behind in another folder."""
        known, self.faults = self.faults, check_all() if self.in_place else {}
        for _, line in sorted(self.faults.items() - known.items()):
            self.warn(line)

    def _import(self, media: Path, truths: list[Path]) -> bool:
        """False if the database failed, which is no fault of the file's."""
        try:
            first, *deeper = media.relative_to(self.folder).parts
            show = plain_text(first if self.per_folder and deeper else self.show)[:SHOW_NAME_LENGTH]
            recording, outcome = import_file(media, self.folder, show, self.in_place)
            is_copy = self.in_place and not recording.in_place
            self._report(outcome, media, "the library keeps its own copy" if is_copy else "")
            if truths and not truth_of(recording):
                self._pair(recording, truths)
        except (DetectionError, OSError, OperationalError) as error:
            self._fail(media, error)
            return not isinstance(error, OperationalError)
        return True

    def _pair(self, recording: Recording, candidates: list[Path]) -> None:
        """The first file that can be read is taken; the others count only if none can."""
        failures = []
        for path in candidates:
            try:
                with path.open("rb") as file:
                    data = file.read(MAX_BYTES + 1)
                if len(data) <= MAX_BYTES and is_own_output(path, is_analysis_output):
                    self._report("ignored", path, "aedweb's own detections are not ground truth")
                    continue
                truth = attach_file(recording, path.name, data, unit=self.unit)
            except (DetectionError, OSError) as error:
                failures.append((path, error))
            else:
                self._report("paired", path, " ".join(truth.warnings))
                return
        for failure in failures:
            self._fail(*failure)

    def _fail_to_list(self, error: OSError) -> None:
        if error.filename not in self.unlisted:
            self.unlisted.add(error.filename)
            self._fail(Path(error.filename), error)

    def _fail(self, path: Path, error: Exception) -> None:
        if is_disk_full(error):
            raise CommandError(DISK_FULL) from error
        self._report("failed", path, getattr(error, "strerror", None) or str(error))

    def _report(self, outcome: str, path: Path, detail: str = "") -> None:
        self.counts[outcome] += 1
        stream = self.stderr if outcome == "failed" else self.stdout
        name = plain_text(str(path.relative_to(self.folder)))
        stream.write(f"{outcome:8}{name}: {detail}" if detail else f"{outcome:8}{name}")
