"""A show's two colours, made into a set that can be read."""

from dataclasses import dataclass

import numpy as np
from PIL import ImageColor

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
