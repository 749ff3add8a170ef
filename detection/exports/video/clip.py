"""Everything that decides how a video clip looks. Light to import."""

from dataclasses import dataclass
from pathlib import Path

from detection.core.events import Span
from detection.exports.episode import Episode

SHAPES = {"vertical": (1080, 1920), "square": (1080, 1080), "wide": (1920, 1080)}
BACKGROUND = "#161a33"
ACCENT = "#ffc83d"


@dataclass(frozen=True)
class Look:
    """`crop` places the frame on a source's pictures, from 0 (left or top) to 1; None fits them.

    Without `artwork`, the source's own cover is used if it has one.
    """

    shape: str = "vertical"
    crop: float | None = None
    artwork: Path | None = None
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
