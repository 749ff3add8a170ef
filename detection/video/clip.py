"""Everything that decides how a video clip looks. Light to import."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageColor

from detection.core.events import Span
from detection.exports.captions import word_speakers
from detection.exports.episode import Episode

# A show's two colours, made into a set that can be read.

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


SHAPES = {"vertical": (1080, 1920), "square": (1080, 1080), "wide": (1920, 1080)}
DEFAULT_SHAPE = "vertical"
MAX_ARTWORK_BYTES = 10 * 2**20
BACKGROUND = "#161a33"
ACCENT = "#ffc83d"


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
    span: Span
    excerpt: Episode
    show: str = ""
    look: Look = Look()

    @property
    def digest(self) -> str:
        """It changes with whatever changes the video, but not with where the source lies."""
        excerpt = self.excerpt
        speakers = list(word_speakers(excerpt.words, excerpt.events))
        shown = self.span, excerpt.title, excerpt.words, speakers, self.show, self.look
        return hashlib.sha256(repr(shown).encode()).hexdigest()
