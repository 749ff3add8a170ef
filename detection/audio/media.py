"""Opening a media file safely, and refusing what cannot be analysed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from detection.core.errors import AudioError

MAX_SECONDS = 24 * 3600
TOO_LONG = "This recording is longer than the limit of 24 hours."
# Without a header, FFmpeg guesses their duration from the first frames' bit rate.
GUESSED_DURATIONS = ("aac", "ac3", "amr", "eac3", "loas", "mp3")
_WORST_GUESS = 8

# Real containers only: FFmpeg's playlist formats would open other files and URLs.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,loas,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
# Large packets keep Python out of the way, but FFmpeg would search 32 of them for a hidden codec.
_WAV_OPTIONS = {"max_size": str(2**16), "max_probe_packets": "1"}
_PLAYLIST_MARKS = (b"#extm3u", b"ffconcat", b"[playlist]", b"<mpd", b"<playlist", b"<asx")

_ACCESSIBLE = Disposition.descriptions | Disposition.hearing_impaired | Disposition.visual_impaired
_FOR_SOME_LISTENERS = _ACCESSIBLE | Disposition.comment | Disposition.dub | Disposition.karaoke
# Finished programmes are delivered in these; nobody records a microphone in one.
_DELIVERY_CODECS = {"ac3", "dca", "eac3", "mlp", "truehd"}
_NO_LANGUAGE = ("", "und", "unk", "zxx")
_SAME_START = 2.0

# Editors store whole projects in tags, and pictures hide in some.
MOST_TAGS = 50
LONGEST_TAG = 2000
_BINARY = ("id3v2_priv", "metadata_block_picture")

_LARGEST_OGG_PAGE = 65_307
_OGG_LAST_PAGE = 0x04
_TS_PACKET_SIZES = (188, 192, 204)
# What a recorder writes while it does not know the length yet.
_UNKNOWN_SIZE = 0x7FFF0000


@dataclass(frozen=True)
class Media:
    """One sound track of a file that is open from the byte `skipped_bytes`."""

    path: Path
    container: InputContainer
    stream: av.AudioStream
    track: int
    track_count: int
    skipped_bytes: int

    @property
    def format(self) -> str:
        return self.container.format.name.split(",")[0]

    @property
    def origin(self) -> float:
        """The timestamp that a player shows as 0:00."""
        return (self.container.start_time or 0) / av.time_base

    @property
    def stated_duration(self) -> float | None:
        """What the header claims for the whole file, pictures included."""
        duration = self.container.duration
        return duration / av.time_base if duration and duration > 0 else None

    def promised_duration(self) -> float:
        """Where the sound track should end, which may be before the pictures do; 0 if unknown."""
        stream = self.stream
        if stream.duration and stream.time_base:
            seconds = float(stream.duration * stream.time_base)
            stated_bytes = seconds * (stream.bit_rate or 0) / 8
            is_guess = self.format in GUESSED_DURATIONS
            return 0.0 if is_guess and stated_bytes <= self.path.stat().st_size * 1.001 else seconds
        if len(self.container.streams) == 1:
            return (self.stated_duration or 0) - self.origin
        try:
            hours, minutes, rest = map(float, stream.metadata.get("DURATION", "").split(":"))
        except ValueError:
            return 0.0
        return 3600 * hours + 60 * minutes + rest - self.origin

    def check_length(self) -> None:
        """Refuse sound past the limit. A header may be wrong or state nothing, so this seeks."""
        doubt = _WORST_GUESS if self.format in GUESSED_DURATIONS else 1
        if self.stated_duration and self.stated_duration * doubt <= MAX_SECONDS:
            return
        limit = int((self.origin + MAX_SECONDS) / (self.stream.time_base or 1))
        with suppress(av.FFmpegError):
            self.container.seek(limit, stream=self.stream)
        with suppress(av.FFmpegError):
            packets = self.container.demux(self.stream)
            if any((packet.pts or 0) + (packet.duration or 0) > limit for packet in packets):
                raise AudioError(TOO_LONG)

    def describe_choice(self) -> tuple[str, ...]:
        """A warning, if any track is left out."""
        every = self.container.streams.audio
        used = {track.index for track in _tracks_to_mix(self.container)}
        if len(used) == len(every):
            return ()
        names: dict[bool, list[str]] = {True: [], False: []}
        for number, track in enumerate(every, 1):
            detail = _language(track) or (track.codec_context.name if track.codec_context else "")
            names[track.index in used].append(f"track {number} ({detail or 'unknown codec'})")
        return (
            f"This file has alternative sound tracks. Used: {', '.join(names[True])}. "
            f"Left out: {', '.join(names[False])}.",
        )

    def is_cut(self) -> bool:
        """Whether the file ends inside its own structure, for formats that state no duration."""
        size = self.path.stat().st_size
        if self.format == "mpegts":
            return all(size % packet for packet in _TS_PACKET_SIZES)
        if self.format == "wav":
            return size < _wav_data_end(self.path) < _UNKNOWN_SIZE
        if self.format == "ogg":
            tail = read_bytes(self.path, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
            page = tail[tail.rfind(b"OggS\0") :]
            if len(page) < 27 or not page[5] & _OGG_LAST_PAGE:
                return True
            return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
        return False

    def next_ogg_stream(self, after: int) -> int:
        """The offset of the next stream chained to an Ogg file; 0 if none starts soon."""
        found = read_bytes(self.path, after + 1, 4 * _LARGEST_OGG_PAGE).find(b"OggS\0\2")
        return after + 1 + found if found >= 0 else 0

    def last_ogg_stream(self, start: int, end: int) -> int:
        """The offset of the last stream that starts between two bytes of an Ogg file, or 0."""
        start = max(start, end - 64 * _LARGEST_OGG_PAGE)
        found = read_bytes(self.path, start, max(0, end - start)).rfind(b"OggS\0\2")
        return start + found if found >= 0 else 0


@contextmanager
def open_container(path: Path, *, skip_bytes: int = 0) -> Iterator[InputContainer]:
    if not path.is_file():
        raise AudioError("This is not a file." if path.exists() else "There is no such file.")
    if path.stat().st_size == 0:
        raise AudioError("This file is empty.")
    try:
        options = _OPTIONS | {"skip_initial_bytes": str(skip_bytes)}
        if end := _wav_data_end(path):
            options |= _WAV_OPTIONS | {"ignore_length": str(int(_goes_on_after(path, end)))}
        # The prefix keeps a name such as "concat:a|b" a file name.
        container = av.open(
            f"file:{path.absolute()}", container_options=options, metadata_errors="ignore"
        )
    except PermissionError as error:
        raise AudioError("This file cannot be read: permission denied.") from error
    except av.FFmpegError as error:
        raise AudioError(why_unreadable(path)) from error
    with container:
        yield container


@contextmanager
def open_media(path: Path, track: int = 0, *, skip_bytes: int = 0) -> Iterator[Media]:
    """`track` counts among those that are mixed, from the main one."""
    with open_container(path, skip_bytes=skip_bytes) as container:
        tracks = _tracks_to_mix(container)
        if track >= len(tracks):
            raise AudioError("A sound track ends before the others.")
        read_only(tracks[track])
        yield Media(path, container, tracks[track], track, len(tracks), skip_bytes)


def read_only(stream: Stream) -> None:
    """Have FFmpeg pass over the file's other streams."""
    for other in stream.container.streams:
        if other.index != stream.index:
            other.discard = Discard.all


