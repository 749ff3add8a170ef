"""A clip's design, worked out once for both the renderer and the preview."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import groupby

import numpy as np
from PIL import Image

from detection.core.errors import AudioError
from detection.video import clip as design
from detection.video.canvas import Canvas, Stamp, rounded_cover, text_stamp
from detection.video.card import Wave, backdrop, cover_of, decode_artwork
from detection.video.clip import Box, Colour, VideoClip
from detection.video.footage import Footage, Framer, fitted
from detection.video.phrases import Phrase, set_phrases
from detection.video.typesetting import Glyph, missing_symbols, set_block

PLATE_OPACITY = 0.72
PLATE_RADIUS = 18
_COVER_SIDE = 640

# A voice that nobody has named is not named to the public either.
_NUMBERED = re.compile(r"(S|Speaker )\d+")

_Coat = tuple[Stamp, Colour]


class Scene:
    """Captions over `pictures` that move, or else a card."""

    def __init__(self, clip: VideoClip, pictures: Footage | None) -> None:
        footage = pictures if pictures and pictures.moving else None
        self.clip, self.footage = clip, footage
        self.size = design.SHAPES[clip.look.shape]
        excerpt = clip.excerpt
        names = [] if footage else [clip.show, *(event.speaker for event in excerpt.events)]
        missing = missing_symbols([excerpt.title, *names, *(word.text for word in excerpt.words)])
        self.warnings = [f"No font has {missing}, so it is left out."] if missing else []
        background = "black" if footage else clip.look.background
        self.palette = design.palette_of(background, clip.look.accent)
        self.muted = design.mix(self.palette.ink, self.palette.background, 0.3)
        self._artwork = None if footage else _artwork_of(clip, pictures)
        layouts = design.WITH_ARTWORK if self._artwork else design.WITHOUT_ARTWORK
        self.card = None if footage else layouts[clip.look.shape]

    @cached_property
    def phrases(self) -> list[Phrase]:
        if self.card:
            return set_phrases(self.clip.excerpt, self.card.captions, self.card.caption_size)
        return set_phrases(self.clip.excerpt, *design.OVER_FOOTAGE[self.clip.look.shape])

    def name_of(self, speaker: str) -> list[Glyph]:
        if not self.card or _NUMBERED.fullmatch(speaker):
            return []
        return set_block(speaker, self.card.speaker, design.SMALL_TEXT, self.clip.excerpt.language)

    def still(self, seconds: float) -> Canvas:
        """What lies under the captions and the waveform at a time."""
        if not self.footage:
            return self._card()
        (frame,) = self.footage.frames_at([self.clip.parts.source_time(seconds)])
        canvas = Framer(self.footage, self.size, self.clip.look.crop).convert(frame)
        _paint(canvas, self._title_over(self.footage.size_of(frame)))
        return canvas

    def frames(self, times: list[float], levels: np.ndarray) -> Iterator[Canvas]:
        """A picture for each time, valid until the next is asked for."""
        if self.footage:
            return self._footage_frames(self.footage, times)
        return self._card_frames(times, levels)

    def _card(self) -> Canvas:
        card, palette = self.card, self.palette
        assert card
        canvas = Canvas.of_image(backdrop(self.size, palette, self._artwork, card.artwork))
        for text, box, size, colour in (
            (self.clip.show, card.show, design.SMALL_TEXT, palette.accent),
            (self.clip.excerpt.title, card.title, card.title_size, palette.ink),
        ):
            glyphs = set_block(text, box, size, self.clip.excerpt.language, centred=card.centred)
            canvas.paint(text_stamp(glyphs), colour)
        return canvas

    def _card_frames(self, times: list[float], levels: np.ndarray) -> Iterator[Canvas]:
        """Only what changes is drawn again."""
        assert self.card
        clean = self._card()
        canvas = clean.copy()
        wave = Wave(levels, self.card.wave, self.palette.accent, clean)
        shown: list[_Coat] = []
        for seconds, coats in zip(times, self._captions(times), strict=True):
            if coats is not shown:
                for stamp, _ in shown:
                    canvas.restore(stamp.box, clean)
                _paint(canvas, coats)
                shown = coats
            wave.draw(canvas, seconds)
            yield canvas

    def _footage_frames(self, footage: Footage, times: list[float]) -> Iterator[Canvas]:
        framer = Framer(footage, self.size, self.clip.look.crop)
        title_over = cache(self._title_over)
        pictures = footage.frames_at(map(self.clip.parts.source_time, times))
        for frame, coats in zip(pictures, self._captions(times), strict=True):
            canvas = framer.convert(frame).copy()
            _paint(canvas, title_over(footage.size_of(frame)) + coats)
            yield canvas

    def _title_over(self, source: tuple[int, int]) -> list[_Coat]:
        """Only where it hides none of the picture."""
        box, excerpt = design.FOOTAGE_TITLE, self.clip.excerpt
        if self.clip.look.crop is not None or fitted(source, self.size).y < box.y + box.height:
            return []
        glyphs = set_block(excerpt.title, box, design.FOOTAGE_TITLE_SIZE, excerpt.language)
        return [(text_stamp(glyphs), self.palette.ink)]

    def _phrase_at(self, seconds: float) -> Phrase | None:
        begun = bisect_right(self.phrases, seconds, key=lambda phrase: phrase.span.start)
        latest = self.phrases[begun - 1] if begun else None
        return latest if latest and seconds < latest.span.end else None

    def _captions(self, times: list[float]) -> Iterator[list[_Coat]]:
        """What to paint at each time: the same list for as long as nothing changes."""
        name_stamp = cache(lambda speaker: text_stamp(self.name_of(speaker)))
        for phrase, during in groupby(times, self._phrase_at):
            if phrase is None:
                yield from ([] for _ in during)
                continue
            plates = [(_plate(box), design.BLACK) for box in phrase.plates if self.footage]
            under = plates or [(name_stamp(phrase.speaker), self.muted)]
            words = [text_stamp(glyphs) for glyphs in phrase.words]
            for begun, same in groupby(bisect_right(phrase.starts, seconds) for seconds in during):
                colours, plain = {begun - 1: self.palette.accent}, self.palette.words
                coats = under + [(x, colours.get(n, plain)) for n, x in enumerate(words)]
                yield from (coats for _ in same)


def _artwork_of(clip: VideoClip, cover: Footage | None) -> Image.Image | None:
    if clip.look.artwork is None:
        with suppress(AudioError):
            return cover.whole(0, _COVER_SIDE).image() if cover else cover_of(clip.source)
    return decode_artwork(clip.look.artwork) if clip.look.artwork else None


def _plate(box: Box) -> Stamp:
    cover = rounded_cover(box.width, box.height, PLATE_RADIUS) * PLATE_OPACITY
    return Stamp(box.x, box.y, cover.astype(np.uint8))


def _paint(canvas: Canvas, coats: Iterable[_Coat]) -> None:
    for stamp, colour in coats:
        canvas.paint(stamp, colour)
