import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from aedweb.common.outputs import check_replaceable, writing
from aedweb.detectors.models import runtime
from aedweb.management.base import AedwebCommand, progress_bars
from aedweb.management.commands.analyze import add_word_arguments, word_options
from detection import analyze, load_detector
from detection.annotations.times import parse_time
from detection.core.errors import DetectionError
from detection.core.events import Clip, Parts, Span, clock, intersect_spans
from detection.core.runtime import Progress
from detection.engines import DEFAULT_ENGINE
from detection.exports.captions import write_srt
from detection.exports.episode import clip_title
from detection.exports.sound import write_clip
from detection.interpret.cuts import tightened
from detection.pipeline import Decisions
from detection.video import clip as design
from detection.video.card import decode_artwork
from detection.video.clip import Look, VideoClip
from detection.video.render import write_video


def _colour(text: str) -> str:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise ArgumentTypeError("a colour looks like 1a2b3c")
    return f"#{text.removeprefix('#')}"


def _time(text: str) -> float:
    if (seconds := parse_time(text)) is None or seconds < 0:
        raise ArgumentTypeError("a time looks like 1:02:05, 2:05.5, 2m5s or 125")
    return seconds


class Command(AedwebCommand):
    help = "Cut the best clips of audio or video files, with subtitles, without the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", type=Path, metavar="FILE")
        add("--out", required=True, type=Path, metavar="DIR")
        add("--top", type=int, default=5, metavar="N", help="of hot spots and passages")
        add("--from", type=_time, metavar="TIME", help="cut this stretch instead, such as 2:05")
        add("--to", type=_time, default=math.inf, metavar="TIME", help="default: the file's end")
        add("--tighten", action="store_true", help="remove fillers, stutters and long pauses")
        add("--format", choices=("mp4", "mp3", "wav"), default="mp4")
        add("--shape", choices=design.SHAPES, default=design.DEFAULT_SHAPE)
        add("--crop", type=float, metavar="0..1", help="crop the pictures; 0.5 is their middle")
        add("--title", default="", help="default: each clip's draft title")
        add("--show", default="", help="the show's name")
        add("--artwork", type=Path, metavar="IMAGE", help="default: the file's own cover")
        add("--background", type=_colour, default=design.BACKGROUND, metavar="RRGGBB")
        add("--accent", type=_colour, default=design.ACCENT, metavar="RRGGBB")
        add("--detector", default=DEFAULT_ENGINE, help="an engine's name, or an exported detector")
        add_word_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.options, self.stretch = options, Span(options["from"] or 0, options["to"])
        self.is_own = options["from"] is not None or options["to"] < math.inf
        if self.stretch.duration <= 0:
            raise CommandError("--to must come after --from.")
        self.look, self.weights = self.chosen_look(), load_detector(options["detector"])
        options["out"].mkdir(parents=True, exist_ok=True)
        self.for_each_file(options["files"], self.cut)

    def chosen_look(self) -> Look:
        options, artwork = self.options, None
        if not 1 <= options["top"] <= 99:
            raise CommandError("--top must lie between 1 and 99.")
        if not 0 <= (options["crop"] or 0) <= 1:
            raise CommandError("--crop must lie between 0 and 1.")
        if options["artwork"]:
            with options["artwork"].open("rb") as file:
                decode_artwork(artwork := file.read(design.MAX_ARTWORK_BYTES + 1))
        colours = options["background"], options["accent"]
        return Look(options["shape"], options["crop"], artwork, *colours)

    def cut(self, path: Path, name: str) -> None:
        options = self.options
        own = "-".join(clock(x).replace(":", ".") for x in astuple(self.stretch) if x < math.inf)
        labels = [own] if self.is_own else [f"{x + 1:02}" for x in range(options["top"])]
        targets = [options["out"] / f"{name}-{x}.{options['format']}" for x in labels]
        # Before the work as well as after it, so that nobody waits for a refusal.
        for target in targets:
            check_replaceable(target)
            check_replaceable(target.with_suffix(".srt"))
        for clip, target in zip(self.best_clips(path), targets, strict=False):
            with progress_bars(target.name) as stages, writing(target) as draft:
                warnings = self.write(clip, draft, stages("Rendering"))
            with writing(target.with_suffix(".srt")) as draft:
                draft.write_bytes(write_srt(clip.excerpt).encode())
            self.report(target, warnings)
            self.stdout.write(f"{target}: {' to '.join(map(clock, astuple(clip.parts.span)))}")

    def best_clips(self, path: Path) -> Iterator[VideoClip]:
        options, chosen = self.options, word_options(self.options)
        chosen |= {"detector": self.weights, "stretch": astuple(self.stretch)}
        with progress_bars(path.name) as stages:
            result = analyze(path, runtime=runtime(), progress=stages, **chosen)
        if result.words_failed:
            raise DetectionError(result.warnings[-1])
        self.report(path, result.warnings)
        if self.is_own:
            if not (own := intersect_spans([self.stretch], [Span(0, result.duration)])):
                raise DetectionError(f"--from lies past the end, {clock(result.duration)}.")
            best = replace(result.findings, decisions=Decisions(clips=[Clip(Parts(own))])).clips
        elif len(best := result.findings.best[: options["top"]]) < options["top"]:
            self.report(path, [f"Found {len(best)} of {options['top']} hot spots or passages."])
        episode = replace(result.episode, fillers=options["fillers"])
        for spot in best:
            parts = Parts([spot.span.rounded()])
            if options["tighten"]:
                parts = tightened(parts, episode.words, episode.events, path, episode.language)
            title = options["title"] or spot.title or path.stem
            yield VideoClip(path, parts, episode.excerpt(parts, title), options["show"], self.look)

    def write(self, clip: VideoClip, out: Path, progress: Progress) -> list[str]:
        if (format := self.options["format"]) == "mp4":
            return write_video(clip, out, progress=progress, threads=runtime().threads)
        title, shared = clip.excerpt.title, self.options["title"] or clip.source.stem
        title = clip_title(shared, clip.parts.span) if title == shared else title
        write_clip(clip.source, [clip.parts], out, format, title=title, show=clip.show or shared)
        return []

    def report(self, path: Path, warnings: Any) -> None:
        for warning in warnings:
            self.warn(f"{path}: warning: {warning}")
