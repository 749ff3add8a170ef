"""Reading a clip, and writing the files that a long fit keeps between runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from detection.audio.decode import AudioStream


def read_audio(path: Path) -> np.ndarray:
    """A whole file at once; for short ones."""
    return np.concatenate(list(AudioStream(path)))


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """The file appears complete or not at all. The next attempt reuses a killed one's draft."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")
    with draft.open("wb") as file:
        yield file
    draft.replace(path)
