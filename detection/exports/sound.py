"""Writing sound from the original: clips, reels, episodes with chapters, and what browsers play."""

import shutil
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Disposition
from mutagen import id3

from detection.audio.chunks import Chunk, conformed, downmixed, frame_of, in_phase, layout_of
from detection.audio.decode import SpanReader
from detection.audio.loudness import levelled, within_full_scale
from detection.audio.media import MAX_SECONDS, open_container, open_media, read_tags
from detection.core.errors import AudioError
from detection.core.events import Chapter, Parts, Span

# At a joint a word may be close, so the fade is only long enough not to click.
FADE, JOINT_FADE = 0.03, 0.008
# At lower rates sound reaches the band's edge, where its true peaks cannot be kept down.
_MP3_RATES = (22_050, 24_000, 32_000, 44_100, 48_000)
# LAME turns its input down by about this much.
_LAME_SCALE = 0.955
# A part this short is decoded once and held; a longer one is decoded for each pass.
_MOST_HELD_BYTES = 64 * 2**20
_LONGEST_ENCODED = 2 * 3600
_TOO_LONG = "Encoding is limited to 2 hours. A longer episode must be uploaded in this format."

Check = Callable[[], object]


@dataclass(frozen=True)
class Encoding:
    container: str
    codec: str
    rate: int
    channels: int
    codec_options: dict[str, str] = field(default_factory=dict)
    container_options: dict[str, str] = field(default_factory=dict)
    layout: str = ""


# Windows does not show ID3v2.4, which FFmpeg writes by default.
_MP3 = Encoding("mp3", "libmp3lame", 44_100, 2, {"b": "128k"}, {"id3v2_version": "3"})
_M4A = Encoding("mp4", "aac", 44_100, 2, {"aac_coder": "fast"}, {"movflags": "faststart"})
# Encoding costs more than decoding, and in proportion to the rate. 32 kHz keeps FM radio's band.
_AAC = {"aac_coder": "fast", "aac_pns": "0", "b": "72k"}
_COPY = Encoding("mp4", "aac", 32_000, 1, _AAC, {"movflags": "faststart"})
# The highest usual rate at which a day fits a WAV file's 4 GB.
_WAV_RATE, _WAV_HEADER = 24_000, struct.Struct("<4sI8sIHHIIHH4sI")


class AudioEncoder:
    def __init__(self, container: OutputContainer, encoding: Encoding) -> None:
        self._container = container
        self._rate = encoding.rate
        self._layout = encoding.layout or layout_of(encoding.channels)
        self._stream: Any = container.add_stream(
            encoding.codec, encoding.rate, encoding.codec_options, layout=self._layout
        )
        self._has_edit_list = encoding.container_options.get("use_editlist") != "0"
        self.written = 0

    def write(self, samples: np.ndarray) -> None:
        """Append samples, shaped (channels, frames), at the encoding's rate."""
        if samples.size:
            frame = frame_of(samples, self._rate, self._layout)
            frame.pts = self.written
            self.written += frame.samples
            self._mux(self._stream.encode(frame))

    def finish(self, rest: Iterable[np.ndarray] = ()) -> None:
        for samples in rest:
            self.write(samples)
        self._mux(self._stream.encode(None))

    def _mux(self, packets: list[Any]) -> None:
        # Priming that no edit list hides would make the sound late, so it is left out.
        self._container.mux([x for x in packets if self._has_edit_list or x.pts >= 0])


@contextmanager
def open_output(
    path: Path, encoding: Encoding, title: str = "", show: str = ""
) -> Iterator[OutputContainer]:
    """The file is removed again unless the writing completes."""
    target, options = f"file:{path.absolute()}", encoding.container_options
    # Players show a podcast's name as the album or as the artist.
    tags = {"title": title, "album": show, "artist": show}
    try:
        with av.open(target, "w", encoding.container, container_options=options) as container:
            container.metadata.update({name: value for name, value in tags.items() if value})
            yield container
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def write_clip(
    path: Path,
    clips: Sequence[Parts],
    out: Path,
    format: str,
    *,
    title: str = "",
    show: str = "",
    check: Check = lambda: None,
) -> None:
    """Write the clips one after the other as "mp3" or "wav", each fading in and out.

    In an MP3 each is levelled. `check` is called every few seconds, and stops the work by raising.
    """
    with SpanReader(path) as reader:
        encoding = _encoding(format, first_chunk(reader, [x for parts in clips for x in parts]))
        sounds = (_fitted(ClipSound(reader, parts, encoding, check), format) for parts in clips)
        with open_output(out, encoding, title, show) as file:
            AudioEncoder(file, encoding).finish(chain.from_iterable(sounds))


