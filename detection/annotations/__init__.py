"""Reading other tools' annotations, transcripts and chapters, by content and never by name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from itertools import chain
from pathlib import Path

from detection.annotations.rows import Annotations, Collector, UnknownFormat
from detection.annotations.streaming import read_tags
from detection.annotations.times import parse_unit
from detection.annotations.units import TableCollector
from detection.core.errors import AnnotationError
from detection.core.events import Span

from . import elan, json_events, label_studio, rttm, subtitles, table, textgrid, transcriber

MAX_BYTES = 20 * 2**20
_XML = re.compile(r"(\s*)<[?!A-Za-z]")
# Also behind a comment or a code fence, so that it is refused as JSON and not tried as a table.
_JSON = re.compile(r'\s*+(?:(?://|```).*+\s*+)?(?:\{\s*["}]|\[\s*[{\["\]])')
_HEAD = 2**16
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_XML_READERS = {"Trans": transcriber.read, "ANNOTATION_DOCUMENT": elan.read}
_TEXT_FORMATS = (textgrid, subtitles, rttm, label_studio)


def read_annotations(
    path: Path, unit: str | None = None, *, duration: float | None = None
) -> Annotations:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise AnnotationError(f"The file cannot be opened: {error.strerror}.") from error
    annotations = parse_annotations(data, unit, duration=duration)
    return replace(annotations, rows=tuple(annotations.rows))


def parse_to_bytes(data: bytes, unit: str, duration: float | None) -> bytes:
    """For a process of its own, which hands back what `Annotations.from_bytes` loads."""
    return parse_annotations(data, unit, duration=duration).to_bytes()


def parse_annotations(
    data: bytes, unit: str | None = None, *, duration: float | None = None
) -> Annotations:
    """The rows are `Packed`: small to hold, and slow to go through.

    `unit` says what a table's bare numbers count (see `times.UNIT_HELP`). Without it they must be
    plausible as seconds, which the `duration` of the audio helps to judge.
    """
    if len(data) > MAX_BYTES:
        raise AnnotationError("The file is over the 20 MB limit for annotations.")
    collector = TableCollector(parse_unit(unit) if unit else None, duration)
    if data.startswith(b"PK\x03\x04"):
        # openpyxl takes longer to import than most files take to read.
        from detection.annotations import workbook

        workbook.read(data, collector)
        return collector.finish()
    file = _as_text(data)
    xml = _XML.match(file.read(_HEAD))
    file.seek(0)
    if xml:
        file.read(len(xml[1]))
        tags = read_tags(file)
        if (root := next(tags)).name not in _XML_READERS:
            raise UnknownFormat("This XML is neither a Transcriber nor an ELAN file.")
        _XML_READERS[root.name](chain([root], tags), collector)
    elif _JSON.match(text := file.read()):
        json_events.read(text, collector)
    else:
        next((x.read for x in _TEXT_FORMATS if x.recognises(text)), table.read)(text, collector)
    return collector.finish()


def read_lines(data: bytes, collector: Collector) -> Iterator[tuple[Span, str, str]]:
    """The times, texts and speakers of a transcript."""
    text = _as_text(data).read() if _encoding(data) else ""
    if not (_JSON.match(text) or subtitles.recognises(text)):
        raise UnknownFormat("This is no SRT, WebVTT or JSON transcript.")
    return (json_events if _JSON.match(text) else subtitles).read_lines(text, collector)


def _as_text(data: bytes) -> TextIOWrapper:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise AnnotationError("This is an old or encrypted Office file. Save it as xlsx or CSV.")
    if (encoding := _encoding(data)) is None:
        raise UnknownFormat("This is neither an xlsx workbook nor text.")
    return TextIOWrapper(BytesIO(data), encoding, "replace")


def _encoding(data: bytes) -> str | None:
    with suppress(UnicodeError):
        if not _CONTROL.search(data) and (data.isascii() or data.decode()):
            return "utf-8-sig"
    # Its models take much memory, which plain UTF-8 can do without.
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
