"""Reading parts of a file without decoding the rest."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from detection.audio.chunks import Chunk
from detection.audio.media import open_media
from detection.audio.timeline import Timeline
from detection.core.events import Span


class SpanReader(closing["SpanReader"]):
    """Spans may come in any order, but rising order is quickest."""

    def __init__(self, path: Path) -> None:
        super().__init__(self)
        self._path = path
        self._wanted_from = 0.0
        self._chunks = self._decode()
        self._chunk: Chunk | None = None

    def read(self, span: Span) -> Iterator[Chunk]:
        """The chunks that make up a span, as far as the sound goes."""
        if self._chunk is None or span.start < self._chunk.start:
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

    def _decode(self) -> Generator[Chunk, None, None]:
        with open_media(self._path) as media:
            timeline = Timeline(media)
            timeline.skip_to(self._wanted_from)
            for chunk in timeline:
                yield chunk
                timeline.skip_to(self._wanted_from)
