"""Decoding onto the timeline that a player shows: gaps and damaged packets become silence."""

import math
from collections.abc import Iterator
from itertools import chain

import av
import numpy as np

from detection.audio.chunks import Chunk, samples_of
from detection.audio.media import MAX_SECONDS, TOO_LONG, Media
from detection.audio.packets import Packets
from detection.audio.seek_index import SPACING, Mark
from detection.core.errors import AudioError

_CHUNK_SAMPLES = 2**17
# Timestamps are rounded, and Vorbis's wander by a block, so smaller differences are no gap.
_TOLERANCE = 0.04
_EXACT = 0.002
_NOTABLE_GAP = 0.2
_HOPELESS = 8
_RATES = range(1000, 3_000_000)


class Timeline:
    """Iterating gives consecutive chunks in the file's own rate and channels.

    Samples are counted, and timestamps only correct the count when the two drift apart.
    `undecoded` counts the bad packets since the last good one. `marks` are for a seek index.
    It is `repaired` once it differs from what a plain decoder would give.
    """

    def __init__(self, media: Media) -> None:
        self.packets = Packets(media)
        self.position = 0.0
        self.first_damage: float | None = None
        self.first_gap: float | None = None
        self.undecoded, self.repaired = 0, False
        self.marks: list[Mark] = []
        self._mark_due = 0.0
        self._passed_byte: int | None = None
        self._fifo = av.AudioFifo()
        self._emitted = 0.0
        self._resuming = False

    def jump(self, warm_up: Mark, mark: Mark) -> bool:
        """Start at a mark of an earlier reading. After a failure, open the file afresh."""
        self.position = self._emitted = mark.time
        self._mark_due = math.inf
        return self.packets.jump(warm_up, mark)

    def __iter__(self) -> Iterator[Chunk]:
        # This runs for every frame, so the usual case makes as few calls as it can.
        for frame in self._frames():
            seconds = frame.samples / frame.sample_rate
            late = self._lateness(frame, seconds)
            if self._resuming:
                late = self._resume(self.position + late)
            if late > (_EXACT if self.undecoded or not self.position else _TOLERANCE):
                yield from self._silence(late, frame)
            elif late < -_TOLERANCE and late < -seconds:
                self.repaired = True
                continue
            self.undecoded = 0
            frame.pts = None
            try:
                self._fifo.write(frame)
            except ValueError:  # The rate, the channels or the sample format changed.
                yield from self._drain()
                self._fifo, self.repaired = av.AudioFifo(), True
                self._fifo.write(frame)
            self.position += seconds
            if self._fifo.samples >= _CHUNK_SAMPLES:
                yield from self._drain()
        yield from self._drain()

    def _frames(self) -> Iterator[av.AudioFrame]:
        packets = self.packets
        for packet in chain(packets, [None]):
            if packets.skipped:
                packets.decoder.flush_buffers()
                packets.skipped, self._resuming = False, True
            elif packet and packets.timed and packet.is_corrupt:
                self.undecoded += 1
            try:
                yield from packets.decoder.decode(packet)
            except av.FFmpegError:
                self.undecoded += 1
                if self.undecoded == _HOPELESS:
                    packets.suspect_new_codec()
            if self.position >= self._mark_due and packet:
                self._mark(packet)

    def _mark(self, packet: av.Packet) -> None:
        """Packets may share a page of the file; only a page's first can be told by its byte."""
        if packet.pos is None or packet.pos < 0:
            return
        if self._passed_byte is None or packet.pos <= self._passed_byte or self.undecoded:
            self._passed_byte = packet.pos
        else:
            self.marks.append(self.packets.mark(packet, self.position))
            self._mark_due, self._passed_byte = self.position + SPACING, None

    def _lateness(self, frame: av.AudioFrame, seconds: float) -> float:
        if frame.pts is None or not self.packets.timed:
            return self.undecoded * seconds
        return frame.pts * self.packets.tick + self.packets.offset - self.position

    def _resume(self, seconds: float) -> float:
        """Carry on after skipped packets, and return how much of a gap is wanted first."""
        self._fifo = av.AudioFifo()
        self.position = self._emitted = min(seconds, self.packets.wanted_from)
        self._resuming = False
        return seconds - self.position

    def _silence(self, seconds: float, like: av.AudioFrame) -> Iterator[Chunk]:
        if self.position + seconds > MAX_SECONDS:
            raise AudioError(TOO_LONG)
        if self.undecoded:
            if self.first_damage is None:
                self.first_damage = self.position
        elif self.position and seconds > _NOTABLE_GAP:
            self.first_gap = self.first_gap or self.position
        self.repaired |= seconds > _TOLERANCE
        yield from self._drain()
        length = round(seconds * like.sample_rate)
        for first in range(0, length, _CHUNK_SAMPLES):
            shape = like.layout.nb_channels, min(_CHUNK_SAMPLES, length - first)
            yield self._chunk(np.zeros(shape, np.float32), like)

    def _drain(self) -> Iterator[Chunk]:
        if frame := self._fifo.read():
            yield self._chunk(samples_of(frame), frame)

    def _chunk(self, samples: np.ndarray, like: av.AudioFrame) -> Chunk:
        rate = like.sample_rate
        # Resampling from a rate that only a broken header has would take gigabytes.
        if rate not in _RATES:
            raise AudioError(f"The sample rate, {rate} Hz, is not one of audio.")
        chunk = Chunk(self._emitted, rate, samples, like.layout.name)
        self.position = self._emitted = chunk.end
        if chunk.end > MAX_SECONDS + 1:
            raise AudioError(TOO_LONG)
        return chunk
