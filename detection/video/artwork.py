"""A show's artwork, and the backdrop that is made from it."""

import io
from pathlib import Path

import numpy as np
from av.stream import Disposition
from PIL import Image, ImageFilter, ImageOps

from detection.audio.media import open_container
from detection.core.errors import DetectionError
from detection.video.canvas import rounded_cover
from detection.video.clip import MAX_ARTWORK_BYTES
from detection.video.colours import BLACK, Palette, mix
from detection.video.layout import Box

MAX_PIXELS = 36_000_000
_SIDE = 640
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
_GLOW = 0.24
# What is blurred is drawn this many times smaller.
_COARSE = 8


def decode_artwork(data: bytes) -> Image.Image:
    """Upright, in RGB, and no larger than a clip shows it."""
    if len(data) > MAX_ARTWORK_BYTES:
        raise DetectionError("The artwork is larger than the limit of 10 MB.")
    too_large = DetectionError("The artwork has more than the limit of 36 million pixels.")
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise too_large
        image.draft("RGB", (_SIDE, _SIDE))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "I;16":
            image = image.point(lambda value: value / 256).convert("L")
        image = image if image.mode in ("RGB", "RGBA") else image.convert("RGBA")
        image = ImageOps.contain(image, (_SIDE, _SIDE), Image.Resampling.LANCZOS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise DetectionError("The artwork is not a whole JPEG, PNG, WebP or GIF image.") from error
    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")


def cover_of(source: Path) -> Image.Image | None:
    """The picture in a file's tags, if it has one that can be read."""
    with open_container(source) as container:
        for stream in container.streams.video:
            if stream.disposition & Disposition.attached_pic:
                try:
                    return decode_artwork(bytes(next(container.demux(stream))))
                except DetectionError:
                    continue
    return None


def backdrop(
    size: tuple[int, int], palette: Palette, artwork: Image.Image | None, box: Box | None
) -> Image.Image:
    """The background colour, lit from the top by the artwork or the accent, under the artwork."""
    small = size[0] // _COARSE, size[1] // _COARSE
    glow = Image.new("RGB", small, mix(palette.background, palette.ink, 0.45))
    if artwork:
        glow = ImageOps.fit(artwork, small).filter(ImageFilter.GaussianBlur(small[0] / 9))
    fade = Image.linear_gradient("L").resize(small).point(lambda down: (255 - down * 0.8) * _GLOW)
    image = Image.composite(glow, Image.new("RGB", small, palette.background), fade)
    if not (artwork and box):
        return image.resize(size, Image.Resampling.BILINEAR)
    artwork = ImageOps.contain(artwork, box[2:], Image.Resampling.LANCZOS)
    x, y = box.x + (box.width - artwork.width) // 2, box.y + (box.height - artwork.height) // 2
    image.paste(BLACK, mask=_shadow(small, Box(x, y + 20, *artwork.size)))
    image = image.resize(size, Image.Resampling.BILINEAR)
    image.paste(artwork, (x, y), Image.fromarray(rounded_cover(*artwork.size, box.width / 16)))
    return image


def _shadow(size: tuple[int, int], box: Box) -> Image.Image:
    x, y, width, height = (value // _COARSE for value in box)
    cover = np.zeros(size[::-1], np.uint8)
    cover[y : y + height, x : x + width] = 110
    return Image.fromarray(cover).filter(ImageFilter.GaussianBlur(3))
