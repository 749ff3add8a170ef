from argparse import ArgumentParser
from io import BytesIO
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from aedweb.common.formatting import timespan
from aedweb.common.outputs import check_replaceable, writing
from aedweb.common.progress import progress_bars
from aedweb.detectors.models import Detector
from aedweb.management.base import AedwebCommand
from aedweb.recordings.models import Recording, Show
from aedweb.training import fitting
from detection.annotations.times import UNIT_HELP
from detection.core.errors import ModelError
from detection.core.weights import Weights
from detection.engines import DEFAULT_ENGINE, ENGINES

FIGURES = ("before", "after", "events_before", "events_after")


class Command(AedwebCommand):
    help = "Adapt a built-in detector to recordings with ground truth, and add it to the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "recordings",
            nargs="*",
            metavar="RECORDING",
            help="the number or title of a recording in the library, or an audio file;"
            " default: all of --show's that have ground truth",
        )
        parser.add_argument(
            "--truth",
            action="append",
            default=[],
            type=Path,
            metavar="FILE",
            help="the annotations of an audio file; give it once for each, in the same order",
        )
        parser.add_argument("--unit", help=UNIT_HELP)
        parser.add_argument("--engine", choices=ENGINES, default=DEFAULT_ENGINE)
        parser.add_argument("--name", default="")
        parser.add_argument("--show", metavar="NAME", help="the show that the recordings are of")
        parser.add_argument(
            "--default",
            action="store_true",
            help="make it the show's default, unless it scores worse",
        )
        parser.add_argument("--out", type=Path, metavar="FILE", help="also export it to this file")

    def handle(self, *args: Any, **options: Any) -> None:
        show, engine, out = find_show(options["show"]), options["engine"], options["out"]
        if options["default"] and show is None:
            raise CommandError("--default needs --show.")
        if out and (out.is_dir() or not out.parent.is_dir()):
            raise CommandError(f"--out must be a file in a folder that exists, unlike {out}.")
        defaulting = show if options["default"] else None
        if out:
            check_replaceable(out, is_detector_file)
        sources = find_annotated(options["recordings"], options["truth"], show, options["unit"])
        with progress_bars() as stage:
            outcome = fitting.fit(sources, engine, defaulting, stage)
        name = options["name"] or fitting.default_name(sources, engine, show)
        detector = fitting.store(outcome, sources, name, defaulting)
        self.describe(detector)
        if out:
            with writing(out, is_detector_file) as draft:
                draft.write_bytes(detector.export())

    def describe(self, detector: Detector) -> None:
        trial = detector.trial
        self.stdout.write(f"F1 on {timespan(trial.held_out_seconds)} that a trial fit did not see:")
        rows = [["label", "events", "seconds before", "after", "events before", "after"]]
        for change in trial.changes:
            figures = ["–" if change[key] is None else f"{change[key]:.2f}" for key in FIGURES]
            rows.append([change["label"], change["events"], *figures])
        for row in rows:
            self.stdout.write("{:16} {:>6} {:>16} {:>6} {:>15} {:>6}".format(*row))
        for note in trial.notes:
            self.warn(note)
        self.stdout.write(f"Added “{detector}”, fitted on all {timespan(trial.seconds)}.")


def is_detector_file(content: bytes) -> bool:
    try:
        Weights.load(BytesIO(content))
    except ModelError:
        return False
    return True


def find_show(name: str | None) -> Show | None:
    if name is None:
        return None
    if show := Show.objects.filter(name__iexact=name).first():
        return show
    raise CommandError(f"There is no show named “{name}”.")


def find_annotated(
    names: list[str], truths: list[Path], show: Show | None, unit: str | None
) -> list[fitting.AnnotatedAudio]:
    files = [Path(name) for name in names if Path(name).is_file()]
    if len(files) != len(truths):
        raise CommandError(
            f"Each audio file needs one --truth FILE; files found: {len(files)},"
            f" --truth given: {len(truths)}."
        )
    recordings = [find_recording(name) for name in names if Path(name) not in files]
    if show and not names:
        recordings = list(show.recordings.filter(ground_truth__isnull=False).order_by("pk"))
    sources = [fitting.from_library(recording) for recording in recordings]
    for audio, truth in zip(files, truths, strict=True):
        sources.append(fitting.from_files(audio, truth, show, unit))
    if not sources:
        raise CommandError("Name recordings that have ground truth, or a --show that has some.")
    # The same audio twice would put the held-out time into the trial fit.
    return list({source.sha256: source for source in sources}.values())


def find_recording(name: str) -> Recording:
    matches = list(Recording.objects.filter(pk=name)) if name.isdecimal() else []
    matches = matches or list(Recording.objects.filter(title__iexact=name))
    if len(matches) > 1:
        numbers = ", ".join(str(recording.pk) for recording in matches)
        raise CommandError(f"Several recordings are titled “{name}”. Give a number: {numbers}.")
    if not matches:
        raise CommandError(f"“{name}” is neither a file nor a recording in the library.")
    return matches[0]
