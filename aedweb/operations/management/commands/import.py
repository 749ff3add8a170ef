import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from aedweb.analyses.actions import Submission, submit
from aedweb.common.disk import DISK_FULL, is_disk_full
from aedweb.common.text import plain_text
from aedweb.jobs.models import Worker
from aedweb.operations.models import ImportedFile
from aedweb.operations.tree import Entry, scan
from aedweb.recordings.models import SHOW_NAME_LENGTH, Recording, Show, show_named
from aedweb.truth.store import attach_file, truth_of
from detection.annotations import MAX_BYTES
from detection.annotations.units import UNIT_HELP, parse_unit
from detection.core.errors import AudioError, DetectionError
from detection.exports.rows import is_analysis_output


class Command(BaseCommand):
    help = "Copy a folder tree's recordings and ground truth into the library, and queue them."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER")
        parser.add_argument("--show", default="", metavar="NAME", help="made if it is new")
        parser.add_argument("--unit", default="", help=UNIT_HELP)

    def handle(self, *, folder: Path, show: str, unit: str, **options: Any) -> None:
        try:
            parse_unit(unit or "s")
        except DetectionError as error:
            raise CommandError(error) from error
        if not folder.is_dir():
            raise CommandError(f"{folder} is not a folder.")
        self.folder, self.unit = folder.resolve(), unit
        self.counts: Counter[str] = Counter()
        entries = scan(self.folder, lambda error: self._fail(Path(error.filename), error))
        if not entries:
            self.stdout.write(f"There are no audio or video files in {plain_text(str(folder))}.")
        chosen = show_named(plain_text(show)[:SHOW_NAME_LENGTH]) if entries else None
        for entry in entries:
            try:
                self._import(entry, chosen)
            except (DetectionError, OSError, OperationalError) as error:
                self._fail(entry.media, error)
        self._sum_up()

    def _import(self, entry: Entry, show: Show | None) -> None:
        recording, created = _submit_once(entry.media, show)
        self._report("queued" if created else "skipped", entry.media)
        if entry.truths and not truth_of(recording):
            self._pair(recording, entry.truths)

    def _pair(self, recording: Recording, candidates: list[Path]) -> None:
        """The first file that can be read is taken; the others count only if none can."""
        failures = []
        for path in candidates:
            try:
                with path.open("rb") as file:
                    data = file.read(MAX_BYTES + 1)
                if is_analysis_output(data):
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

    def _fail(self, path: Path, error: Exception) -> None:
        if is_disk_full(error):
            raise CommandError(DISK_FULL) from error
        self._report("failed", path, getattr(error, "strerror", None) or str(error))

    def _report(self, outcome: str, path: Path, detail: str = "") -> None:
        self.counts[outcome] += 1
        stream = self.stderr if outcome == "failed" else self.stdout
        name = plain_text(str(path.relative_to(self.folder)))
        stream.write(f"{outcome:8}{name}: {detail}" if detail else f"{outcome:8}{name}")
        stream.flush()

    def _sum_up(self) -> None:
        counts = self.counts
        self.stdout.write(
            f"{counts['queued']} queued, {counts['skipped']} already in the library, "
            f"{counts['paired']} given ground truth."
        )
        if counts["queued"] and not Worker.objects.alive().exists():
            self.stdout.write("No worker is running: start `aedweb serve` or `aedweb worker`.")
        if counts["failed"]:
            raise CommandError(f"{counts['failed']} could not be read; see above.")


def _submit_once(path: Path, show: Show | None) -> Submission:
    status = path.stat()
    # Opening a pipe would wait for ever.
    if not path.is_file():
        raise AudioError("This is not a file.")
    identity = ascii((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()
    if known := ImportedFile.objects.filter(fingerprint=fingerprint).first():
        return Submission(known.recording, created=False)
    submission = submit(path, show=show, bulk=True)
    ImportedFile.objects.get_or_create(
        fingerprint=fingerprint, defaults={"recording": submission.recording}
    )
    return submission
