"""Signs of a cut or a wrong length that FFmpeg sees but does not report."""

import os
from pathlib import Path

_LARGEST_OGG_PAGE = 65_307
_OGG_LAST_PAGE = 0x04
_TS_PACKET_SIZES = (188, 192, 204)
# What a recorder writes while it does not know the length yet.
_UNKNOWN_SIZE = 0x7FFF0000


def is_cut(path: Path, container: str) -> bool:
    """Whether the file ends inside its own structure, for formats that state no duration."""
    size = path.stat().st_size
    if container == "mpegts":
        return all(size % packet for packet in _TS_PACKET_SIZES)
    if container == "wav":
        return size < wav_data_end(path) < _UNKNOWN_SIZE
    if container == "ogg":
        tail = _read(path, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27 or not page[5] & _OGG_LAST_PAGE:
            return True
        return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False


def wav_length_is_stale(path: Path) -> bool:
    """A recorder that crashed leaves a header that ends the sound too early."""
    end = wav_data_end(path)
    remaining = path.stat().st_size - end
    if not end or remaining < 1024:
        return False
    following = _read(path, end, 9)
    return not any(
        _starts_chunk(following[pad:], remaining) for pad in (0, 1)
    ) and not following.startswith((b"ID3", b"APETAGEX"))


def next_ogg_stream(path: Path, after: int) -> int:
    """The offset of the next stream chained to an Ogg file; 0 if none starts soon."""
    found = _read(path, after + 1, 4 * _LARGEST_OGG_PAGE).find(b"OggS\0\2")
    return after + 1 + found if found >= 0 else 0


def last_ogg_stream(path: Path, start: int, end: int) -> int:
    """The offset of the last stream that starts between two bytes of an Ogg file, or 0."""
    start = max(start, end - 64 * _LARGEST_OGG_PAGE)
    found = _read(path, start, max(0, end - start)).rfind(b"OggS\0\2")
    return start + found if found >= 0 else 0


def _starts_chunk(head: bytes, room: int) -> bool:
    return head[:3].replace(b"_", b"a").isalnum() and int.from_bytes(head[4:8], "little") <= room


def wav_data_end(path: Path) -> int:
    """Where the header says that the samples end; 0 if this is no plain WAV file."""
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF":
            return 0
        for _ in range(100):
            name, size = file.read(4), int.from_bytes(file.read(4), "little")
            if name == b"data":
                return file.tell() + size
            file.seek(size + size % 2, os.SEEK_CUR)
    return 0


def _read(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)
