"""The audio card: a show's artwork, its backdrop and the moving waveform."""

import io
from contextlib import suppress

import numpy as np
from av.stream import Disposition
from PIL import Image, ImageFilter, ImageOps

from detection.audio.media import open_container
from detection.audio.sidecars import HOP
from detection.core.errors import AudioError, DetectionError
from detection.video.canvas import Canvas, Stamp, rounded_cover
from detection.video.clip import BLACK, MAX_ARTWORK_BYTES, Box, Colour, Palette, VideoClip, mix
from detection.video.footage import Footage

MAX_PIXELS = 36_000_000
_SIDE = 640
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
_GLOW = 0.24
# What is blurred is drawn this many times smaller.
_COARSE = 8

LEVELS_A_SECOND = 30
BAR_WIDTH = 12
_PITCH = 24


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


def artwork_of(clip: VideoClip, cover: Footage | None) -> Image.Image | None:
    """The look's, or else the source's one picture, or the first in its tags that can be read."""
    if clip.look.artwork is not None:
        return decode_artwork(clip.look.artwork) if clip.look.artwork else None
    with suppress(AudioError), open_container(clip.source) as container:
        if cover:
            return cover.whole(0, _SIDE).image()
        for stream in container.streams.video:
            if stream.disposition & Disposition.attached_pic:
                with suppress(DetectionError):
                    return decode_artwork(bytes(next(container.demux(stream))))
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
    shadow, left, top = Image.new("L", small), x // _COARSE, (y + 20) // _COARSE
    shadow.paste(110, (left, top, left + artwork.width // _COARSE, top + artwork.height // _COARSE))
    image.paste(BLACK, mask=shadow.filter(ImageFilter.GaussianBlur(3)))
    image = image.resize(size, Image.Resampling.BILINEAR)
    image.paste(artwork, (x, y), Image.fromarray(rounded_cover(*artwork.size, box.width / 16)))
    return image


def wave_levels(peaks: np.ndarray) -> np.ndarray:
    """From the largest amplitude of every `HOP` to levels from 0 to 1, whatever the volume."""
    firsts = np.arange(0, len(peaks), 1 / HOP / LEVELS_A_SECOND).astype(int)
    levels = np.maximum.reduceat(np.append(peaks, 0), firsts if len(firsts) else [0])
    return (levels / max(float(np.quantile(levels, 0.95)), 1e-4)).clip(max=1) ** 0.6


def bars(box: Box) -> list[tuple[int, int, float]]:
    """Each bar's left edge, how many levels it lags, and its height in pixels at full level."""
    side = (box.width - BAR_WIDTH) // _PITCH // 2
    middle = box.x + (box.width - BAR_WIDTH) // 4 * 2
    return [
        (middle + n * _PITCH, abs(n), box.height * (1 - 0.8 * (abs(n) / side) ** 2))
        for n in range(-side, side + 1)
    ]


class Wave:
    """The sound's level, rippling outwards from the middle bar.

    A bar of each height is painted once; after that, frames only copy pixels.
    """

    def __init__(self, levels: np.ndarray, box: Box, colour: Colour, clean: Canvas) -> None:
        self._box, self._colour, self._clean, self._scratch = box, colour, clean, clean.copy()
        self._lefts, lags, reaches = zip(*bars(box), strict=True)
        self._lags, self._reaches = np.array(lags), np.array(reaches)
        self._levels = np.pad(levels, (max(lags), 1))
        self._dot = rounded_cover(BAR_WIDTH, BAR_WIDTH, BAR_WIDTH / 2)
        self._painted: dict[int, list[np.ndarray]] = {}
        self._shown = [0] * len(lags)

    def draw(self, canvas: Canvas, seconds: float) -> None:
        now = min(round(seconds * LEVELS_A_SECOND) + self._lags.max(), len(self._levels) - 1)
        heights = (self._levels[now - self._lags] * self._reaches // 4 * 4).clip(min=BAR_WIDTH)
        planes = canvas.within(self._box)
        for number, height in enumerate(heights.astype(int).tolist()):
            if height != self._shown[number]:
                self._shown[number] = height
                left = self._lefts[number] - self._box.x
                for plane, row, step in zip(planes, self._row(height), (1, 2, 2), strict=True):
                    columns = slice(left // step, (left + BAR_WIDTH) // step)
                    plane[:, columns] = row[:, columns]

    def _row(self, height: int) -> list[np.ndarray]:
        """The box with every bar at one height."""
        if height not in self._painted:
            box, half = self._box, BAR_WIDTH // 2
            middle = np.full((height - BAR_WIDTH, BAR_WIDTH), 255, np.uint8)
            bar = np.vstack([self._dot[:half], middle, self._dot[half:]])
            cover = np.tile(np.pad(bar, ((0, 0), (0, _PITCH - BAR_WIDTH))), len(self._lefts))
            self._scratch.restore(box, self._clean)
            top = box.y + (box.height - height) // 2
            self._scratch.paint((Stamp(self._lefts[0], top, cover), self._colour))
            self._painted[height] = [plane.copy() for plane in self._scratch.within(box)]
        return self._painted[height]
