from argparse import ArgumentParser
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from aedweb.cli import prepare_database
from aedweb.common.formatting import timespan
from aedweb.common.forms import plain_text
from aedweb.common.outputs import check_replaceable, writing
from aedweb.management.base import AedwebCommand, progress_bars
from aedweb.recordings.models import Recording, find_show
from aedweb.training import fitting
from detection.annotations.times import UNIT_HELP
from detection.core.detector import Weights
from detection.core.errors import ModelError
from detection.engines import DEFAULT_ENGINE, ENGINES


class Command(AedwebCommand):
    help = "Adapt a built-in detector to recordings with ground truth, for the site or a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        about = "numbers or titles in the library, or audio files; default: --show's with truth"
        add("recordings", nargs="*", metavar="RECORDING", help=about)
        about = "the annotations of an audio file; give it once for each, in the same order"
        add("--truth", action="append", default=[], type=Path, metavar="FILE", help=about)
        add("--unit", help=UNIT_HELP)
        add("--engine", choices=ENGINES, default=DEFAULT_ENGINE)
        add("--name", default="")
        add("--show", metavar="NAME", help="the show that the recordings are of")
        add("--default", action="store_true", help="make it the show's default, unless it is worse")
        add("--out", type=Path, metavar="FILE", help="write it here, and do not add it to the site")

    def handle(self, *args: Any, out: Path | None, unit: str | None, **options: Any) -> None:
        names, truths, engine = options["recordings"], options["truth"], options["engine"]
        if options["default"] and (out or not options["show"]):
            raise CommandError("--default needs --show, and cannot go with --out.")
        if out and (out.is_dir() or not out.parent.is_dir()):
            raise CommandError(f"--out must be a file in a folder that exists, unlike {out}.")
        if out:
            check_replaceable(out, is_detector_file)
        files = [Path(name) for name in names if Path(name).is_file()]
        if len(files) != len(truths):
            counts = f"files found: {len(files)}, --truth given: {len(truths)}"
            raise CommandError(f"Each audio file needs one --truth FILE; {counts}.")
        pairs = zip(files, truths, strict=True)
        sources = [fitting.AnnotatedAudio(plain_text(x.stem), x, truth) for x, truth in pairs]
        show = None
        if not out or options["show"] or len(names) > len(files):
            if self._called_from_command_line:  # type: ignore[attr-defined]
                prepare_database()
            named = options["show"]
            if named and not (show := find_show(named)):
                raise CommandError(f"There is no show named “{named}”.")
            chosen = [find_recording(name) for name in names if Path(name) not in files]
            if show and not names:
                chosen = list(show.recordings.filter(ground_truth__isnull=False).order_by("pk"))
            uploads = [fitting.as_uploaded(source, show, unit) for source in sources]
            sources = fitting.from_library(dict.fromkeys(chosen)) + uploads
        if not sources:
            raise CommandError("Name recordings that have ground truth, or a --show that has some.")
        defaulting = show if options["default"] else None
        with progress_bars() as stage:
            trained = fitting.fit(sources, engine, defaulting, stage, unit=unit)
        name, notes = options["name"] or fitting.default_name(sources, engine, show), []
        if out:
            with writing(out, is_detector_file) as draft:
                replace(trained, name=plain_text(name)).save(draft)
        else:
            detector = fitting.store(trained, sources, name, defaulting)
            notes = detector.trial.notes
        self.stdout.write(repr(trained))
        for warning in dict.fromkeys([*trained.warnings, *notes]):
            self.warn(warning)
        done = f"Wrote {out}" if out else f"Added “{detector}”"
        self.stdout.write(f"{done}, fitted on all {timespan(trained.seconds)}.")


def is_detector_file(content: bytes) -> bool:
    try:
        Weights.load(BytesIO(content))
    except ModelError:
        return False
    return True


def find_recording(name: str) -> Recording:
    matches = list(Recording.objects.filter(pk=name)) if name.isdecimal() else []
    matches = matches or list(Recording.objects.filter(title__iexact=name))
    if len(matches) > 1:
        numbers = ", ".join(str(recording.pk) for recording in matches)
        raise CommandError(f"Several recordings are titled “{name}”. Give a number: {numbers}.")
    if not matches:
        raise CommandError(f"“{name}” is neither a file nor a recording in the library.")
    return matches[0]
