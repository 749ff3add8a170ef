"""Everything that decides how a video clip looks. Light to import."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from detection.core.events import Span
from detection.exports.captions import word_speakers
from detection.exports.episode import Episode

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
