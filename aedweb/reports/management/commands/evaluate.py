import gc
import json
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from aedweb.reports.pairing import Pairing, pair_up
from aedweb.reports.printing import figures_as_text
from aedweb.reports.wording import some
from detection.core.errors import AnnotationError
from detection.core.events import SILENCE
from detection.metrics.comparison import Comparison
from detection.metrics.evaluation import evaluate, in_label_order
from detection.metrics.overlap import DEFAULT_OVERLAP

# Reading makes a few objects a row and no cycles; collecting as often as usual doubles the time.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class Command(BaseCommand):
    help = "Score detections against ground truth: two annotation files, or two folders of them."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("truth", type=Path, help="a file in any supported format, or a folder")
        parser.add_argument("detections", type=Path, help="the same; paired with the truth by name")
        parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
        parser.add_argument(
            "--overlap",
            type=float,
            default=DEFAULT_OVERLAP,
            help="events match above this intersection over union (default: %(default)s)",
        )
        parser.add_argument(
            "--label",
            action="append",
            help="score only this label; repeat it for each that the truth is complete for",
        )
        parser.add_argument("--recording", help="score only this one of several recordings")

    def handle(self, *args: Any, overlap: float, **options: Any) -> None:
        if not 0 <= overlap < 1:
            raise CommandError("--overlap must be at least 0 and less than 1.")
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            pairing = pair_up(options["truth"], options["detections"], options["recording"])
        except AnnotationError as error:
            raise CommandError(error) from error
        labels = _labels_to_score(pairing, options["label"])
        comparisons = (Comparison(truth, found, labels=labels) for truth, found in pairing.pairs)
        figures = evaluate(comparisons, overlap).to_json(labels)
        for warning in pairing.warnings:
            self.stderr.write(f"Warning: {warning}", self.style.WARNING)
        if options["json"]:
            self.stdout.write(json.dumps(figures | _about(pairing)))
        else:
            heading = f"Recordings scored: {len(pairing.pairs)}\n"
            self.stdout.write("\n".join([heading, *figures_as_text(figures)]))


def _labels_to_score(pairing: Pairing, chosen: list[str] | None) -> set[str]:
    true = {event.label for truth, _ in pairing.pairs for event in truth}
    detected = {event.label for _, found in pairing.pairs for event in found}
    if chosen:
        if absent := in_label_order(set(chosen) - true - detected):
            pairing.warnings.append(f"Neither side has the label {some(absent)}.")
        return set(chosen)
    # Most annotators leave silence unmarked, so a detector that marks it is not wrong.
    extra = detected - true - {SILENCE}
    if extra:
        pairing.warnings.append(
            f"The truth has no {some(in_label_order(extra))}, so every detection of them is a"
            " false alarm. If they were not annotated, name the labels that were with --label."
        )
    return true | extra


def _about(pairing: Pairing) -> dict[str, Any]:
    return {
        "recordings": len(pairing.pairs),
        "without_detections": pairing.without_detections,
        "without_truth": pairing.without_truth,
        "warnings": pairing.warnings,
    }
