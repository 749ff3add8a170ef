"""Recordings with ground truth, from the library or from files, as examples to learn from."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.core.files import File

from aedweb.common.text import plain_text
from aedweb.recordings.intake import sha256_of
from aedweb.recordings.models import Recording, Show
from aedweb.truth.reading import Reading, labels_in
from aedweb.truth.store import truth_of
from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.core.coverage import Coverage
from detection.core.errors import TrainingError
from detection.core.events import Span
from detection.engines.base import Example


@dataclass(frozen=True)
class AnnotatedAudio:
    title: str
    sha256: str
    example: Example


def from_library(recording: Recording) -> AnnotatedAudio:
    if (truth := truth_of(recording)) is None:
        raise TrainingError(
            f"“{recording}” has no ground truth. Upload annotations, or correct its timeline."
        )
    path = Path(recording.original.path)
    example = Example(lambda: _blocks(path), truth.events, truth.coverage)
    return AnnotatedAudio(recording.title, recording.sha256, example)


def from_files(
    audio: Path, truth: Path, show: Show | None, unit: str | None = None
) -> AnnotatedAudio:
    """The file is read as its upload to `show` would be, with the preview's first answers."""
    from detection.audio.decode import probe

    title, duration = plain_text(audio.stem), probe(audio).duration
    recording = Recording(title=title, filename=audio.name, show=show, duration=duration)
    reading = Reading.of(recording, read_annotations(truth, unit, duration=duration), None)
    if reading is None:
        raise TrainingError(f"{truth} covers several recordings, none named like {audio.name}.")
    events = to_events(reading.annotations.rows, reading.mapping)
    whole = Span(0.0, duration or max((event.span.end for event in events), default=0.0))
    coverage = Coverage.of(labels_in(reading.mapping), reading.spans or [whole])
    coverage = coverage.without(reading.annotations.unannotated_spans)
    with audio.open("rb") as file:
        sha256 = sha256_of(File(file))
    return AnnotatedAudio(
        title,
        sha256,
        Example(lambda: _blocks(audio), events, coverage),
    )


def _blocks(path: Path) -> Iterable[np.ndarray]:
    from detection.audio.decode import AudioStream

    return AudioStream(path)
