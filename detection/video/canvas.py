"""Painting straight onto the encoder's planes, so that no frame is converted from RGB."""

from collections.abc import Sequence
from functools import cache

import av
import numpy as np
import uharfbuzz as hb
from PIL import Image, ImageDraw

from detection.video.clip import Box, Colour
from detection.video.typesetting import UNITS, Glyph

# From RGB to BT.709 in the limited range.
_TO_YUV = np.array(
    [[0.1826, 0.6142, 0.062], [-0.1006, -0.3386, 0.4392], [0.4392, -0.3989, -0.0403]]
)
_OVERSAMPLING = 4
Coat = tuple["Stamp", Colour]


class Stamp:
    """A shape at a place. `cover` is how much of each pixel it hides, from 0 to 255."""

    def __init__(self, x: int, y: int, cover: np.ndarray) -> None:
        height, width = cover.shape
        # Colour has half the resolution, so a stamp lies on even pixels.
        if x % 2 or y % 2 or width % 2 or height % 2:
            cover = np.pad(cover, ((y % 2, (y + height) % 2), (x % 2, (x + width) % 2)))
        self.box = Box(x - x % 2, y - y % 2, cover.shape[1], cover.shape[0])
        fine = (cover.astype(np.int16) + 1) >> 1
        rows = fine[::2] + fine[1::2]
        coarse = (rows[:, ::2] + rows[:, 1::2]) >> 2
        # Out of 128, so that blending fits in 16 bits.
        self.weights = fine, coarse, coarse


class Canvas:
    """A yuv420p picture."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._pixels = pixels
        self.width, self.height = pixels.shape[1], pixels.shape[0] * 2 // 3
        colour = pixels[self.height :].reshape(2, self.height // 2, self.width // 2)
        self._planes = pixels[: self.height], colour[0], colour[1]

    @classmethod
    def of_image(cls, image: Image.Image) -> "Canvas":
        frame = av.VideoFrame.from_numpy_buffer(np.array(image), "rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
        return cls(frame.to_ndarray())

    def copy(self) -> "Canvas":
        return Canvas(self._pixels.copy())

    def frame(self) -> av.VideoFrame:
        """It shares the pixels."""
        return av.VideoFrame.from_numpy_buffer(self._pixels, "yuv420p")

    def image(self, shrink: int = 1) -> Image.Image:
        width, height = self.width // shrink, self.height // shrink
        frame = self.frame().reformat(width, height, "rgb24", "ITU709", interpolation="AREA")
        return Image.fromarray(frame.to_ndarray())

    def paint(self, *coats: Coat) -> None:
        for stamp, colour in coats:
            planes = self.within(stamp.box)
            for pixels, weights, value in zip(planes, stamp.weights, _yuv(colour), strict=True):
                change = np.subtract(value, pixels, dtype=np.int16)
                change *= weights[: change.shape[0], : change.shape[1]]
                change >>= 7
                np.add(pixels, change, out=pixels, casting="unsafe")

    def paste(self, frame: av.VideoFrame, x: int, y: int) -> None:
        box = Box(x, y, frame.width, frame.height)
        for pixels, plane in zip(self.within(box), frame.planes, strict=True):
            rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
            pixels[...] = rows[:, : plane.width]

    def restore(self, box: Box, clean: "Canvas") -> None:
        for pixels, original in zip(self.within(box), clean.within(box), strict=True):
            pixels[...] = original

    def within(self, box: Box) -> list[np.ndarray]:
        """A view of each plane."""
        x, y, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
        return [
            plane[y // step : bottom // step, x // step : right // step]
            for plane, step in zip(self._planes, (1, 2, 2), strict=True)
        ]


def text_stamp(glyphs: Sequence[Glyph]) -> Stamp:
    raster = hb.RasterDraw()
    for glyph in glyphs:
        scale = glyph.size / UNITS
        raster.transform = scale, 0, 0, -scale, glyph.x, glyph.y
        raster.draw_glyph(glyph.font, glyph.id)
    image = raster.render()
    x, y, width, height, stride = image.extents
    if not width or not height:
        return Stamp(0, 0, np.zeros((0, 0), np.uint8))
    cover = np.frombuffer(image.buffer, np.uint8).reshape(height, stride)[:, :width]
    # Stacked marks may reach past the picture's edge.
    return Stamp(max(0, x), max(0, y), cover[max(0, -y) :, max(0, -x) :])


def rounded_cover(width: int, height: int, radius: float) -> np.ndarray:
    """A rectangle with smooth round corners."""
    image = Image.new("L", (width * _OVERSAMPLING, height * _OVERSAMPLING))
    corners = 0, 0, image.width - 1, image.height - 1
    ImageDraw.Draw(image).rounded_rectangle(corners, radius * _OVERSAMPLING, fill=255)
    return np.asarray(image.reduce(_OVERSAMPLING))


@cache
def _yuv(colour: Colour) -> list[int]:
    return [round(value) for value in _TO_YUV @ colour + (16, 128, 128)]
