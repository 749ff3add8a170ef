"""Any media file as 16 kHz mono float32 in constant memory: whole, or only some spans of it."""

import struct
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from detection.audio.browsers import exact_media_type
from detection.audio.chunks import Chunk, Resampler, conformed, downmixed, mixed
from detection.audio.encoder import Encoding, open_encoder
from detection.audio.loudness import within_full_scale
from detection.audio.media import (
    GUESSED_DURATIONS,
    MAX_SECONDS,
    Media,
    check_length,
    describe_choice,
    is_cut,
    open_media,
    why_unreadable,
)
from detection.audio.seek_index import MARK, SeekIndex
from detection.audio.timeline import Timeline
from detection.core.clock import clock
from detection.core.errors import AudioError
from detection.core.events import SAMPLE_RATE, Span

# Encoders pad and trim by a few frames.
_SLACK = 0.25

_WORTH_JUMPING = 20.0

# Encoding costs more than decoding, and in proportion to the rate. 32 kHz keeps FM radio's band.
_PLAYBACK_RATES = (16_000, 24_000, 32_000)
_BITS_A_SAMPLE = 2.25
# Lossy codecs overshoot full scale by less; float recorders by more.
_WOULD_CLIP = 2.0


@dataclass(frozen=True)
class MediaInfo:
    """`duration` is the header's claim, which may be missing or wrong."""

    duration: float | None
    channels: int
    sample_rate: int


def probe(path: Path) -> MediaInfo:
    """Decode the first moments, so that a file which passes can be analysed."""
    check_length(path)
    with _open_tracks(path) as tracks:
        chunk = next(mixed([Timeline(track) for track in tracks]), None)
        stated = tracks[0].stated_duration
    if chunk is None:
        raise AudioError(why_unreadable(path))
    duration = stated if stated and stated <= MAX_SECONDS else None
    return MediaInfo(duration, len(chunk.samples), chunk.rate)


class AudioStream:
    """Iterating yields blocks, and writes the `playback` copy (.m4a) if one is named.

    `duration`, `warnings` and `seek_index` are final once the blocks run out.
    """

    def __init__(self, path: Path, playback: Path | None = None) -> None:
        self.path, self.playback = Path(path), playback
        self.info = probe(self.path)
        self.expected_duration = self.info.duration
        self.duration = 0.0
        self.warnings: tuple[str, ...] = ()
        self.seek_index = SeekIndex(0, ())

    def __iter__(self) -> Iterator[np.ndarray]:
        length, peak = 0, 0.0
        with _open_tracks(self.path) as tracks:
            timelines = [Timeline(track) for track in tracks]
            chunks = downmixed(mixed(timelines))
            if self.playback:
                chunks = _with_playback_copy(chunks, self.playback, self.info.sample_rate)
            for (block,) in conformed(chunks, SAMPLE_RATE, 1):
                if block.size:
                    length, peak = length + block.size, max(peak, block.max())
                    self.duration = length / SAMPLE_RATE
                    yield block
            if not length:
                raise AudioError("The audio is too short to analyse: it holds only a few samples.")
            faults = chain.from_iterable(map(_describe_faults, tracks, timelines))
            self.warnings = (*describe_choice(tracks[0].container), *dict.fromkeys(faults))
            is_sound = not self.warnings and peak < _WOULD_CLIP
            media_type = exact_media_type(timelines[0], tracks[0]) if is_sound else ""
            marks = [np.array(each.marks, MARK) for each in timelines]
            self.seek_index = SeekIndex(self.path.stat().st_size, marks, media_type)


def read_audio(path: Path) -> np.ndarray:
    """A whole file at once; for short ones."""
    return np.concatenate(list(AudioStream(path)))


def read_spans(path: Path, spans: Iterable[Span]) -> Iterator[np.ndarray]:
    """The samples of each span, fewer where it runs past the end."""
    with SpanReader(path) as reader:
        for span in spans:
            yield np.hstack(list(conformed(downmixed(reader.read(span)), SAMPLE_RATE, 1)))[0]


