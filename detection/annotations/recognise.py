"""Choosing a reader by a file's content, never by its name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from itertools import chain

import chardet

from detection.annotations import (
    delimited,
    elan,
    json_events,
    label_studio,
    rttm,
    subtitles,
    textgrid,
    transcriber,
)
from detection.annotations.markup import read_tags
from detection.annotations.rows import Annotations, Collector, UnknownFormat
from detection.annotations.times import parse_unit
from detection.annotations.units import TableCollector
from detection.core.errors import AnnotationError
from detection.core.events import Span

_XML = re.compile(r"(\s*)<[?!A-Za-z]")
# Also behind a comment or a code fence, so that it is refused as JSON and not tried as a table.
_JSON = re.compile(r'\s*+(?:(?://|```).*+\s*+)?(?:\{\s*["}]|\[\s*[{\["\]])')
_HEAD = 2**16
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_XML_READERS = {"Trans": transcriber.read, "ANNOTATION_DOCUMENT": elan.read}
_TEXT_FORMATS = (textgrid, subtitles, rttm, label_studio)


def read_any(data: bytes, unit: str | None, duration: float | None) -> Annotations:
    collector = TableCollector(parse_unit(unit) if unit else None, duration)
    if data.startswith(b"PK\x03\x04"):
        # openpyxl takes longer to import than most files take to read.
        from detection.annotations import workbook

        workbook.read(data, collector)
    elif xml := _XML.match((file := _as_text(data)).read(_HEAD)):
        file.seek(0)
        file.read(len(xml[1]))
        tags = read_tags(file)
        if (root := next(tags)).name not in _XML_READERS:
            raise UnknownFormat("This XML is neither a Transcriber nor an ELAN file.")
        _XML_READERS[root.name](chain([root], tags), collector)
    elif _JSON.match(text := _whole(file)):
        json_events.read(text, collector)
    else:
        next((x.read for x in _TEXT_FORMATS if x.recognises(text)), delimited.read)(text, collector)
    return collector.finish()


def read_lines(data: bytes, collector: Collector) -> Iterator[tuple[Span, str, str]]:
    """The times, texts and speakers of a transcript."""
    text = _whole(_as_text(data)) if _encoding(data) else ""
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
    # chardet's models take much memory, which plain UTF-8 can do without.
    with suppress(UnicodeError):
        if not _CONTROL.search(data) and (data.isascii() or data.decode()):
            return "utf-8-sig"
    return chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]


def _whole(file: TextIOWrapper) -> str:
    file.seek(0)
    return file.read()
