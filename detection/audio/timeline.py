"""Decoding onto the timeline that a player shows: gaps and damaged packets become silence."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import av
import numpy as np

from detection.audio.chunks import Chunk, samples_of
from detection.audio.media import GUESSED_DURATIONS, MAX_SECONDS, TOO_LONG, Media, open_media
from detection.audio.sidecars import Mark
from detection.core.errors import AudioError

_KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
_MOST_PADDING = 4096

# Decoders need some packets before they give clean sound.
_PREROLL = 1.0
_JUMP = 1.0
_LOOKAHEAD = 64
_WORTH_SEEKING = 30.0
_TS_PACKET = 188
_LONGEST_TAIL = 2**14
# Their timestamps never start again, so a seek cannot miss a restart.
_SEEKABLE = ("aiff", "caf", "flac", "matroska", "mov", "w64", "wav")
# FFmpeg makes up their timestamps from the first frame's rate, which may change.
_UNTIMED = ("aac", "loas")
# They can be entered at any packet's first byte; the others only through their own index.
_STREAMS = ("aac", "ac3", "amr", "eac3", "loas", "mp3", "mpeg", "mpegts", "ogg")
_LONGEST_APPROACH = 20_000
_MARK_SPACING = 2.0
_CHUNK_SAMPLES = 2**17
# Timestamps are rounded, and Vorbis's wander by a block, so smaller differences are no gap.
_TOLERANCE = 0.04
_EXACT = 0.002
_NOTABLE_GAP = 0.2
_HOPELESS = 8
_RATES = range(1000, 3_000_000)


class Packets:
    """Iterating gives the sound track's packets; `tick` and `offset` turn timestamps into seconds.

    Packets that end well before `wanted_from` are passed over, which sets `skipped`.
    """

    def __init__(self, media: Media) -> None:
        self.timed = media.format not in _UNTIMED
        self.wanted_from = 0.0
        self.skipped = False
        self._ahead: deque[av.Packet] = deque()
        self._sought = self._expected = 0.0
        self._last_byte = self._marked_byte = self._ogg_stream = 0
        self._made_up_pts: int | None = None
        self._start(media)
        self.offset = -media.origin

    def __iter__(self) -> Iterator[av.Packet]:
        path, track, reopened_at = self._media.path, self._media.track, self._media.skipped_bytes
        yield from self._placed()
        while (rest := self._unread_part()) > reopened_at:
            reopened_at = rest
            with suppress(AudioError), open_media(path, track, skip_bytes=rest) as media:
                self._start(media)
                if media.format == "ogg":
                    self.offset = self._expected - media.origin
                yield from self._placed()

    def _start(self, media: Media) -> None:
        self._media, self._format = media, media.format
        self.decoder = media.stream.codec_context
        self.tick = float(media.stream.time_base or 0)
        self.broke_off = False
        self._source: Iterator[av.Packet] = self._demux()

    def mark(self, packet: av.Packet, time: float) -> Mark:
        """How to come back to a packet that has just been given out."""
        pos, pts = packet.pos or 0, packet.pts or 0
        if self._format == "ogg" and self._marked_byte:
            # Each stream of a chain has headers of its own.
            chained = self._media.last_ogg_stream(self._marked_byte, pos)
            self._ogg_stream = chained or self._ogg_stream
        self._marked_byte = pos
        part = max(self._media.skipped_bytes, self._ogg_stream)
        return Mark(time, pts * self.tick + self.offset, part, pos, packet.size, pts)

    def jump(self, warm_up: Mark, mark: Mark) -> bool:
        """Go on after the marked packet, with a warm decoder. False if it is not found."""
        try:
            if self._format in _STREAMS:
                self._media.container.seek(warm_up.pos, unsupported_byte_offset=True)
            else:
                self._media.container.seek(warm_up.pts, stream=self._media.stream)
        except av.FFmpegError:
            return False
        self._made_up_pts = 0 if self._format in GUESSED_DURATIONS else None
        for packet in islice(self._source, _LONGEST_APPROACH):
            with suppress(av.FFmpegError):
                self.decoder.decode(packet)
            if (packet.pos or 0) >= mark.pos:
                self.offset = mark.clock - (packet.pts or 0) * self.tick
                self._expected = mark.clock + (packet.duration or 0) * self.tick
                return (packet.pos, packet.size) == (mark.pos, mark.size) and packet.pts is not None
        return False

    def suspect_new_codec(self) -> None:
        """A broadcast may switch codecs, which only opening the rest afresh reveals."""
        if self._format == "mpegts":
            self._ahead.clear()
            self._source = iter(())

    def _unread_part(self) -> int:
        """FFmpeg stops where chained Ogg changes format, or a broadcast moves to another track."""
        path = self._media.path
        if self._format == "ogg" and self.broke_off:
            return self._media.next_ogg_stream(self._last_byte)
        if self._format == "mpegts" and path.stat().st_size - self._last_byte > _LONGEST_TAIL:
            return self._last_byte + _TS_PACKET
        return 0

    def _placed(self) -> Iterator[av.Packet]:
        while packet := self._ahead.popleft() if self._ahead else next(self._source, None):
            if packet.pts is None or not self.timed:
                yield packet
                continue
            start = packet.pts * self.tick + self.offset
            if abs(start - self._expected) > _JUMP and self._clock_was_reset(packet, start):
                self.offset += self._expected - start
                start = self._expected
            self._expected = start + (packet.duration or 0) * self.tick
            if self.wanted_from and self._expected < self.wanted_from - _PREROLL:
                self.skipped = True
                self._seek_if_far(start)
            else:
                yield packet

    def _clock_was_reset(self, packet: av.Packet, start: float) -> bool:
        """Joined streams jump back, and a damaged timestamp jumps forth and back. A gap stays."""
        if start < self._expected:
            return self._expected > 0
        self._ahead.extend(islice(self._source, max(0, _LOOKAHEAD - len(self._ahead))))
        before = (packet.pts or 0) - _JUMP / 2 / self.tick
        return any(later.pts is not None and later.pts < before for later in self._ahead)

    def _seek_if_far(self, position: float) -> None:
        target = self.wanted_from - _PREROLL
        if target - max(position, self._sought) > _WORTH_SEEKING and self._format in _SEEKABLE:
            self._sought = target
            with suppress(av.FFmpegError):
                timestamp = int((target - self.offset) / self.tick)
                self._media.container.seek(timestamp, stream=self._media.stream)
                self._ahead.clear()
                self._source, self._expected = self._demux(), 0.0

    def _demux(self) -> Iterator[av.Packet]:
        if self._format == "mp3" and self.decoder.name.startswith("mp3"):
            is_cut = yield from _mp3_frames(self._read())
            self.broke_off |= is_cut
        else:
            yield from self._read()

    def _read(self) -> Iterator[av.Packet]:
        is_ogg_flac = (self._format, self.decoder.name) == ("ogg", "flac")
        try:
            for number, packet in enumerate(self._media.container.demux(self._media.stream)):
                # Frame 0 starts a chained stream, which FFmpeg would time by the first one's rate.
                if is_ogg_flac and number and bytes(packet)[4:5] == b"\0":
                    self.broke_off = True
                    return
                if packet.size:
                    self._last_byte = packet.pos or self._last_byte
                    if self._made_up_pts is not None:  # FFmpeg stops counting after a jump.
                        packet.pts = self._made_up_pts
                        self._made_up_pts += packet.duration or 0
                    yield packet
        except av.FFmpegError:
            self.broke_off = True


def _mp3_frames(packets: Iterable[av.Packet]) -> Generator[av.Packet, None, bool]:
    """The whole frames, late by the time that the bytes between them held.

    MP3 has no timestamps, so FFmpeg lets everything after a damaged stretch slip earlier. The frame
    after lost ones is flagged as corrupt. Returns whether the end is broken.
    """
    usual_size = frames = frame_bytes = shift = 0
    junk, junk_bytes = b"", 0
    for packet in packets:
        size = packet.size
        if junk_bytes or abs(size - usual_size) > 1:
            if abs(size - _frame_size(head := bytes(packet)[:8])) > 1.5:
                junk, junk_bytes = junk or head, junk_bytes + size
                shift -= packet.duration or 0
                continue
            if junk_bytes and frames and not junk.startswith(_TAGS):
                shift += round(junk_bytes * frames / frame_bytes) * (packet.duration or 0)
                packet.is_corrupt = True
            junk, junk_bytes, usual_size = b"", 0, size
        if shift and packet.pts is not None:
            packet.pts += shift
        frames += 1
        frame_bytes += size
        yield packet
    overlong = junk_bytes > _MOST_PADDING and not _frame_size(junk)
    return (overlong and not junk.startswith(_TAGS)) or junk_bytes < _frame_size(junk)


def _frame_size(head: bytes) -> float:
    """The mean size at the bit rate in a layer III header; 0 if this is no such header."""
    if len(head) < 4 or head[0] != 0xFF or head[1] & 0xE6 != 0xE2:
        return 0
    version = head[1] >> 3 & 3
    rate = (44_100, 48_000, 32_000, 0)[head[2] >> 2 & 3] / (4, 1, 2, 1)[version]
    bits = 1000 * _KILOBITS[version == 3][head[2] >> 4]
    return (144 if version == 3 else 72) * bits / rate if rate else 0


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
            self._mark_due, self._passed_byte = self.position + _MARK_SPACING, None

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
