import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from tqdm import tqdm

from aedweb.detectors.runtime import runtime
from detection.audio.decode import AudioStream
from detection.core.errors import DetectionError, ModelError
from detection.core.evidence import Evidence
from detection.core.rules import Rules
from detection.core.runtime import Progress
from detection.core.weights import Weights
from detection.engines import DEFAULT_ENGINE, ENGINES, builtin_weights, load_engine
from detection.engines.base import Engine
from detection.engines.checking import check_weights
from detection.pipeline import interpret, measure, spans_to_transcribe, token_candidates
from detection.results import to_json, write_tsv
from detection.transcript.words import add_words


class Command(BaseCommand):
    help = "Find events and hot spots in audio or video files, without the site."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--out", required=True, type=Path, metavar="DIR")
        parser.add_argument("--format", choices=["tsv", "json"], default="tsv")
        detector = parser.add_mutually_exclusive_group()
        detector.add_argument("--engine", choices=ENGINES, default=DEFAULT_ENGINE)
        detector.add_argument("--detector", type=Path, metavar="FILE", help="an exported detector")
        parser.add_argument("--penalty", type=float, help="a constant penalty weight for bic")
        parser.add_argument("--speakers", type=int, metavar="N", help="how many people speak")
        parser.add_argument("--language", default="", help="such as en or ja; default: detect it")
        parser.add_argument("--no-transcript", action="store_true", help="skip the words")

    def handle(self, *args: Any, **options: Any) -> None:
        self.options = options
        try:
            weights = self.chosen_weights()
            options["out"].mkdir(parents=True, exist_ok=True)
            with progress_bar("Downloading the encoder") as progress:
                engine = load_engine(weights, runtime(on_download=progress))
        except (DetectionError, OSError) as error:
            raise CommandError(error) from error
        failures = 0
        for path, name in output_names(options["files"]).items():
            try:
                self.analyse(path, options["out"] / f"{name}.{options['format']}", engine)
            except (DetectionError, OSError) as error:
                self.stderr.write(f"{path}: {error}")
                failures += 1
        if failures:
            raise CommandError(f"{failures} of {len(options['files'])} files failed.")

    def chosen_weights(self) -> Weights:
        file, penalty, speakers = (self.options[x] for x in ("detector", "penalty", "speakers"))
        weights = Weights.load(file) if file else builtin_weights(self.options["engine"])
        if file:
            check_weights(weights)
        if speakers is not None and speakers < 1:
            raise CommandError("--speakers must be 1 or more.")
        if penalty is not None:
            if weights.engine != "bic" or not penalty > 0:
                raise CommandError("--penalty must be above 0, and is for the bic engine only.")
            weights = replace(weights, settings={**weights.settings, "penalty": penalty})
        return replace(weights, rules=replace(weights.rules, speaker_count=speakers))

    def analyse(self, path: Path, target: Path, engine: Engine) -> None:
        rules = engine.weights.rules
        with progress_bar(path.name) as progress:
            evidence = measure(AudioStream(path), engine, progress=progress)
        if not self.options["no_transcript"]:
            evidence = self.with_words(evidence, path, rules)
        findings = interpret(evidence, rules, evidence.transcript)
        with target.open("w", encoding="utf-8", newline="") as file:
            if self.options["format"] == "json":
                json.dump(to_json(evidence, findings), file, ensure_ascii=False, indent=1)
            else:
                write_tsv(findings.events, file)
        for warning in evidence.warnings:
            self.stderr.write(f"{path}: warning: {warning}", self.style.WARNING)
        self.stdout.write(
            f"{target}: {len(findings.events)} events, {len(findings.hot_spots)} hot spots"
        )

    def with_words(self, evidence: Evidence, path: Path, rules: Rules) -> Evidence:
        # A TSV has no text, so it needs only the words that confirm or veto a token.
        wanted = spans_to_transcribe if self.options["format"] == "json" else token_candidates
        if not (spans := wanted(evidence, rules)):
            return evidence
        try:
            with progress_bar(f"{path.name}: words") as progress:
                models, language = runtime(on_download=progress), self.options["language"]
                return replace(
                    evidence,
                    transcript=add_words(
                        evidence.transcript,
                        evidence,
                        path,
                        spans,
                        models,
                        language=language,
                        progress=progress,
                    ),
                )
        except ModelError as error:
            return replace(evidence, warnings=(*evidence.warnings, f"No words: {error}"))


def output_names(paths: list[Path]) -> dict[Path, str]:
    """Files that share a name, such as a/talk.mp3 and b/talk.wav, give "talk" and "talk-2"."""
    stems = {path.stem.casefold() for path in paths}
    names: dict[Path, str] = {}
    taken: set[str] = set()
    for path in dict.fromkeys(paths):
        name, number = path.stem, 1
        while name.casefold() in (taken if number == 1 else taken | stems):
            number += 1
            name = f"{path.stem}-{number}"
        names[path] = name
        taken.add(name.casefold())
    return names


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Appears only once the work has reported progress and taken a moment."""
    layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"
    interval = 0.1 if sys.stderr.isatty() else 5
    with tqdm(desc=title, total=1.0, bar_format=layout, delay=0.01, mininterval=interval) as bar:

        def show(fraction: float) -> None:
            bar.update(fraction - bar.n)

        yield show