def why_unreadable(path: Path) -> str:
    head = read_bytes(path, 0, 1024).lower()
    if any(mark in head for mark in _PLAYLIST_MARKS) or head.startswith((b"file ", b"http")):
        return "This is a playlist, not audio. Use the files that it lists."
    if head[4:8] == b"ftyp":
        return "This MP4 file is truncated or damaged: its index is missing."
    if b"\0" not in head and min(head) >= ord("\t"):
        return "This file holds text, not audio or video."
    return "This file holds no audio that can be decoded: its format is unknown, or it is damaged."


def read_tags(path: Path) -> dict[str, str]:
    """ID3, BWF, RIFF, MP4 or Vorbis tags, by FFmpeg's names in lower case, such as "title"."""
    with open_media(path) as media:
        # Ogg keeps them with the stream; elsewhere a stream's title is that of a track.
        own = media.stream.metadata if media.format == "ogg" else {}
        found = {**own, **media.container.metadata}
    tags = {name.lower()[:100]: text.strip()[:LONGEST_TAG] for name, text in found.items()}
    kept = [name for name, text in tags.items() if text and not name.startswith(_BINARY)]
    return {name: tags[name] for name in kept[:MOST_TAGS]}


def read_chapters(path: Path) -> list[tuple[object, object]]:
    """Starts and titles as written. FFmpeg leaves untidy Vorbis chapters among the tags."""
    with open_media(path) as media:
        found = media.container.chapters()
        tags = {x.lower(): y for x, y in (media.stream.metadata | media.container.metadata).items()}
    marks = [(float(x["start"] * (x["time_base"] or 0)), x["metadata"].get("title")) for x in found]
    loose = [name for name in tags if name.rstrip("0123456789") == "chapter"]
    return [*marks, *((tags[name], tags.get(f"{name}name")) for name in loose)]


