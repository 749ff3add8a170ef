"""Reading the annotation files that other tools write."""

from dataclasses import replace
from pathlib import Path

from detection.annotations.rows import Annotations
from detection.core.errors import AnnotationError

MAX_BYTES = 20 * 2**20


def read_annotations(
    path: Path, unit: str | None = None, *, duration: float | None = None
) -> Annotations:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise AnnotationError(f"The file cannot be opened: {error.strerror}.") from error
    return parse_annotations(data, unit, duration=duration)


def parse_annotations(
    data: bytes, unit: str | None = None, *, duration: float | None = None
) -> Annotations:
    """Read any supported format, recognised by its content.

    `unit` says what a table's bare numbers count (see `times.UNIT_HELP`). Without it they must be
    plausible as seconds, which the `duration` of the audio helps to judge.
    """
    annotations = parse_packed(data, unit, duration)
    return replace(annotations, rows=tuple(annotations.rows))


def parse_packed(data: bytes, unit: str | None, duration: float | None = None) -> Annotations:
    """The same with `Packed` rows, which are small to hold and slow to go through."""
    # Imported late, so that users of the types and the mapping don't load every format's library.
    from detection.annotations.recognise import read_any

    if len(data) > MAX_BYTES:
        raise AnnotationError("The file is over the 20 MB limit for annotations.")
    return read_any(data, unit, duration)
