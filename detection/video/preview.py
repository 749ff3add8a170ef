"""A clip for a browser to play without rendering it: stills, and what to draw over them."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import uharfbuzz as hb

from detection.audio.sidecars import HOP
from detection.core.errors import AudioError
from detection.core.events import SPEECH, Event, Parts, Span, Word
from detection.exports.episode import EpisodeContent
from detection.video.canvas import Canvas
from detection.video.card import BAR_WIDTH, LEVELS_A_SECOND, bars, wave_levels
from detection.video.clip import Look, VideoClip
from detection.video.footage import fitted, footage_of
from detection.video.render import PLATE_OPACITY, PLATE_RADIUS, Scene
from detection.video.typesetting import UNITS, Glyph

_STILL_SCALE = 2
_SOURCE_SIDE = 1920
_SAMPLE_WORDS = (" This", " is", " how", " captions", " look")


def still(clip: VideoClip, seconds: float) -> bytes:
    """A JPEG of half the size."""
    return _jpeg(Scene(clip, footage_of(clip.source)).still(seconds))


def source_still(clip: VideoClip, seconds: float) -> bytes:
    """A JPEG of the source's whole picture, on which to place the frame."""
    if not (footage := footage_of(clip.source)):
        raise AudioError("This recording has no pictures.")
    return _jpeg(footage.whole(clip.parts.source_time(seconds), _SOURCE_SIDE))


def sample(show: str, look: Look) -> bytes:
    """A JPEG of a made-up card, for choosing a show's look."""
    words = [Word(Span(n, n + 1), text) for n, text in enumerate(_SAMPLE_WORDS)]
    turns = [Event(Span(0, 9), SPEECH, speaker="The speaker’s name")]
    excerpt = EpisodeContent("The title of the clip", 9, turns, words=words)
    look = replace(look, artwork=look.artwork or b"")
    clip = VideoClip(Path(), Parts([Span(0, 9)]), excerpt, show, look)
    levels = 0.3 + 0.7 * np.abs(np.sin(0.45 * np.arange(200)))
    return _jpeg(next(Scene(clip, None).frames([3.5], levels)))


def storyboard(clip: VideoClip, peaks: np.ndarray) -> dict[str, Any]:
    """As JSON, in the clip's pixels and seconds. `peaks` has one every `HOP`, cuts included.

    Text is a list of `[outline, size, x, y]`, where `outline` indexes the SVG paths in `outlines`.
    """
    scene, start = Scene(clip, footage_of(clip.source)), clip.parts.span.start
    source = scene.footage and scene.footage.size_of(*scene.footage.frames_at([start]))
    heard = [
        peaks[round((x.start - start) / HOP) :][: round((at + x.duration) / HOP) - round(at / HOP)]
        for x, at in clip.parts.placed()
    ]
    outlines: dict[tuple[hb.Font, int], int] = {}

    def text(glyphs: list[Glyph]) -> list[tuple[float, ...]]:
        return [
            (outline, glyph.size / UNITS, round(glyph.x, 1), round(glyph.y, 1))
            for glyph in glyphs
            for outline in [outlines.setdefault((glyph.font, glyph.id), len(outlines))]
        ]

    phrases = [
        {
            "start": phrase.span.start,
            "end": phrase.span.end,
            "speaker": phrase.speaker,
            "starts": phrase.starts,
            "words": [text(word) for word in phrase.words],
            "plates": phrase.plates if source else [],
        }
        for phrase in scene.phrases
    ]
    names = {name: text(scene.name_of(name)) for name in {x.speaker for x in scene.phrases}}
    wave = scene.card and {
        "bars": bars(scene.card.wave),
        "width": BAR_WIDTH,
        "middle": scene.card.wave.y + scene.card.wave.height / 2,
        "rate": LEVELS_A_SECOND,
        "levels": wave_levels(np.concatenate(heard)).round(2).tolist(),
    }
    inks = {"words": scene.palette.words, "spoken": scene.palette.accent, "name": scene.muted}
    colours = {name: (*x, 1.0) for name, x in inks.items()} | {"plate": (0, 0, 0, PLATE_OPACITY)}
    return {
        "parts": [{"start": x.start, "end": x.end, "at": at} for x, at in clip.parts.placed()],
        "size": scene.size,
        "source": source,
        "picture": source and fitted(source, scene.size),
        "colours": {name: "rgb({} {} {} / {})".format(*x) for name, x in colours.items()},
        "plateRadius": PLATE_RADIUS,
        "phrases": phrases,
        "names": names,
        "wave": wave,
        "outlines": [_outline(*glyph) for glyph in outlines],
        "warnings": scene.warnings,
    }


def _jpeg(canvas: Canvas) -> bytes:
    output = io.BytesIO()
    canvas.image(_STILL_SCALE).save(output, "JPEG", quality=88)
    return output.getvalue()


def _outline(font: hb.Font, glyph: int) -> str:
    def command(letter: str) -> Any:
        return lambda *given: given[-1].append(letter + " ".join(f"{x:.0f}" for x in given[:-1]))

    pen = hb.DrawFuncs()
    pen.set_move_to_func(command("M"))
    pen.set_line_to_func(command("L"))
    pen.set_quadratic_to_func(command("Q"))
    pen.set_cubic_to_func(command("C"))
    pen.set_close_path_func(command("Z"))
    commands: list[str] = []
    font.draw_glyph(glyph, pen, commands)
    return "".join(commands)
