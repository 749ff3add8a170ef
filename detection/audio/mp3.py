"""MP3 has no timestamps, so FFmpeg lets everything after a damaged stretch slip earlier."""

from collections.abc import Iterable, Iterator

import av

_KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
_MOST_PADDING = 4096


class Mp3Frames:
    """Iterating gives the whole frames, late by the time that the bytes between them held.

    The frame after lost ones is flagged as corrupt. `cut` tells of a broken end.
    """

    def __init__(self, packets: Iterable[av.Packet]) -> None:
        self.cut = False
        self._packets = packets

    def __iter__(self) -> Iterator[av.Packet]:
        usual_size = frames = frame_bytes = shift = 0
        junk, junk_bytes = b"", 0
        for packet in self._packets:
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
        self.cut = (overlong and not junk.startswith(_TAGS)) or junk_bytes < _frame_size(junk)


def _frame_size(head: bytes) -> float:
    """The mean size at the bit rate in a layer III header; 0 if this is no such header."""
    if len(head) < 4 or head[0] != 0xFF or head[1] & 0xE6 != 0xE2:
        return 0
    version = head[1] >> 3 & 3
    rate = (44_100, 48_000, 32_000, 0)[head[2] >> 2 & 3] / (4, 1, 2, 1)[version]
    bits = 1000 * _KILOBITS[version == 3][head[2] >> 4]
    return (144 if version == 3 else 72) * bits / rate if rate else 0
