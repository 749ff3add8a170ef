"""Any media file as 16 kHz mono float32, streamed in constant memory."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from detection.audio.chunks import Chunk, Resampler
from detection.audio.downmix import downmixed
from detection.audio.faults import describe_faults
from detection.audio.media import MAX_SECONDS, Media, check_length, open_media, why_unreadable
from detection.audio.mixing import mixed
from detection.audio.playback import with_playback_copy
from detection.audio.seek_index import SeekIndex
from detection.audio.spans import SpanReader
from detection.audio.timeline import Timeline
from detection.audio.tracks import describe_choice
from detection.core.errors import AudioError
from detection.core.events import SAMPLE_RATE, Span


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
