import csv
import io
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from aedweb.management.base import AedwebCommand
from detection.annotations import read_annotations
from detection.annotations.times import UNIT_HELP, UnitError
from detection.core.errors import AnnotationError


class Command(AedwebCommand):
    help = "Print what an annotation file says as TSV, with its labels as written."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a file in any supported format")
        parser.add_argument("--unit", help=UNIT_HELP)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            annotations = read_annotations(file, options["unit"])
        except AnnotationError as error:
            hint = " Give it with --unit." if isinstance(error, UnitError) else ""
            raise CommandError(f"{file}: {error}{hint}") from error
        if isinstance(sys.stdout, io.TextIOWrapper):
            # The output is a file format, so it must not depend on the locale.
            sys.stdout.reconfigure(encoding="utf-8")
        writer = csv.writer(self.stdout, delimiter="\t", lineterminator="\n")
        writer.writerow(["onset", "offset", "event_label", "speaker", "gender", "recording"])
        for row in annotations.rows:
            times = round(row.span.start, 9), round(row.span.end, 9)
            writer.writerow([*times, row.label, row.speaker, row.gender, row.recording])
        for warning in annotations.warnings:
            self.warn(f"Warning: {warning}")
        for row in annotations.unannotated:
            where = f" in {row.recording}" if len(annotations.recordings) > 1 else ""
            self.warn(f"Warning: {row.span.start:g} to {row.span.end:g} s{where} is not annotated.")
        if annotations.approximate:
            self.warn("Warning: this format gives only approximate times for sounds.")
