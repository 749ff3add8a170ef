"""Where each packet belongs on the timeline, worked out without decoding it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import av

from detection.audio.headers import next_ogg_stream
from detection.audio.media import Media, open_media
from detection.audio.mp3 import Mp3Frames
from detection.core.errors import AudioError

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
        self._last_byte = 0
        self._start(media)
        self.offset = -media.origin

    def __iter__(self) -> Iterator[av.Packet]:
        path, reopened_at = self._media.path, 0
        yield from self._placed()
        while (rest := self._unread_part()) > reopened_at:
            reopened_at = rest
            with suppress(AudioError), open_media(path, skip_bytes=rest) as media:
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
            frames = Mp3Frames(self._read())
            yield from frames
            self.broke_off |= frames.cut
        else:
            yield from self._read()

    def _read(self) -> Iterator[av.Packet]:
        try:
            for packet in self._media.container.demux(self._media.stream):
                if packet.size:
                    self._last_byte = packet.pos or self._last_byte
                    yield packet
        except av.FFmpegError:
            self.broke_off = True
