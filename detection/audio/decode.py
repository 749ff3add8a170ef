"""Any media file as 16 kHz mono float32, streamed in constant memory."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from detection.audio.chunks import Chunk, Resampler, downmixed, mixed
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
from detection.audio.playback import with_playback_copy
from detection.audio.seek_index import SeekIndex
from detection.audio.spans import SpanReader
from detection.audio.timeline import Timeline
from detection.core.clock import clock
from detection.core.errors import AudioError
from detection.core.events import SAMPLE_RATE, Span

# What was wrong with a file that could still be decoded, in words for its owner.

# Encoders pad and trim by a few frames.
_SLACK = 0.25


def describe_faults(media: Media, timeline: Timeline) -> tuple[str, ...]:
    """Warnings about a timeline that has been read to its end."""
    warnings = []
    if timeline.damage.count:
        warnings.append(
            f"Damaged audio was replaced by silence, first at {clock(timeline.damage.first)}."
        )
    elif timeline.gaps.count:
        warnings.append(
            f"Gaps in the audio were filled with silence, first at {clock(timeline.gaps.first)}."
        )
    end = clock(timeline.position)
    promised = _promised_duration(media)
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
        if is_guess and stated_bytes <= media.path.stat().st_size * 1.001:
            return 0.0
        return seconds
    if len(media.container.streams) == 1:
        return (media.stated_duration or 0) - media.origin
    try:
        hours, minutes, rest = map(float, stream.metadata.get("DURATION", "").split(":"))
    except ValueError:
        return 0.0
    return 3600 * hours + 60 * minutes + rest - media.origin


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
        self.path = Path(path)
        self.playback = playback
        self.info = probe(self.path)
        self.expected_duration = self.info.duration
        self.duration = 0.0
        self.warnings: tuple[str, ...] = ()
        self.seek_index = SeekIndex(0, ())

    def __iter__(self) -> Iterator[np.ndarray]:
        length = 0
        with _open_tracks(self.path) as tracks:
            timelines = [Timeline(track) for track in tracks]
            chunks = downmixed(mixed(timelines))
            if self.playback:
                chunks = with_playback_copy(chunks, self.playback, self.info.sample_rate)
            for block in _at_sample_rate(chunks):
                if block.size:
                    length += block.size
                    self.duration = length / SAMPLE_RATE
                    yield block
            faults = chain.from_iterable(map(describe_faults, tracks, timelines))
            self.warnings = (*describe_choice(tracks[0].container), *dict.fromkeys(faults))
            self.seek_index = SeekIndex.of(self.path, [each.marks for each in timelines])


def read_audio(path: Path) -> np.ndarray:
    """A whole file at once; for short ones."""
    return np.concatenate(list(AudioStream(path)))


def read_spans(path: Path, spans: Iterable[Span]) -> Iterator[np.ndarray]:
    """The samples of each span, fewer where it runs past the end."""
    with SpanReader(path) as reader:
        for span in spans:
            yield np.concatenate(list(_at_sample_rate(downmixed(reader.read(span)))))


@contextmanager
def _open_tracks(path: Path) -> Iterator[list[Media]]:
    """Each is opened on its own, so that its timeline is repaired like any single track's."""
    with ExitStack() as stack:
        main = stack.enter_context(open_media(path))
        others = (open_media(path, track) for track in range(1, main.track_count))
        yield [main, *map(stack.enter_context, others)]


def _at_sample_rate(chunks: Iterable[Chunk]) -> Iterator[np.ndarray]:
    resampler = Resampler(SAMPLE_RATE)
    for chunk in chunks:
        yield resampler.convert(chunk.samples, chunk.rate)[0]
    yield resampler.flush()[0]
