"""Where each packet belongs on the timeline, worked out without decoding it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import av

from detection.audio.media import Media

# Decoders need some packets before they give clean sound.
PREROLL = 1.0
_JUMP = 1.0
_LOOKAHEAD = 64
_WORTH_SEEKING = 30.0
# Their timestamps never start again, so a seek cannot miss a restart.
_SEEKABLE = ("aiff", "caf", "flac", "matroska", "mov", "w64", "wav")
# FFmpeg makes up their timestamps from the first frame's rate, which may change.
_UNTIMED = ("aac", "loas")


class Packets:
    """Iterating gives the sound track's packets; `offset` turns their timestamps into seconds.

    Packets that end well before `wanted_from` are passed over, which sets `skipped`.
    """

    def __init__(self, media: Media) -> None:
        self.media = media
        self.tick = float(media.stream.time_base or 0)
        self.timed = media.format not in _UNTIMED
        self.offset = -media.origin
        self.wanted_from = 0.0
        self.skipped = False
        self.unreadable_end = False
        self._source = self._demux()
        self._ahead: deque[av.Packet] = deque()
        self._sought = 0.0

    def __iter__(self) -> Iterator[av.Packet]:
        expected = 0.0
        while packet := self._ahead.popleft() if self._ahead else next(self._source, None):
            if packet.pts is None or not self.timed:
                yield packet
                continue
            start = packet.pts * self.tick + self.offset
            if abs(start - expected) > _JUMP and self._clock_was_reset(packet, start, expected):
                self.offset += expected - start
                start = expected
            expected = start + (packet.duration or 0) * self.tick
            if self.wanted_from and expected < self.wanted_from - PREROLL:
                self.skipped = True
                expected = 0.0 if self._seek(start) else expected
            else:
                yield packet

    def _clock_was_reset(self, packet: av.Packet, start: float, expected: float) -> bool:
        """Joined streams jump back, and a damaged timestamp jumps forth and back. A gap stays."""
        if start < expected:
            return expected > 0
        self._ahead.extend(islice(self._source, max(0, _LOOKAHEAD - len(self._ahead))))
        before = (packet.pts or 0) - _JUMP / 2 / self.tick
        return any(later.pts is not None and later.pts < before for later in self._ahead)

    def _seek(self, position: float) -> bool:
        target = self.wanted_from - PREROLL
        far = target - max(position, self._sought) > _WORTH_SEEKING
        if far and self.media.format in _SEEKABLE:
            self._sought = target
            with suppress(av.FFmpegError):
                timestamp = int((target - self.offset) / self.tick)
                self.media.container.seek(timestamp, stream=self.media.stream)
                self._ahead.clear()
                self._source = self._demux()
                return True
        return False

    def _demux(self) -> Iterator[av.Packet]:
        try:
            for packet in self.media.container.demux(self.media.stream):
                if packet.size:
                    yield packet
        except av.FFmpegError:
            self.unreadable_end = True
