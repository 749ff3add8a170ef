"""Writing a clip as MP4: H.264 and levelled AAC, with the index first."""

import math
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from detection.audio.clips import ClipSound, first_chunk
from detection.audio.decode import SpanReader
from detection.audio.encoder import AudioEncoder, Encoding, open_output
from detection.audio.loudness import levelled
from detection.audio.peaks import HOP
from detection.core.streams import windows
from detection.video.card import wave_levels
from detection.video.clip import VideoClip
from detection.video.footage import DEFAULT_RATE, footage_of
from detection.video.scene import Scene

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


def write_video(
    clip: VideoClip,
    out: Path,
    *,
    progress: Callable[[float], object] = lambda _: None,
    threads: int = 1,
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
                for block in blocks:
                    encoder.write(block)
                container.mux(pictures.encode(None))
                encoder.finish()
            if 8 * out.stat().st_size <= MOST_BITS_A_SECOND * len(times) / rate:
                break
        return scene.warnings


def _peaks(sound: ClipSound) -> np.ndarray:
    """The largest amplitude of every whole `HOP`, and then of what is left, if only nothing."""
    amplitudes = chain((np.abs(block).max(axis=0) for block in sound), [np.zeros(1)])
    return np.array([hop.max() for hop in windows(amplitudes, round(HOP * sound.rate))], float)
