"""Where each moment lies in a file, noted while decoding it, so that a clip can start there.

FFmpeg's own seeking guesses in files without an index, and knows nothing of our repairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.errors import ModelError

FORMAT_VERSION = 1
SPACING = 2.0


class Mark(NamedTuple):
    """Once the packet at byte `pos` is decoded, the timeline stands at `time`.

    `clock` is the packet's repaired timestamp, and `pts` its own. `part` is the byte from which
    the file must be opened, which is 0 unless its format changes midway.
    """

    time: float
    clock: float
    part: int
    pos: int
    size: int
    pts: int


MARK = np.dtype([(name, kind) for name, kind in Mark.__annotations__.items()])


@dataclass(frozen=True, eq=False)
class SeekIndex:
    """`tracks` holds the marks of each track that is mixed; `size` is the media file's.

    Its `media_type` is empty unless browsers seek it exactly. Earlier releases noted none.
    """

    size: int
    tracks: Sequence[np.ndarray]
    media_type: str | None = None

    @classmethod
    def beside(cls, path: Path) -> "SeekIndex | None":
        """The index at `index_path`, unless it is missing, damaged or another file's."""
        try:
            header, arrays = read_archive(index_path(path), "seek index", FORMAT_VERSION)
            tracks = [arrays[str(track)] for track in range(len(arrays))]
            index = cls(header["size"], tracks, header.get("media_type"))
            return index if index.size == path.stat().st_size else None
        except (ModelError, OSError):
            return None

    def save(self, file: File) -> None:
        arrays = {str(track): marks for track, marks in enumerate(self.tracks)}
        header = {"size": self.size, "media_type": self.media_type}
        write_archive(file, "seek index", FORMAT_VERSION, header, arrays)

    def approach(self, track: int, seconds: float) -> tuple[Mark, Mark] | None:
        """The last mark before a time, after one from which the decoder can warm up."""
        marks = self.tracks[track] if track < len(self.tracks) else np.zeros(0, MARK)
        for last in range(np.searchsorted(marks["time"], seconds, "right") - 1, 0, -1):
            if marks["part"][last - 1] == marks["part"][last]:
                return Mark(*marks[last - 1].tolist()), Mark(*marks[last].tolist())
        return None


def index_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.seek")