def _tracks_to_mix(container: InputContainer) -> list[av.AudioStream]:
    """The main track, then those that belong with it, as a microphone and a desktop's sound do.

    Languages, commentaries and another mix of the same programme are alternatives, and left out.
    """
    if not container.streams.audio:
        kind = "video" if container.streams.video else "file"
        raise AudioError(f"This {kind} has no sound: it holds no audio track.")
    tracks = [track for track in container.streams.audio if track.codec_context is not None]
    if not tracks:
        raise AudioError("The audio track uses a codec that cannot be decoded.")
    best = container.streams.best("audio")
    main = next((track for track in tracks if best and track.index == best.index), tracks[0])
    others = [track for track in tracks if track is not main and not _is_alternative(track, main)]
    if container.format.name in ("mpeg", "mpegts"):
        others = [track for track in others if _is_same_programme(track, main)]
    return [main, *others]


def _is_alternative(track: av.AudioStream, main: av.AudioStream) -> bool:
    languages = {_language(track), _language(main)} - {""}
    codecs = {track.codec_context.name, main.codec_context.name}
    fewer, more = sorted((track.channels, main.channels))
    return (
        len(languages) > 1
        or bool(track.disposition & _FOR_SOME_LISTENERS)
        or (len(codecs) > 1 and bool(codecs & _DELIVERY_CODECS))
        or (fewer >= 2 and more >= 6)
    )


def _is_same_programme(track: av.AudioStream, main: av.AudioStream) -> bool:
    """A broadcast carries other stations, and tracks that take over later. It tags languages."""
    apart = abs((track.start_time or 0) - (main.start_time or 0)) * (main.time_base or 0)
    return not _language(track) and len(main.container.streams.video) <= 1 and apart < _SAME_START


def _language(track: av.AudioStream) -> str:
    language = (track.language or "").lower()
    return "" if language in _NO_LANGUAGE else language


def _goes_on_after(path: Path, end: int) -> bool:
    """A recorder that crashed leaves a WAV header that ends the sound too early."""
    remaining, following = path.stat().st_size - end, read_bytes(path, end, 9)
    is_chunk = any(_starts_chunk(following[pad:], remaining) for pad in (0, 1))
    return remaining >= 1024 and not is_chunk and not following.startswith((b"ID3", b"APETAGEX"))


def _starts_chunk(head: bytes, room: int) -> bool:
    return head[:3].replace(b"_", b"a").isalnum() and int.from_bytes(head[4:8], "little") <= room


def _wav_data_end(path: Path) -> int:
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


def read_bytes(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)
