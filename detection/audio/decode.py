"""Any media file as 16 kHz mono float32 in constant memory: whole, or only some spans of it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from detection.audio.chunks import Chunk, conformed, downmixed, mixed
from detection.audio.media import MAX_SECONDS, Media, open_media, read_bytes, why_unreadable
from detection.audio.sidecars import MARK, Mark, SeekIndex
from detection.audio.timeline import Timeline
from detection.core.errors import AudioError
from detection.core.events import SAMPLE_RATE, Span, clock

# Encoders pad and trim by a few frames.
_SLACK = 0.25

_WORTH_JUMPING = 20.0

# By container and codec, in the form of which a browser can say whether it plays it.
_MEDIA_TYPES = {
    ("mp3", "mp3"): "audio/mpeg",
    ("mov", "aac"): "audio/mp4",
    ("flac", "flac"): "audio/flac",
    **{("wav", f"pcm_{x}"): "audio/wav" for x in ("u8", "s16le", "s24le", "s32le", "f32le")},
    **{("ogg", x): f"audio/ogg; codecs={x}" for x in ("opus", "vorbis")},
    **{("matroska", x): f"audio/webm; codecs={x}" for x in ("opus", "vorbis")},
}
# A listener has to download the pictures too.
_MOST_VIDEO_BYTES_A_SECOND = 250_000
# Lossy codecs overshoot full scale by less; float recorders by more.
_WOULD_CLIP = 2.0


def probe(path: Path) -> float | None:
    """The duration that the header claims, if any. A file that passes can be analysed."""
    with open_media(path) as media:
        media.check_length()
    with _open_tracks(path) as tracks:
        chunk = next(mixed([Timeline(track) for track in tracks]), None)
        stated = tracks[0].stated_duration
    if chunk is None:
        raise AudioError(why_unreadable(path))
    return stated if stated and stated <= MAX_SECONDS else None


class AudioStream:
    """Yields blocks. `duration`, `warnings` and `seek_index` are final once they run out."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.expected_duration = probe(self.path)
        self.duration = 0.0
        self.warnings: tuple[str, ...] = ()
        self.seek_index = SeekIndex(0, ())

    def __iter__(self) -> Iterator[np.ndarray]:
        length, peak = 0, 0.0
        with _open_tracks(self.path) as tracks:
            timelines = [Timeline(track) for track in tracks]
            for (block,) in conformed(downmixed(mixed(timelines)), SAMPLE_RATE, 1):
                if block.size:
                    length, peak = length + block.size, max(peak, block.max())
                    self.duration = length / SAMPLE_RATE
                    yield block
            if not length:
                raise AudioError("The audio is too short to analyse: it holds only a few samples.")
            faults = chain.from_iterable(map(_describe_faults, tracks, timelines))
            self.warnings = (*tracks[0].describe_choice(), *dict.fromkeys(faults))
            is_sound = not self.warnings and peak < _WOULD_CLIP
            media_type = _exact_media_type(timelines[0], tracks[0]) if is_sound else ""
            marks = [np.array(each.marks, MARK) for each in timelines]
            self.seek_index = SeekIndex(self.path.stat().st_size, marks, media_type)


def read_spans(path: Path, spans: Iterable[Span]) -> Iterator[np.ndarray]:
    """The samples of each span, fewer where it runs past the end."""
    with SpanReader(path) as reader:
        for span in spans:
            yield np.hstack(list(conformed(downmixed(reader.read(span)), SAMPLE_RATE, 1)))[0]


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
        with open_media(path) as media:
            self._tracks = [_TrackReader(path, x, index) for x in range(media.track_count)]

    def read(self, span: Span) -> Iterator[Chunk]:
        """The chunks that make up a span, as far as the sound goes."""
        return mixed([track.read(span) for track in self._tracks])

    def close(self) -> None:
        for track in self._tracks:
            track.chunks.close()


class _TrackReader:
    def __init__(self, path: Path, track: int, index: SeekIndex | None) -> None:
        self._path, self._track, self._index = path, track, index
        self._wanted_from = 0.0
        self.chunks = self._decode()
        self._chunk: Chunk | None = None

    def read(self, span: Span) -> Iterator[Chunk]:
        reach = _WORTH_JUMPING if self._index else MAX_SECONDS
        if not (self._chunk and self._chunk.start <= span.start < self._chunk.end + reach):
            self.chunks.close()
            self.chunks, self._chunk = self._decode(), None
        self._wanted_from = span.start
        while chunk := self._chunk or next(self.chunks, None):
            self._chunk = chunk
            part = chunk.between(span.start, span.end)
            if part.samples.size:
                yield part
            if chunk.end >= span.end:
                return
            self._chunk = None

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
            timeline.packets.wanted_from = self._wanted_from if skipping else 0
            for chunk in timeline:
                yield chunk
                timeline.packets.wanted_from = self._wanted_from if skipping else 0


def _exact_media_type(timeline: Timeline, media: Media) -> str:
    """For a file that was read to its end. Empty unless browsers play it on our timeline."""
    stream, seconds, marks = media.stream, timeline.position, timeline.marks
    is_joined = timeline.packets.offset != -media.origin or any(mark.part for mark in marks)
    is_misstated = abs(media.origin) + abs((media.stated_duration or 0) - seconds) > _SLACK
    is_heavy = media.path.stat().st_size / seconds > _MOST_VIDEO_BYTES_A_SECOND
    is_mixed = media.track_count > 1 or stream.channels > 2
    if timeline.repaired or is_joined or is_misstated or is_mixed:
        return ""
    if (is_heavy and media.container.streams.video) or _is_inexact_mp3(media, marks):
        return ""
    return _MEDIA_TYPES.get((media.format, stream.codec.canonical_name), "")


def _is_inexact_mp3(media: Media, marks: list[Mark]) -> bool:
    """Browsers reckon an MP3's byte from the time, or from a coarse table in its first frame."""
    if media.format != "mp3" or not marks:
        return False
    head, rate = read_bytes(media.path, max(0, marks[0].pos - 2**13), 2**13), media.stream.bit_rate
    drift = np.ptp([8 * mark.pos / (rate or 1) - mark.time for mark in marks])
    # A seek also loses the bit reservoir, which at a low rate holds a whole syllable.
    return (rate or 0) < 64_000 or bool(drift > 0.005) or b"Xing" in head or b"VBRI" in head


def _describe_faults(media: Media, timeline: Timeline) -> tuple[str, ...]:
    """What was wrong with a file that could still be read to its end, in words for its owner."""
    warnings = []
    if (first := timeline.first_damage) is not None:
        warnings.append(f"Damaged audio was replaced by silence, first at {clock(first)}.")
    elif (first := timeline.first_gap) is not None:
        warnings.append(f"Gaps in the audio were filled with silence, first at {clock(first)}.")
    end, promised = clock(timeline.position), media.promised_duration()
    if promised > timeline.position + _SLACK:
        warnings.append(
            f"The file seems truncated: its header promises {clock(promised)}, "
            f"but the audio ends at {end}."
        )
    elif timeline.undecoded or timeline.packets.broke_off or media.is_cut():
        warnings.append(f"The file seems truncated: the audio breaks off at {end}.")
    return tuple(warnings)
