from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from aedweb.common.outputs import check_replaceable, for_each_file, set_aside, writing
from aedweb.common.progress import progress_bars
from aedweb.detectors.models import runtime
from aedweb.management.base import AedwebCommand
from detection import analyze, load_detector
from detection.core.errors import DetectionError
from detection.core.weights import Weights
from detection.engines import DEFAULT_ENGINE, ENGINES
from detection.exports.rows import is_analysis_output, to_json, to_tsv
from detection.interpret.passages import USUAL_LENGTH, check_length
from detection.result import TRANSCRIPT_FORMATS

# For each format: the words that it needs, and its text. A TSV needs those that decide tokens.
FORMATS: dict[str, Any] = {
    "tsv": ("tokens", lambda result: to_tsv(result.findings.events)),
    "json": ("all", lambda result: to_json(result.to_dict())),
    **{key: ("all", methodcaller("to_text", key)) for key in TRANSCRIPT_FORMATS},
}


class Command(AedwebCommand):
    help = "Find events, hot spots and words in audio or video files, without the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--out", required=True, type=Path, metavar="DIR")
        parser.add_argument("--format", choices=FORMATS, default="tsv")
        detector = parser.add_mutually_exclusive_group()
        detector.add_argument("--engine", choices=ENGINES, default=DEFAULT_ENGINE)
        detector.add_argument("--detector", type=Path, metavar="FILE", help="an exported detector")
        parser.add_argument("--penalty", type=float, help="a constant penalty weight for bic")
        parser.add_argument("--speakers", type=int, metavar="N", help="how many people speak")
        parser.add_argument("--language", default="", help="such as en or ja; default: detect it")
        parser.add_argument("--names", default="", help="spellings to prefer, between commas")
        parser.add_argument(
            "--passage-length",
            type=float,
            default=USUAL_LENGTH,
            metavar="SECONDS",
            help="20 to 120",
        )
        words = parser.add_mutually_exclusive_group()
        words.add_argument(
            "--no-transcript",
            dest="words",
            action="store_const",
            const="none",
            help="skip the words",
        )
        words.add_argument(
            "--hot-spot-words",
            dest="words",
            action="store_const",
            const="hot_spots",
            help="transcribe only around the hot spots",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.options = options
        if options["words"] == "none" and options["format"] in TRANSCRIPT_FORMATS:
            raise CommandError(f"--format {options['format']} needs the transcript.")
        try:
            check_length(options["passage_length"])
            weights = self.chosen_weights()
            options["out"].mkdir(parents=True, exist_ok=True)
        except (DetectionError, OSError, ValueError) as error:
            raise CommandError(error) from error
        for_each_file(self, options["files"], partial(self.analyse, weights))

    def chosen_weights(self) -> Weights:
        file, penalty, speakers = (self.options[x] for x in ("detector", "penalty", "speakers"))
        weights = load_detector(file or self.options["engine"])
        if speakers is not None and speakers < 1:
            raise CommandError("--speakers must be 1 or more.")
        if penalty is None:
            return weights
        if weights.engine != "bic" or not penalty > 0:
            raise CommandError("--penalty must be above 0, and is for the bic engine only.")
        return replace(weights, settings={**weights.settings, "penalty": penalty})

    def analyse(self, weights: Weights, path: Path, name: str) -> None:
        target = self.options["out"] / f"{name}.{self.options['format']}"
        # Before the work as well as after it, so that nobody waits for a refusal.
        check_replaceable(target, is_analysis_output)
        words, write = FORMATS[self.options["format"]]
        with progress_bars(path.name) as stages:
            result = analyze(
                path,
                detector=weights,
                transcript=self.options["words"] or words,
                language=self.options["language"],
                names=self.options["names"].split(","),
                passage_length=self.options["passage_length"],
                speakers=self.options["speakers"],
                runtime=runtime(),
                progress=stages,
            )
        for warning in result.warnings:
            self.warn(f"{path}: warning: {warning}")
        if result.words_failed and self.options["format"] in TRANSCRIPT_FORMATS:
            raise DetectionError("No transcript was written.")
        with writing(target, is_analysis_output) as draft:
            draft.write_bytes(content := write(result).encode())
            if copy := set_aside(target, content):
                self.warn(f"The earlier {target} is kept as {copy.name}.")
        found = result.findings
        self.stdout.write(f"{target}: {len(found.events)} events, {len(found.hot_spots)} hot spots")
