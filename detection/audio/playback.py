"""The copy that browsers play: AAC in MP4, whose index makes seeking exact."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from detection.audio.chunks import Resampler, frame_of


class PlaybackCopy:
    def __init__(self, container: av.container.OutputContainer, source_rate: int) -> None:
        self._rate = 32_000 if source_rate > 24_000 else 16_000
        self._container = container
        self._stream = container.add_stream(
            "aac", rate=self._rate, options={"aac_coder": "fast"}, layout="mono", bit_rate=64000
        )
        self._resampler = Resampler(self._rate)
        self._written = 0

    def write(self, mono: np.ndarray, rate: int) -> None:
        self._encode(self._resampler.convert(mono, rate))

    def finish(self) -> None:
        self._encode(self._resampler.flush())
        self._container.mux(self._stream.encode(None))

    def _encode(self, samples: np.ndarray) -> None:
        if samples.size:
            frame = frame_of(samples, self._rate)
            frame.pts = self._written
            self._written += frame.samples
            self._container.mux(self._stream.encode(frame))


@contextmanager
def playback_copy(path: Path, source_rate: int) -> Iterator[PlaybackCopy]:
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "faststart"}) as container:
        copy = PlaybackCopy(container, source_rate)
        yield copy
        copy.finish()
