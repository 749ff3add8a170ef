import gc
import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from aedweb.management.base import AedwebCommand
from detection.annotations.times import UNIT_HELP
from detection.evaluation.evaluate import evaluate
from detection.evaluation.event_based import DEFAULT_OVERLAP

# Reading makes a few objects a row and no cycles; collecting as often as usual doubles the time.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class Command(AedwebCommand):
    help = "Score one or more systems' detections against ground truth: files, folders or zips."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("truth", type=Path, help="a file in any supported format, or a folder")
        about = "the same for each system; recordings are paired with the truth by name"
        add("detections", type=Path, nargs="+", help=about)
        add("--json", action="store_true", help="print JSON instead of tables")
        about = "events match above this intersection over union (default: %(default)s)"
        add("--overlap", type=float, default=DEFAULT_OVERLAP, help=about)
        add("--label", action="append", help="score only this label; repeat it")
        about = "also score these labels, which were annotated but never occur; or all"
        add("--labels", action="append", default=[], metavar="A,B", help=about)
        add("--recording", help="score only this one of several recordings")
        add(
            "--missing",
            choices=("skip", "miss"),
            help="leave out a recording without output, or count it as missed"
            " (default: refuse, but miss for a single table that names its recordings)",
        )
        add("--unit", help=UNIT_HELP)

    def handle(self, *args: Any, overlap: float, **options: Any) -> None:
        if not 0 <= overlap < 1:
            raise CommandError("--overlap must be at least 0 and less than 1.")
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        extra = [label.strip() for listed in options["labels"] for label in listed.split(",")]
        chosen = {"labels": options["label"], "extra_labels": list(filter(None, extra))}
        chosen |= {name: options[name] for name in ("recording", "missing", "unit")}
        card = evaluate(options["truth"], *options["detections"], overlap=overlap, **chosen)
        for warning in card.warnings:
            self.warn(f"Warning: {warning}")
        self.stdout.write(json.dumps(card.to_dict()) if options["json"] else repr(card))
