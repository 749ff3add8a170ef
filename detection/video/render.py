"""Writing a clip as MP4: H.264 and levelled AAC, with the index first."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from av.container import OutputContainer

from detection.audio.clips import ClipSound, first_chunk
from detection.audio.decode import SpanReader
from detection.audio.encoder import AudioEncoder, Encoding, open_output
from detection.audio.loudness import levelled
from detection.audio.peaks import HOP
from detection.core.streams import windows
from detection.video.card import wave_levels
from detection.video.clip import VideoClip
from detection.video.footage import DEFAULT_RATE, open_footage
from detection.video.scene import Scene

_BT709 = {
    "colorspace": "bt709",
    "color_primaries": "bt709",
    "color_trc": "bt709",
    "color_range": "tv",
}
# A card hardly moves, so a search for motion finds nothing and a fixed quantiser is enough.
CARD_ENCODING = {"preset": "ultrafast", "qp": "21", "x264-params": "cabac=1:8x8dct=1", **_BT709}
FOOTAGE_ENCODING = {
    "preset": "superfast",
    "crf": "22",
    "maxrate": "12M",
    "bufsize": "24M",
    **_BT709,
}
SOUND_ENCODING = {"aac_coder": "fast", "aac_pns": "0", "aac_tns": "0"}
_SOUND_RATE = 48_000
_BITS_A_CHANNEL = 96_000
# Each holds frames of its own.
_MOST_THREADS = 4


def write_video(
    clip: VideoClip,
    out: Path,
    *,
    progress: Callable[[float], object] = lambda _: None,
    threads: int = 1,
) -> list[str]:
    """Returns warnings. `progress` is told the fraction done, and stops the work by raising."""
    threads = min(threads, _MOST_THREADS)
    with SpanReader(clip.source) as reader, open_footage(clip.source, threads) as footage:
        scene = Scene(clip, footage)
        channels = min(len(first_chunk(reader, clip.parts).samples), 2)
        options = SOUND_ENCODING | {"b": str(_BITS_A_CHANNEL * channels)}
        encoding = Encoding("mp4", "aac", _SOUND_RATE, channels, options, {"movflags": "faststart"})
        sound = ClipSound(reader, clip.parts, encoding, lambda: None)
        peaks = _peaks(sound)
        rate = footage.rate if footage else DEFAULT_RATE
        times = [float(n / rate) for n in range(math.ceil((len(peaks) - 1) * HOP * rate) or 1)]
        with open_output(out, encoding, clip.excerpt.title, clip.show) as container:
            pictures = _add_pictures(container, scene, rate, threads)
            encoder = AudioEncoder(container, encoding)
            blocks = levelled(sound, sound.rate, sound.channels)
            for number, canvas in enumerate(scene.frames(times, wave_levels(peaks))):
                progress(number / len(times))
                if encoder.written <= times[number] * sound.rate:
                    encoder.write(next(blocks, np.zeros(0)))
                frame = canvas.frame()
                frame.pts = number
                container.mux(pictures.encode(frame))
            for block in blocks:
                encoder.write(block)
            container.mux(pictures.encode(None))
            encoder.finish()
        return scene.warnings


def _peaks(sound: ClipSound) -> np.ndarray:
    """The largest amplitude of every whole `HOP`, and then of what is left, if only nothing."""
    amplitudes = chain((np.abs(block).max(axis=0) for block in sound), [np.zeros(1)])
    return np.array([hop.max() for hop in windows(amplitudes, round(HOP * sound.rate))], float)


def _add_pictures(container: OutputContainer, scene: Scene, rate: Fraction, threads: int) -> Any:
    options = FOOTAGE_ENCODING if scene.footage else CARD_ENCODING
    width, height = scene.size
    stream: Any = container.add_stream(
        "libx264", rate, options, width=width, height=height, pix_fmt="yuv420p"
    )
    stream.thread_type, stream.thread_count = "FRAME", threads
    return stream
