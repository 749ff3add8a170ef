"""The moving waveform: the sound's level ripples outwards from the middle bar."""

import numpy as np

from detection.audio.peaks import HOP
from detection.video.canvas import Canvas, Stamp, rounded_cover
from detection.video.colours import Colour
from detection.video.layout import Box

LEVELS_A_SECOND = 30
BAR_WIDTH = 12
_PITCH = 24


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
    """A bar of each height is painted once; after that, frames only copy pixels."""

    def __init__(self, levels: np.ndarray, box: Box, colour: Colour, clean: Canvas) -> None:
        self._box, self._colour, self._clean = box, colour, clean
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
            row = Canvas(np.empty((box.height * 3 // 2, box.width), np.uint8))
            planes = row.within(Box(0, 0, box.width, box.height))
            for plane, original in zip(planes, self._clean.within(box), strict=True):
                plane[...] = original
            row.paint(
                Stamp(self._lefts[0] - box.x, (box.height - height) // 2, cover), self._colour
            )
            self._painted[height] = planes
        return self._painted[height]
