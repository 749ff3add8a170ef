"""A clip's scene, which the preview shares, and writing it as MP4: H.264 and levelled AAC."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from detection.audio.decode import SpanReader
from detection.audio.loudness import levelled
from detection.audio.sidecars import HOP
from detection.core.runtime import Progress, no_progress
from detection.core.streams import windows
from detection.exports.sound import AudioEncoder, ClipSound, Encoding, first_chunk, open_output
from detection.video import clip as design
from detection.video.canvas import Canvas, Coat, Stamp, rounded_cover, text_stamp
from detection.video.card import Wave, artwork_of, backdrop, wave_levels
from detection.video.clip import Box, VideoClip
from detection.video.footage import DEFAULT_RATE, Footage, Framer, fitted, footage_of
from detection.video.typesetting import Glyph, Phrase, missing_symbols, set_block, set_phrases

PLATE_OPACITY = 0.72
PLATE_RADIUS = 18

# A voice that nobody has named is not named to the public either.
_NUMBERED = re.compile(r"(S|Speaker )\d+")
_BT709 = dict.fromkeys(("colorspace", "color_primaries", "color_trc"), "bt709")
# Rate control and the slower presets cost more than they give. B-frames would need an edit list.
_QUICK = {"preset": "ultrafast", "coder": "cabac", "8x8dct": "1", "color_range": "tv", **_BT709}
CARD_ENCODING = _QUICK | {"qp": "21"}
_MOVING = _QUICK | {"x264-params": "deblock=0,0:subme=1"}
FOOTAGE_ENCODING = _MOVING | {"qp": "22"}
# Grain can take a fixed quantiser past what platforms accept. Such a clip is encoded again.
MOST_BITS_A_SECOND = 20e6
_CAPPED_ENCODING = _MOVING | {"crf": "23", "maxrate": "12M", "bufsize": "24M"}
SOUND_ENCODING = {"aac_coder": "fast", "aac_pns": "0", "aac_tns": "0"}
_SOUND_RATE = 48_000
# Instagram takes no edit list, and at most 128 kbit/s of sound, which the encoder may overshoot.
_MUXING = {"movflags": "faststart", "use_editlist": "0"}
_BIT_RATES = {1: "96k", 2: "120k"}
# Each holds frames of its own.
_MOST_THREADS = 4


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
        self._artwork = None if footage else artwork_of(clip, pictures)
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
        return next(self._footage_frames([seconds], [[]])) if self.footage else self._card()

    def frames(self, times: list[float], levels: np.ndarray) -> Iterator[Canvas]:
        """A picture for each time, valid until the next is asked for."""
        if self.footage:
            return self._footage_frames(times, self._captions(times))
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
            canvas.paint((text_stamp(glyphs), colour))
        return canvas

    def _card_frames(self, times: list[float], levels: np.ndarray) -> Iterator[Canvas]:
        """Only what changes is drawn again."""
        assert self.card
        clean = self._card()
        canvas = clean.copy()
        wave = Wave(levels, self.card.wave, self.palette.accent, clean)
        shown: list[Coat] = []
        for seconds, coats in zip(times, self._captions(times), strict=True):
            if coats is not shown:
                for stamp, _ in shown:
                    canvas.restore(stamp.box, clean)
                canvas.paint(*coats)
                shown = coats
            wave.draw(canvas, seconds)
            yield canvas

    def _footage_frames(self, times: list[float], over: Iterable[list[Coat]]) -> Iterator[Canvas]:
        assert self.footage
        framer = Framer(self.footage, self.size, self.clip.look.crop)
        title_over = cache(self._title_over)
        pictures = self.footage.frames_at(map(self.clip.parts.source_time, times))
        for frame, coats in zip(pictures, over, strict=True):
            canvas = framer.convert(frame).copy()
            canvas.paint(*title_over(self.footage.size_of(frame)), *coats)
            yield canvas

    def _title_over(self, source: tuple[int, int]) -> list[Coat]:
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

    def _captions(self, times: list[float]) -> Iterator[list[Coat]]:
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


def _plate(box: Box) -> Stamp:
    cover = rounded_cover(box.width, box.height, PLATE_RADIUS) * PLATE_OPACITY
    return Stamp(box.x, box.y, cover.astype(np.uint8))


def write_video(
    clip: VideoClip, out: Path, *, progress: Progress = no_progress, threads: int = 1
) -> list[str]:
    """Returns warnings. `progress` is told the fraction done, and stops the work by raising."""
    threads = min(threads, _MOST_THREADS)
    with SpanReader(clip.source) as reader:
        scene = Scene(clip, footage_of(clip.source, threads))
        channels = min(len(first_chunk(reader, clip.parts).samples), 2)
        options = SOUND_ENCODING | {"b": _BIT_RATES[channels]}
        encoding = Encoding("mp4", "aac", _SOUND_RATE, channels, options, _MUXING)
        sound = ClipSound(reader, clip.parts, encoding, lambda: None)
        peaks = _peaks(sound)
        rate = scene.footage.rate if scene.footage else DEFAULT_RATE
        times = [float(n / rate) for n in range(math.ceil((len(peaks) - 1) * HOP * rate) or 1)]
        for options in (FOOTAGE_ENCODING, _CAPPED_ENCODING) if scene.footage else (CARD_ENCODING,):
            with open_output(out, encoding, clip.excerpt.title, clip.show) as container:
                pictures: Any = container.add_stream("libx264", rate, options, pix_fmt="yuv420p")
                pictures.width, pictures.height = scene.size
                pictures.thread_type, pictures.thread_count = "FRAME", threads
                encoder = AudioEncoder(container, encoding)
                blocks = levelled(sound, sound.rate, sound.channels)
                for number, canvas in enumerate(scene.frames(times, wave_levels(peaks))):
                    progress(number / len(times))
                    if encoder.written <= times[number] * sound.rate:
                        encoder.write(next(blocks, np.zeros(0)))
                    frame = canvas.frame()
                    frame.pts = number
                    container.mux(pictures.encode(frame))
                encoder.finish(blocks)
                container.mux(pictures.encode(None))
            if 8 * out.stat().st_size <= MOST_BITS_A_SECOND * len(times) / rate:
                break
        return scene.warnings


def _peaks(sound: ClipSound) -> np.ndarray:
    """The largest amplitude of every whole `HOP`, and then of what is left, if only nothing."""
    amplitudes = chain((np.abs(block).max(axis=0) for block in sound), [np.zeros(1)])
    return np.array([hop.max() for hop in windows(amplitudes, round(HOP * sound.rate))], float)
