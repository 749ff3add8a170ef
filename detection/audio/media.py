"""Opening a media file safely, and refusing what cannot be analysed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from detection.audio.headers import wav_data_end, wav_length_is_stale
from detection.audio.tracks import tracks_to_mix
from detection.core.errors import AudioError

MAX_BYTES = 4 * 2**30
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


@contextmanager
def open_container(path: Path, *, skip_bytes: int = 0) -> Iterator[InputContainer]:
    _check_file(path)
    try:
        options = _OPTIONS | {"skip_initial_bytes": str(skip_bytes)}
        if wav_data_end(path):
            options |= _WAV_OPTIONS | {"ignore_length": str(int(wav_length_is_stale(path)))}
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
        tracks = tracks_to_mix(container)
        if track >= len(tracks):
            raise AudioError("A sound track ends before the others.")
        read_only(tracks[track])
        yield Media(path, container, tracks[track], track, len(tracks), skip_bytes)


def read_only(stream: Stream) -> None:
    """Have FFmpeg pass over the file's other streams."""
    for other in stream.container.streams:
        if other.index != stream.index:
            other.discard = Discard.all


def check_length(path: Path) -> None:
    """Refuse a file that has sound past the limit. A header may be wrong, or state nothing."""
    with open_media(path) as media:
        if not _may_be_too_long(media):
            return
        limit = int((media.origin + MAX_SECONDS) / (media.stream.time_base or 1))
        with suppress(av.FFmpegError):
            media.container.seek(limit, stream=media.stream)
        with suppress(av.FFmpegError):
            packets = media.container.demux(media.stream)
            if any((packet.pts or 0) + (packet.duration or 0) > limit for packet in packets):
                raise AudioError(TOO_LONG)


def _may_be_too_long(media: Media) -> bool:
    doubt = _WORST_GUESS if media.format in GUESSED_DURATIONS else 1
    return media.stated_duration is None or media.stated_duration * doubt > MAX_SECONDS


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise AudioError("This is not a file." if path.exists() else "There is no such file.")
    size = path.stat().st_size
    if size == 0:
        raise AudioError("This file is empty.")
    if size > MAX_BYTES:
        raise AudioError("This file is larger than the limit of 4 GB.")


def why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(1024).lower()
    if any(mark in head for mark in _PLAYLIST_MARKS) or head.startswith((b"file ", b"http")):
        return "This is a playlist, not audio. Use the files that it lists."
    if head[4:8] == b"ftyp":
        return "This MP4 file is truncated or damaged: its index is missing."
    if b"\0" not in head and min(head) >= ord("\t"):
        return "This file holds text, not audio or video."
    return "This file holds no audio that can be decoded: its format is unknown, or it is damaged."
