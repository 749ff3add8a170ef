"""Where each packet belongs on the timeline, worked out without decoding it."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import av

from detection.audio.media import (
    GUESSED_DURATIONS,
    Media,
    last_ogg_stream,
    next_ogg_stream,
    open_media,
)
from detection.audio.seek_index import Mark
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
            chained = last_ogg_stream(self._media.path, self._marked_byte, pos)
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
            return next_ogg_stream(path, self._last_byte)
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