class DecodedWav:
    """The bytes that a file would have as a mono WAV, of which any range is quick to read."""

    # The highest usual rate at which a day fits the format's 4 GB.
    RATE = 24_000

    def __init__(self, path: Path, duration: float) -> None:
        self._path, self.size = path, 44 + 2 * round(duration * self.RATE)

    def read(self, first: int, end: int) -> bytes:
        rate, step = self.RATE, 2 * self.RATE
        form = b"WAVEfmt ", 16, 1, 1, rate, step, 2, 16, b"data", self.size - 44
        header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", self.size - 8, *form)
        # From whole seconds and with a margin, so that ranges join without a click.
        start = max(0, first // step - 1)
        with SpanReader(self._path) as reader:
            chunks = downmixed(reader.read(Span(start, end // step + 2)))
            samples = within_full_scale(np.hstack(list(conformed(chunks, rate, 1))), rate)
        data = header + (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()
        return data[first - start * step : end - start * step].ljust(end - first, b"\0")


@contextmanager
def _open_tracks(path: Path) -> Iterator[list[Media]]:
    """Each is opened on its own, so that its timeline is repaired like any single track's."""
    with ExitStack() as stack:
        main = stack.enter_context(open_media(path))
        others = (open_media(path, track) for track in range(1, main.track_count))
        yield [main, *map(stack.enter_context, others)]


class SpanReader(closing["SpanReader"]):
    """Reads parts of a file, in its own rate and channels, without decoding the rest.

    Spans may come in any order. Without a seek index beside the file, rising is quickest.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(self)
        index = SeekIndex.beside(path)
        if index:
            count = len(index.tracks)
        else:
            with open_media(path) as media:
                count = media.track_count
        self._tracks = [_TrackReader(path, track, index) for track in range(count)]

    def read(self, span: Span) -> Iterator[Chunk]:
        """The chunks that make up a span, as far as the sound goes."""
        return mixed([track.read(span) for track in self._tracks])

    def close(self) -> None:
        for track in self._tracks:
            track.close()


class _TrackReader:
    def __init__(self, path: Path, track: int, index: SeekIndex | None) -> None:
        self._path, self._track, self._index = path, track, index
        self._wanted_from = 0.0
        self._chunks = self._decode()
        self._chunk: Chunk | None = None

    def read(self, span: Span) -> Iterator[Chunk]:
        if not self._can_go_on_to(span.start):
            self.close()
            self._chunks, self._chunk = self._decode(), None
        self._wanted_from = span.start
        while chunk := self._chunk or next(self._chunks, None):
            self._chunk = chunk
            part = chunk.between(span.start, span.end)
            if part.samples.size:
                yield part
            if chunk.end >= span.end:
                return
            self._chunk = None

    def close(self) -> None:
        self._chunks.close()

    def _can_go_on_to(self, seconds: float) -> bool:
        if self._chunk is None or seconds < self._chunk.start:
            return False
        return not self._index or seconds < self._chunk.end + _WORTH_JUMPING

    def _decode(self) -> Generator[Chunk, None, None]:
        if marks := self._index and self._index.approach(self._track, self._wanted_from):
            with open_media(self._path, self._track, skip_bytes=marks[0].part) as media:
                timeline = Timeline(media)
                if timeline.jump(*marks):
                    yield from timeline
                    return
        with open_media(self._path, self._track) as media:
            timeline = Timeline(media)
            # With an index that gave no marks the start is near, and decoding keeps times exact.
            skipping = marks or not self._index
            timeline.skip_to(self._wanted_from if skipping else 0)
            for chunk in timeline:
                yield chunk
                timeline.skip_to(self._wanted_from if skipping else 0)


def _with_playback_copy(chunks: Iterable[Chunk], path: Path, source_rate: int) -> Iterator[Chunk]:
    """Pass mono chunks through, and write them for browsers: MP4's index makes seeking exact."""
    rate = next((rate for rate in _PLAYBACK_RATES if rate >= source_rate), _PLAYBACK_RATES[-1])
    options = {"aac_coder": "fast", "aac_pns": "0", "b": str(int(rate * _BITS_A_SAMPLE))}
    encoding = Encoding("mp4", "aac", rate, 1, options, {"movflags": "faststart"})
    resampler = Resampler(rate)
    with open_encoder(path, encoding) as encoder:
        for chunk in chunks:
            yield chunk
            encoder.write(within_full_scale(resampler.convert(chunk.samples, chunk.rate), rate))
        encoder.write(resampler.flush())


def _describe_faults(media: Media, timeline: Timeline) -> tuple[str, ...]:
    """What was wrong with a file that could still be read to its end, in words for its owner."""
    warnings = []
    if (first := timeline.first_damage) is not None:
        warnings.append(f"Damaged audio was replaced by silence, first at {clock(first)}.")
    elif (first := timeline.first_gap) is not None:
        warnings.append(f"Gaps in the audio were filled with silence, first at {clock(first)}.")
    end, promised = clock(timeline.position), _promised_duration(media)
    if promised > timeline.position + _SLACK:
        warnings.append(
            f"The file seems truncated: its header promises {clock(promised)}, "
            f"but the audio ends at {end}."
        )
    elif timeline.undecoded or timeline.packets.broke_off or is_cut(media.path, media.format):
        warnings.append(f"The file seems truncated: the audio breaks off at {end}.")
    return tuple(warnings)


def _promised_duration(media: Media) -> float:
    """Where the sound track should end, which may be before the pictures do; 0 if unknown."""
    stream = media.stream
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
        stated_bytes = seconds * (stream.bit_rate or 0) / 8
        is_guess = media.format in GUESSED_DURATIONS
        return 0.0 if is_guess and stated_bytes <= media.path.stat().st_size * 1.001 else seconds
    if len(media.container.streams) == 1:
        return (media.stated_duration or 0) - media.origin
    try:
        hours, minutes, rest = map(float, stream.metadata.get("DURATION", "").split(":"))
    except ValueError:
        return 0.0
    return 3600 * hours + 60 * minutes + rest - media.origin