def first_chunk(reader: SpanReader, spans: Sequence[Span]) -> Chunk:
    """Its rate and channels become the clip's."""
    for span in spans:
        for chunk in reader.read(span):
            return chunk
    raise AudioError("There is no audio at that time.")


class ClipSound:
    """A clip's faded samples in an encoding's rate and channels. Iterate as often as needed."""

    def __init__(self, reader: SpanReader, parts: Parts, encoding: Encoding, check: Check) -> None:
        self.rate, self.channels = encoding.rate, encoding.channels
        self._reader, self._parts, self._check = reader, parts, check
        # A WAV is for further work and stays as recorded. The rest may be played in mono.
        self._for_mono = encoding.channels == 2 and encoding.container != "wav"
        is_short = 4 * parts.duration * self.rate * self.channels < _MOST_HELD_BYTES
        self._held = list(self._read()) if is_short else None

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._read() if self._held is None else self._held:
            self._check()
            yield block

    def _read(self) -> Iterator[np.ndarray]:
        return in_phase(self._joined(), self.rate) if self._for_mono else self._joined()

    def _joined(self) -> Iterator[np.ndarray]:
        for part, at in self._parts.placed():
            # Counted from the clip's start, so that roundings do not add up.
            length = round((at + part.duration) * self.rate) - round(at * self.rate)
            edges = part == self._parts[0], part == self._parts[-1]
            fades = (round((FADE if x else JOINT_FADE) * self.rate) for x in edges)
            chunks = self._reader.read(part)
            yield from _faded(conformed(chunks, self.rate, self.channels), length, *fades)


def _fitted(sound: ClipSound, format: str) -> Iterator[np.ndarray]:
    if format == "mp3":
        return (block / _LAME_SCALE for block in levelled(sound, sound.rate, sound.channels))
    # Float samples, and tracks added up, may exceed what 16 bits hold.
    peak = max(float(np.abs(block).max(initial=1)) for block in sound)
    return (block / peak for block in sound)


def _encoding(format: str, first: Chunk) -> Encoding:
    rate, channels = first.rate, len(first.samples)
    if format == "wav":
        layout = first.layout if channels > 2 else ""
        return Encoding("wav", "pcm_s16le", rate, channels, {}, {"rf64": "auto"}, layout)
    rate = next((option for option in _MP3_RATES if option >= rate), _MP3_RATES[-1])
    channels = min(channels, 2)
    kilobits = 128 if rate < 32_000 or channels == 1 else 192
    return replace(_MP3, rate=rate, channels=channels, codec_options={"b": f"{kilobits}k"})


def _faded(blocks: Iterable[np.ndarray], length: int, rise: int, fall: int) -> Iterator[np.ndarray]:
    """The end is held back: it is fitted to `length`, unless the sound ends well before that."""
    ramp, done = np.linspace(0, 1, rise, dtype=np.float32), 0
    held: list[np.ndarray] = []
    for block in blocks:
        joined, rising = np.hstack([*held, block]), ramp[done : done + block.shape[1]]
        joined[:, joined.shape[1] - block.shape[1] :][:, : len(rising)] *= rising
        yield joined[:, : -2 * fall]
        held, done = [joined[:, -2 * fall :]], done + block.shape[1]
    end = np.arange(held[0].shape[1] + (length - done) * (0 < done > length - fall))
    gains = np.minimum(end[::-1] / fall, 1, dtype=np.float32)
    yield held[0].take(end, axis=1, mode="clip") * gains


