"""A clip for a browser to play without rendering it: stills, and what to draw over them."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import uharfbuzz as hb

from detection.core.errors import AudioError
from detection.core.events import SPEECH, Event, Span, Word
from detection.core.parts import Parts
from detection.exports.episode import EpisodeContent
from detection.video.canvas import Canvas
from detection.video.card import BAR_WIDTH, LEVELS_A_SECOND, bars, wave_levels
from detection.video.clip import Colour, Look, VideoClip
from detection.video.footage import Framer, fitted, open_footage
from detection.video.scene import PLATE_OPACITY, PLATE_RADIUS, Scene
from detection.video.typesetting import UNITS, Glyph

_STILL_SCALE = 2
_SOURCE_SIZE = (1920, 1920)
_SAMPLE_WORDS = (" This", " is", " how", " captions", " look")


def still(clip: VideoClip, seconds: float) -> bytes:
    """A JPEG of half the size."""
    with open_footage(clip.source) as footage:
        return _jpeg(Scene(clip, footage).still(seconds))


def source_still(clip: VideoClip, seconds: float) -> bytes:
    """A JPEG of the source's whole picture, on which to place the frame."""
    with open_footage(clip.source) as footage:
        if not footage:
            raise AudioError("This recording has no pictures.")
        frame = footage.key_frame(clip.parts.source_time(seconds))
        box = fitted(footage.size_of(frame), _SOURCE_SIZE)
        return _jpeg(Framer(footage, (box.width, box.height), 0).convert(frame))


def sample(show: str, look: Look) -> bytes:
    """A JPEG of a made-up card, for choosing a show's look."""
    words = [Word(Span(n, n + 1), text) for n, text in enumerate(_SAMPLE_WORDS)]
    turns = [Event(Span(0, 9), SPEECH, speaker="The speaker’s name")]
    excerpt = EpisodeContent("The title of the clip", 9, turns, words=words)
    clip = VideoClip(
        Path(), Parts.of(Span(0, 9)), excerpt, show, replace(look, artwork=look.artwork or b"")
    )
    levels = 0.3 + 0.7 * np.abs(np.sin(0.45 * np.arange(200)))
    return _jpeg(next(Scene(clip, None).frames([3.5], levels)))


def storyboard(clip: VideoClip, peaks: np.ndarray) -> dict[str, Any]:
    """As JSON, in the clip's pixels and seconds. `peaks` are the clip's, one every `HOP`.

    Text is a list of `[outline, size, x, y]`, where `outline` indexes the SVG paths in `outlines`.
    """
    with open_footage(clip.source) as footage:
        scene = Scene(clip, footage)
        source = footage.size_of(footage.key_frame(clip.parts.span.start)) if footage else None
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
        "levels": wave_levels(peaks).round(2).tolist(),
    }
    palette = scene.palette
    return {
        "size": scene.size,
        "source": source,
        "picture": source and fitted(source, scene.size),
        "colours": {
            "words": _css(palette.words),
            "spoken": _css(palette.accent),
            "name": _css(scene.muted),
            "plate": _css((0, 0, 0), PLATE_OPACITY),
        },
        "plateRadius": PLATE_RADIUS,
        "phrases": phrases,
        "names": names,
        "wave": wave,
        "outlines": [_outline(*glyph) for glyph in outlines],
        "warnings": scene.warnings,
    }


def _jpeg(canvas: Canvas) -> bytes:
    output = io.BytesIO()
    canvas.image(max(2, canvas.width // _STILL_SCALE)).save(output, "JPEG", quality=88)
    return output.getvalue()


def _css(colour: Colour, opacity: float = 1) -> str:
    return "rgb({} {} {} / {})".format(*colour, opacity)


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
