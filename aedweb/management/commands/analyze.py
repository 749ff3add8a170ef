from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from aedweb.common.outputs import check_replaceable, set_aside, writing
from aedweb.management.base import AedwebCommand, progress_bars
from detection import analyze, load_detector
from detection.core.detector import Weights
from detection.core.errors import DetectionError
from detection.core.runtime import Runtime
from detection.core.transcript import QUALITIES, USUAL
from detection.engines import DEFAULT_ENGINE, ENGINES
from detection.exports.rows import is_analysis_output, to_json, to_tsv
from detection.interpret.passages import USUAL_LENGTH, check_length
from detection.result import TRANSCRIPT_FORMATS


def add_word_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--language", default="", help="such as en or ja; default: detect it")
    add("--names", default="", help="spellings to prefer, between commas")
    add("--quality", choices=QUALITIES, default=USUAL, help="of the words; the best are slowest")
    add("--transcript", type=Path, metavar="FILE", help="your own, as SRT, WebVTT or JSON")
    add("--fillers", action="store_true", help='keep "uh" and "um" in captions and text')


def word_options(options: dict[str, Any], extent: str = "all") -> dict[str, Any]:
    if options["transcript"] and (len(options["files"]) > 1 or options.get("words")):
        raise CommandError("--transcript gives all the words of one file.")
    chosen = {"transcript": options["transcript"] or extent, "names": options["names"].split(",")}
    return chosen | {key: options[key] for key in ("language", "quality")}


class Command(AedwebCommand):
    help = "Find events, hot spots and words in audio, video or transcripts, without the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", type=Path, metavar="FILE")
        add("--out", default=Path(), type=Path, metavar="DIR")
        add("--format", choices=("tsv", "json", *TRANSCRIPT_FORMATS), default="tsv")
        detector = parser.add_mutually_exclusive_group()
        detector.add_argument("--engine", choices=ENGINES, default=DEFAULT_ENGINE)
        detector.add_argument("--detector", type=Path, metavar="FILE", help="an exported detector")
        add("--penalty", type=float, help="a constant penalty weight for bic")
        add("--speakers", type=int, metavar="N", help="how many people speak")
        add_word_arguments(parser)
        add("--passage-length", type=float, default=USUAL_LENGTH, metavar="SECONDS", help="20-120")
        words = parser.add_mutually_exclusive_group()
        extent = partial(words.add_argument, dest="words", action="store_const")
        extent("--no-transcript", const="none", help="skip the words")
        extent("--hot-spot-words", const="hot_spots", help="transcribe only around the hot spots")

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
        self.for_each_file(options["files"], partial(self.analyse, weights))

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
        format = self.options["format"]
        target = self.options["out"] / f"{name}.{format}"
        # Before the work as well as after it, so that nobody waits for a refusal.
        check_replaceable(target, is_analysis_output)
        # A TSV needs only the words that decide tokens.
        extent = self.options["words"] or ("tokens" if format == "tsv" else "all")
        with progress_bars(path.name) as stages:
            result = analyze(
                path,
                detector=weights,
                passage_length=self.options["passage_length"],
                speakers=self.options["speakers"],
                runtime=Runtime(threads=settings.CORES),
                progress=stages,
                **word_options(self.options, extent),
            )
        for warning in result.warnings:
            self.warn(f"{path}: warning: {warning}")
        if format not in TRANSCRIPT_FORMATS:
            text = to_tsv(result.findings.events) if format == "tsv" else to_json(result.to_dict())
        elif result.words_failed:
            raise DetectionError("No transcript was written.")
        else:
            text = result.to_text(format, fillers=self.options["fillers"])
        with writing(target, is_analysis_output) as draft:
            draft.write_bytes(content := text.encode())
            if copy := set_aside(target, content):
                self.warn(f"The earlier {target} is kept as {copy.name}.")
        found = result.findings
        self.stdout.write(f"{target}: {len(found.events)} events, {len(found.hot_spots)} hot spots")
