"""Everything that decides how a video clip looks: its colours, and where things lie in pixels."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from detection.core.parts import Parts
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


@dataclass(frozen=True)
class Palette:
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
        """It changes with whatever changes the video, but not with where the source lies."""
        excerpt = self.excerpt
        speakers = list(word_speakers(excerpt.words, excerpt.events))
        shown = *self.parts, excerpt.title, excerpt.words, speakers, self.show, self.look
        return hashlib.sha256(repr(shown).encode()).hexdigest()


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
    artwork: Box | None = None
    centred: bool = True


# Phone apps lay their own controls over the top 14%, the bottom 25% and the right 13%.
WITH_ARTWORK = {
    "vertical": Layout(
        artwork=Box(310, 280, 460, 460),
        show=Box(140, 776, 800, 48),
        title=Box(140, 826, 800, 136),
        title_size=52,
        wave=Box(140, 984, 800, 144),
        speaker=Box(140, 1156, 800, 52),
        captions=Box(140, 1212, 800, 224),
        caption_size=84,
    ),
    "square": Layout(
        artwork=Box(90, 90, 300, 300),
        show=Box(436, 104, 554, 48),
        title=Box(436, 160, 554, 216),
        title_size=54,
        wave=Box(90, 468, 900, 168),
        speaker=Box(90, 690, 900, 52),
        captions=Box(90, 748, 900, 224),
        caption_size=84,
        centred=False,
    ),
    "wide": Layout(
        artwork=Box(140, 220, 640, 640),
        show=Box(880, 200, 900, 48),
        title=Box(880, 254, 900, 152),
        title_size=58,
        wave=Box(880, 436, 900, 152),
        speaker=Box(880, 618, 900, 52),
        captions=Box(880, 672, 900, 224),
        caption_size=84,
    ),
}
WITHOUT_ARTWORK = {
    "vertical": Layout(
        show=Box(140, 400, 800, 48),
        title=Box(140, 456, 800, 250),
        title_size=64,
        wave=Box(140, 760, 800, 300),
        speaker=Box(140, 1136, 800, 52),
        captions=Box(140, 1196, 800, 240),
        caption_size=88,
    ),
    "square": Layout(
        show=Box(90, 110, 900, 48),
        title=Box(90, 164, 900, 160),
        title_size=58,
        wave=Box(90, 380, 900, 240),
        speaker=Box(90, 684, 900, 52),
        captions=Box(90, 744, 900, 232),
        caption_size=88,
    ),
    "wide": Layout(
        show=Box(310, 120, 1300, 48),
        title=Box(310, 172, 1300, 164),
        title_size=62,
        wave=Box(360, 380, 1200, 240),
        speaker=Box(310, 680, 1300, 52),
        captions=Box(310, 736, 1300, 240),
        caption_size=92,
    ),
}
# Over a source's pictures: the captions and their size.
OVER_FOOTAGE = {
    "vertical": (Box(164, 1216, 752, 216), 78),
    "square": (Box(110, 810, 860, 190), 66),
    "wide": (Box(360, 810, 1200, 190), 66),
}
# In a vertical clip, fitted pictures lie this far down the spare height, under the title.
FOOTAGE_DROP = 0.43
FOOTAGE_TITLE = Box(140, 290, 800, 230)
FOOTAGE_TITLE_SIZE = 60
SMALL_TEXT = 36
