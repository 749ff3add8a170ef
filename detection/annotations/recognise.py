"""Choosing a reader by a file's content, never by its name."""

import json
import re
from xml.etree.ElementTree import ParseError

import chardet
from defusedxml import DefusedXmlException, ElementTree

from detection.annotations import (
    audacity,
    delimited,
    elan,
    json_events,
    label_studio,
    rttm,
    subtitles,
    textgrid,
    transcriber,
)
from detection.annotations.clock import Clock
from detection.annotations.rows import Annotations
from detection.core.errors import AnnotationError

_XML = re.compile(r"\s*<[?!A-Za-z]")
# Also behind a comment or a code fence, so that it is refused as JSON and not tried as a table.
_JSON = re.compile(r'\s*+(?:(?://|```).*+\s*+)?(?:\{\s*["}]|\[\s*[{\["\]])')
_XML_READERS = {"Trans": transcriber.read, "ANNOTATION_DOCUMENT": elan.read}
_TEXT_FORMATS = (textgrid, subtitles, rttm, label_studio)


def read_any(data: bytes, clock: Clock) -> Annotations:
    if data.startswith(b"PK\x03\x04"):
        # openpyxl takes longer to import than most files take to read.
        from detection.annotations import workbook

        return workbook.read(data, clock)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise AnnotationError("This is an old or encrypted Office file. Save it as xlsx or CSV.")
    text = _decode(data)
    if _XML.match(text):
        return _read_xml(text)
    if _JSON.match(text):
        return _read_json(text, clock)
    if format := next((each for each in _TEXT_FORMATS if each.recognises(text)), None):
        return format.read(text)
    return (audacity if audacity.recognises(text) else delimited).read(text, clock)


def _decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise AnnotationError("This is neither an xlsx workbook nor text.")
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


def _read_xml(text: str) -> Annotations:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise AnnotationError("This XML declares entities, which are never expanded.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise AnnotationError(f"This XML is damaged: {error}.") from error
    if root.tag not in _XML_READERS:
        raise AnnotationError("This XML is neither a Transcriber nor an ELAN file.")
    return _XML_READERS[root.tag](root)


def _read_json(text: str, clock: Clock) -> Annotations:
    try:
        document = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise AnnotationError(f"This JSON is damaged: {error}.") from error
    if json_events.recognises(document):
        return json_events.read(document, clock)
    return label_studio.read_tasks(document)
