"""Decoding onto the timeline that a player shows: gaps and damaged packets become silence."""

from collections.abc import Iterator

import av
import numpy as np

from detection.audio.chunks import Chunk, samples_of
from detection.audio.media import MAX_SECONDS, TOO_LONG, Media
from detection.audio.packets import Packets
from detection.errors import AudioError

_CHUNK_SAMPLES = 2**17
# Timestamps are rounded, and Vorbis's wander by a block, so smaller differences are no gap.
_TOLERANCE = 0.04
_EXACT = 0.002


class Timeline:
    """Iterating gives consecutive chunks in the file's own rate and channels."""

    def __init__(self, media: Media) -> None:
        self.packets = Packets(media)
        self.position = 0.0
        self.damaged_at: list[float] = []
        self._decoder = media.stream.codec_context
        self._fifo = av.AudioFifo()
        self._emitted = 0.0

    def skip_to(self, seconds: float) -> None:
        """Allow the chunks before this time to be left out."""
        self.packets.wanted_from = seconds

    def __iter__(self) -> Iterator[Chunk]:
        packets = self.packets
        tolerance = _EXACT
        for packet in self._packets_and_end():
            if packets.skipped:
                self._decoder.flush_buffers()
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError:
                self._note_damage()
                tolerance = _EXACT
                continue
            for frame in frames:
                if frame.pts is not None and packets.timed:
                    late = frame.pts * packets.tick + packets.offset - self.position
                    if packets.skipped:
                        self._restart_at(self.position + late)
                    elif late > tolerance:
                        yield from self._silence(late, frame)
                    elif late < -_TOLERANCE and late < -frame.samples / frame.sample_rate:
                        continue
                tolerance = _TOLERANCE
                frame.pts = None
                try:
                    self._fifo.write(frame)
                except ValueError:
                    yield from self._drain()
                    self._fifo = av.AudioFifo()
                    self._fifo.write(frame)
                self.position += frame.samples / frame.sample_rate
                if self._fifo.samples >= _CHUNK_SAMPLES:
                    yield from self._drain()
        yield from self._drain()

    def _packets_and_end(self) -> Iterator[av.Packet | None]:
        yield from self.packets
        yield None

    def _note_damage(self) -> None:
        if not self.packets.skipped:
            self.damaged_at.append(self.position)

    def _restart_at(self, seconds: float) -> None:
        self._fifo = av.AudioFifo()
        self.position = self._emitted = seconds
        self.packets.skipped = False

    def _silence(self, seconds: float, like: av.AudioFrame) -> Iterator[Chunk]:
        if self.position + seconds > MAX_SECONDS:
            raise AudioError(TOO_LONG)
        yield from self._drain()
        length = round(seconds * like.sample_rate)
        for first in range(0, length, _CHUNK_SAMPLES):
            shape = like.layout.nb_channels, min(_CHUNK_SAMPLES, length - first)
            yield self._chunk(np.zeros(shape, np.float32), like.sample_rate)

    def _drain(self) -> Iterator[Chunk]:
        if frame := self._fifo.read():
            yield self._chunk(samples_of(frame), frame.sample_rate)

    def _chunk(self, samples: np.ndarray, rate: int) -> Chunk:
        chunk = Chunk(self._emitted, rate, samples)
        self.position = self._emitted = chunk.end
        if chunk.end > MAX_SECONDS + 1:
            raise AudioError(TOO_LONG)
        return chunk