def write_chaptered(path: Path, chapters: list[Chapter], title: str, show: str, out: Path) -> None:
    """`out` ends in .mp3 or .m4a, and sound that is one already is only copied.

    The file's own tags win over `title` and `show`.
    """
    encoding, whole = _MP3 if out.suffix == ".mp3" else _M4A, Span(0, chapters[-1].span.end)
    marks: list[Any] = [
        {"id": n, "start": round(x.span.start * 1000), "end": round(x.span.end * 1000)}
        | {"time_base": Fraction(1, 1000), "metadata": {"title": x.title}}
        for n, x in enumerate(chapters)
    ]
    with open_media(path) as media, open_container(path) as source, SpanReader(path) as reader:
        if media.format == encoding.container == "mp3":
            return _replace_id3_chapters(shutil.copyfile(path, out), marks)
        is_m4a = media.format == "mov" and media.stream.name in ("aac", "alac")
        copies = encoding is _M4A and is_m4a and media.track_count == 1
        if not copies and whole.end > _LONGEST_ENCODED:
            raise AudioError(_TOO_LONG)
        with open_output(out, encoding, title, show) as file:
            # The old chapters and the old encoder's delay would be wrong.
            tags = (read_tags(path) | {x.lower(): y for x, y in source.metadata.items()}).items()
            file.metadata.update(x for x in tags if not x[0].startswith(("chapter", "itunsmpb")))
            file.set_chapters(marks)
            copy = file.add_stream_from_template
            sound = copy(media.stream) if copies else AudioEncoder(file, encoding)
            covers = (x for x in source.streams.video if x.disposition & Disposition.attached_pic)
            if cover := next((x for x in covers if x.name in ("mjpeg", "png")), None):
                picture = next(source.demux(cover))
                picture.stream = copy(cover)
                picture.stream.disposition = Disposition.attached_pic
                file.mux(picture)
            if isinstance(sound, AudioEncoder):
                blocks = conformed(reader.read(whole), encoding.rate, encoding.channels)
                return sound.finish(within_full_scale(x, encoding.rate) for x in blocks)
            for packet in media.container.demux(media.stream):
                if packet.pts is not None:
                    packet.pts = packet.dts = packet.pts - round(media.origin / packet.time_base)
                    packet.stream = sound
                    file.mux(packet)


def _replace_id3_chapters(path: Path, marks: list[Any]) -> None:
    """Mutagen sorts frames by size, and some players go by that order, so ids even them out."""
    try:
        tags = id3.ID3FileType(path).tags or id3.ID3()
    except id3.error as error:
        raise AudioError("The tags of this MP3 are damaged, so it takes no chapters.") from error
    titles = [mark["metadata"]["title"] for mark in marks]
    sizes = [len(title.encode("utf-16")) for title in titles]
    ids = [f"{n:05}" + "-" * (max(sizes) - size) for n, size in enumerate(sizes)]
    tags.delall("CHAP")
    for name, mark, title in zip(ids, marks, titles, strict=True):
        tags.add(id3.CHAP(name, mark["start"], mark["end"], sub_frames=[id3.TIT2(1, title)]))
    tags.setall("CTOC", [id3.CTOC("toc", flags=3, child_element_ids=ids[:255])])
    if (version := max(3, tags.version[1])) == 3:
        tags.update_to_v23()
    tags.save(path, v2_version=version)


def write_playback_copy(path: Path, out: Path) -> Iterator[float]:
    """For browsers: MP4's index makes seeking exact. Yields the seconds that are done."""
    with open_output(out, _COPY) as file:
        encoder = AudioEncoder(file, _COPY)
        for samples in _playable(path, Span(0, MAX_SECONDS), _COPY.rate):
            encoder.write(samples)
            yield encoder.written / _COPY.rate
        encoder.finish()


def size_as_wav(duration: float) -> int:
    return _WAV_HEADER.size + 2 * round(duration * _WAV_RATE)


def read_as_wav(path: Path, size: int, first: int, end: int) -> bytes:
    """A range of the bytes that a file would have as a mono WAV of that size."""
    step = 2 * _WAV_RATE
    form = b"WAVEfmt ", 16, 1, 1, _WAV_RATE, step, 2, 16, b"data", size - _WAV_HEADER.size
    # From whole seconds and with a margin, so that ranges join without a click.
    start = max(0, first // step - 1)
    samples = np.hstack(list(_playable(path, Span(start, end // step + 2), _WAV_RATE)))
    data = _WAV_HEADER.pack(b"RIFF", size - 8, *form) + (samples * 32767).astype("<i2").tobytes()
    return data[first - start * step : end - start * step].ljust(end - first, b"\0")


def _playable(path: Path, span: Span, rate: int) -> Iterator[np.ndarray]:
    with SpanReader(path) as reader:
        for samples in conformed(downmixed(reader.read(span)), rate, 1):
            yield within_full_scale(samples, rate).clip(-1, 1)
