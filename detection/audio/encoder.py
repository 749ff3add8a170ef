"""Writing sound to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from detection.audio.chunks import frame_of, layout_of


@dataclass(frozen=True)
class Encoding:
    container: str
    codec: str
    rate: int
    channels: int
    codec_options: dict[str, str] = field(default_factory=dict)
    container_options: dict[str, str] = field(default_factory=dict)
    layout: str = ""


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

    def finish(self) -> None:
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


@contextmanager
def open_encoder(
    path: Path, encoding: Encoding, title: str = "", show: str = ""
) -> Iterator[AudioEncoder]:
    with open_output(path, encoding, title, show) as container:
        encoder = AudioEncoder(container, encoding)
        yield encoder
        encoder.finish()
