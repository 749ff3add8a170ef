"""Reading parts of a file without decoding the rest."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from detection.audio.chunks import Chunk, mixed
from detection.audio.media import open_media
from detection.audio.seek_index import SeekIndex
from detection.audio.timeline import Timeline
from detection.core.events import Span

_WORTH_JUMPING = 20.0


class SpanReader(closing["SpanReader"]):
    """Spans may come in any order. Without a seek index beside the file, rising is quickest."""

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
