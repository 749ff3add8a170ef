"""Any media file as 16 kHz mono float32, streamed in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detection.audio.chunks import Chunk, Resampler
from detection.audio.downmix import downmixed
from detection.audio.faults import describe_faults
from detection.audio.media import MAX_SECONDS, check_length, open_media, why_unreadable
from detection.audio.playback import with_playback_copy
from detection.audio.spans import SpanReader
from detection.audio.timeline import Timeline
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
    with open_media(path) as media:
        chunk = next(iter(Timeline(media)), None)
        stated = media.stated_duration
    if chunk is None:
        raise AudioError(why_unreadable(path))
    duration = stated if stated and stated <= MAX_SECONDS else None
    return MediaInfo(duration, len(chunk.samples), chunk.rate)


class AudioStream:
    """Iterating yields blocks, and writes the `playback` copy (.m4a) if one is named.

    `duration` and `warnings` are final once the blocks run out.
    """

    def __init__(self, path: Path, playback: Path | None = None) -> None:
        self.path = Path(path)
        self.playback = playback
        self.info = probe(self.path)
        self.expected_duration = self.info.duration
        self.duration = 0.0
        self.warnings: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[np.ndarray]:
        length = 0
        with open_media(self.path) as media:
            timeline = Timeline(media)
            chunks = downmixed(timeline)
            if self.playback:
                chunks = with_playback_copy(chunks, self.playback, self.info.sample_rate)
            for block in _at_sample_rate(chunks):
                if block.size:
                    length += block.size
                    self.duration = length / SAMPLE_RATE
                    yield block
            self.warnings = describe_faults(media, timeline)


def read_audio(path: Path) -> np.ndarray:
    """A whole file at once; for short ones."""
    return np.concatenate(list(AudioStream(path)))


def read_spans(path: Path, spans: Iterable[Span]) -> Iterator[np.ndarray]:
    """The samples of each span, fewer where it runs past the end."""
    with SpanReader(path) as reader:
        for span in spans:
            yield np.concatenate(list(_at_sample_rate(downmixed(reader.read(span)))))


def _at_sample_rate(chunks: Iterable[Chunk]) -> Iterator[np.ndarray]:
    resampler = Resampler(SAMPLE_RATE)
    for chunk in chunks:
        yield resampler.convert(chunk.samples, chunk.rate)[0]
    yield resampler.flush()[0]
