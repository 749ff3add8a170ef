"""Choosing a reader by a file's content, never by its name."""

import re
from xml.etree.ElementTree import Element, ParseError

import chardet
from defusedxml import DefusedXmlException, ElementTree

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
from detection.annotations.rows import Annotations
from detection.annotations.times import parse_unit
from detection.annotations.units import TableCollector
from detection.core.errors import AnnotationError

_XML = re.compile(r"\s*<[?!A-Za-z]")
# Also behind a comment or a code fence, so that it is refused as JSON and not tried as a table.
_JSON = re.compile(r'\s*+(?:(?://|```).*+\s*+)?(?:\{\s*["}]|\[\s*[{\["\]])')
_XML_READERS = {"Trans": transcriber.read, "ANNOTATION_DOCUMENT": elan.read}
_TEXT_FORMATS = (textgrid, subtitles, rttm, label_studio)


def read_any(data: bytes, unit: str | None, duration: float | None) -> Annotations:
    collector = TableCollector(parse_unit(unit) if unit else None, duration)
    if data.startswith(b"PK\x03\x04"):
        # openpyxl takes longer to import than most files take to read.
        from detection.annotations import workbook

        workbook.read(data, collector)
    elif _XML.match(text := _decode(data)):
        root = _parse_xml(text)
        _XML_READERS[root.tag](root, collector)
    elif _JSON.match(text):
        json_events.read(text, collector)
    else:
        next((x.read for x in _TEXT_FORMATS if x.recognises(text)), delimited.read)(text, collector)
    return collector.finish()


def _decode(data: bytes) -> str:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise AnnotationError("This is an old or encrypted Office file. Save it as xlsx or CSV.")
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise AnnotationError("This is neither an xlsx workbook nor text.")
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


def _parse_xml(text: str) -> Element:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise AnnotationError("This XML declares entities, which are never expanded.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise AnnotationError(f"This XML is damaged: {error}.") from error
    if root.tag not in _XML_READERS:
        raise AnnotationError("This XML is neither a Transcriber nor an ELAN file.")
    return root
