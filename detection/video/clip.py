"""Everything that decides how a video clip looks: its colours, and where things lie in pixels."""

import hashlib
from dataclasses import dataclass, replace
from itertools import accumulate, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from detection.core.events import Parts
from detection.exports.captions import word_speakers
from detection.exports.episode import EpisodeContent

SHAPES = {"vertical": (1080, 1920), "square": (1080, 1080), "wide": (1920, 1080)}
DEFAULT_SHAPE = "vertical"
MAX_ARTWORK_BYTES = 10 * 2**20
BACKGROUND = "#161a33"
ACCENT = "#ffc83d"

Colour = tuple[int, int, int]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
_DARK_INK = (18, 20, 28)
# WCAG asks for 3 in large text; the backdrop is not of one colour.
_LEAST_CONTRAST = 4.0
_LEAST_DIFFERENCE = 90


class Palette(NamedTuple):
    """`words` is for the caption's other words, and `accent` for the one being spoken."""

    background: Colour
    ink: Colour
    words: Colour
    accent: Colour


def palette_of(background: str, accent: str) -> Palette:
    """A show's two colours, made into a set that can be read."""
    ground, mark = (ImageColor.getrgb(colour)[:3] for colour in (background, accent))
    ink = max(WHITE, _DARK_INK, key=lambda colour: _contrast(colour, ground))
    towards_ink = (mix(mark, ink, share / 10) for share in range(10))
    mark = next((x for x in towards_ink if _contrast(x, ground) >= _LEAST_CONTRAST), ink)
    stands_out = np.abs(np.subtract(mark, ink)).max() > _LEAST_DIFFERENCE
    return Palette(ground, ink, ink if stands_out else mix(ink, ground, 0.45), mark)


def mix(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(one, other, strict=True))
    return red, green, blue


def _contrast(one: Colour, other: Colour) -> float:
    darker, lighter = sorted(
        float(np.dot((np.array(colour) / 255) ** 2.2, (0.2126, 0.7152, 0.0722)))
        for colour in (one, other)
    )
    return (lighter + 0.05) / (darker + 0.05)


@dataclass(frozen=True)
class Look:
    """`crop` places the frame on a source's pictures, from 0 (left or top) to 1; None fits them.

    `artwork` is an image file's content. Without it, the source's cover is used if it has one.
    """

    shape: str = DEFAULT_SHAPE
    crop: float | None = None
    artwork: bytes | None = None
    background: str = BACKGROUND
    accent: str = ACCENT


@dataclass(frozen=True)
class VideoClip:
    """`excerpt` holds the title, and the words and turns with times from the clip's start."""

    source: Path
    parts: Parts
    excerpt: EpisodeContent
    show: str = ""
    look: Look = Look()

    @property
    def digest(self) -> str:
        """What the video shows, wherever the source lies, and after a space how its text is set."""
        excerpt = self.excerpt
        speakers = list(word_speakers(excerpt.words, excerpt))
        shown = *self.parts, excerpt.title, excerpt.words, speakers, self.show, self.look
        return f"{hashlib.sha256(repr(shown).encode()).hexdigest()} in {excerpt.language}"


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Layout:
    """The card for sound alone. Boxes that are redrawn lie on even pixels, as colour does."""

    show: Box
    title: Box
    title_size: int
    wave: Box
    speaker: Box
    captions: Box
    caption_size: int
    artwork: Box | None
    centred: bool = True


def _column(
    x: int, y: int, width: int, *, title: int, wave: int, gap: int, artwork: Box | None = None
) -> Layout:
    """From the top down, with a `gap` on each side of the waveform. The rest are heights."""
    heights = 52, title, gap, wave, gap, 56, 224
    tops = accumulate(heights, initial=y)
    show, head, _, bars, _, speaker, captions = map(Box, repeat(x), tops, repeat(width), heights)
    return Layout(show, head, 54 if artwork else 62, bars, speaker, captions, 86, artwork)


# Phone apps lay their own controls over the top 14%, the bottom 35% and the right 13%.
WITH_ARTWORK = {
    "vertical": _column(140, 624, 800, title=140, wave=92, gap=20, artwork=Box(380, 276, 320, 320)),
    "square": replace(
        _column(90, 200, 900, title=160, wave=168, gap=56, artwork=Box(90, 90, 300, 300)),
        show=Box(436, 104, 554, 48),
        title=Box(436, 160, 554, 216),
        centred=False,
    ),
    "wide": _column(880, 200, 900, title=152, wave=152, gap=30, artwork=Box(140, 220, 640, 640)),
}
WITHOUT_ARTWORK = {
    "vertical": _column(140, 308, 800, title=240, wave=260, gap=46),
    "square": _column(90, 110, 900, title=160, wave=240, gap=60),
    "wide": _column(310, 120, 1300, title=164, wave=240, gap=52),
}
# Over a source's pictures: the captions and their size.
OVER_FOOTAGE = {
    "vertical": (Box(164, 1052, 752, 182), 72),
    "square": (Box(110, 810, 860, 190), 66),
    "wide": (Box(360, 810, 1200, 190), 66),
}
# In a vertical clip, fitted pictures lie this far down the spare height, under the title.
FOOTAGE_DROP = 0.337
FOOTAGE_TITLE = Box(140, 278, 800, 160)
FOOTAGE_TITLE_SIZE = 60
SMALL_TEXT = 36
