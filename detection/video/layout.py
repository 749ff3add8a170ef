"""Where things lie in each shape, in pixels."""

from dataclasses import dataclass
from typing import NamedTuple


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Layout:
    """The card for sound alone. Boxes that are redrawn lie on even pixels, as colour does."""

    artwork: Box | None
    show: Box
    title: Box
    title_size: int
    wave: Box
    speaker: Box
    captions: Box
    caption_size: int
    centred: bool = True


# Phone apps lay their own controls over the top 14%, the bottom 25% and the right 13%.
_WITH_ARTWORK = {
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
_WITHOUT_ARTWORK = {
    "vertical": Layout(
        artwork=None,
        show=Box(140, 400, 800, 48),
        title=Box(140, 456, 800, 250),
        title_size=64,
        wave=Box(140, 760, 800, 300),
        speaker=Box(140, 1136, 800, 52),
        captions=Box(140, 1196, 800, 240),
        caption_size=88,
    ),
    "square": Layout(
        artwork=None,
        show=Box(90, 110, 900, 48),
        title=Box(90, 164, 900, 160),
        title_size=58,
        wave=Box(90, 380, 900, 240),
        speaker=Box(90, 684, 900, 52),
        captions=Box(90, 744, 900, 232),
        caption_size=88,
    ),
    "wide": Layout(
        artwork=None,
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


def card_layout(shape: str, has_artwork: bool) -> Layout:
    return (_WITH_ARTWORK if has_artwork else _WITHOUT_ARTWORK)[shape]
