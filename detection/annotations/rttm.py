"""NIST's Rich Transcription Time Marked format."""

import re
from collections.abc import Iterator

from detection.annotations.rows import Collector, lasting, lines_of, quoted
from detection.annotations.times import parse_time
from detection.annotations.vocabulary import as_speaker, gender_of
from detection.core.errors import AnnotationError
from detection.core.events import SPEECH

_READ = ("SPEAKER", "NON-SPEECH", "NON-LEX", "NOSCORE")
_SKIPPED = ("SEGMENT", "NO_RT_METADATA", "LEXEME", "FILLER", "EDIT", "SU", "IP", "CB", "A/P")
_TYPES = (*_READ, *_SKIPPED, "SPKR-INFO")
_RECORD = re.compile(
    rf"^[ \t]*+(?:{'|'.join(_TYPES)})(?:(?:[ \t]+\S+){{2}}[ \t]+\d|[ \t].*<NA>)", re.MULTILINE
)
_CHANNEL = re.compile(r"\d{0,3}|[A-Za-z]|N/?A")


def recognises(text: str) -> bool:
    return bool(_RECORD.search(text, 0, 10_000))


def read(text: str, collector: Collector) -> None:
    collector.format = "RTTM"
    genders = {
        (fields[1], fields[7]): gender_of(fields[6])
        for _, fields in _records(text if "SPKR-INFO" in text else "")
        if fields[0] == "SPKR-INFO" and len(fields) > 7
    }
    kinds = set()
    for number, fields in _records(text):
        kinds.add(fields[0])
        if fault := _fault(fields):
            collector.problem(number, fault)
        elif fields[0] in _READ:
            _add(collector, number, fields, genders.get((fields[1], fields[7]), ""))
    unread = sorted(kinds.intersection(_SKIPPED))
    if unread and not (collector.rows or collector.problems):
        raise AnnotationError(f"This RTTM has {unread[0]} records, but no SPEAKER turns or sounds.")


def _fault(fields: list[str]) -> str:
    """Only spaces part the fields, so one inside a name moves all that follow."""
    if fields[0] not in _TYPES:
        return f"{quoted(fields[0])} is not an RTTM type"
    if len(fields) < 8:
        return f"there are {len(fields)} fields, and RTTM has 9 or 10"
    has_late_time = fields[0] != "LEXEME" and parse_time(fields[5]) is not None
    if has_late_time or not _CHANNEL.fullmatch(fields[2]):
        return (
            f"the fields are shifted after {quoted(' '.join(fields[1:3]))}. A space in the"
            " recording's name must be written as _, and a channel must follow it"
        )
    is_numbered = fields[7].lower() in ("speaker", "spk") and "".join(fields[8:9]).isdigit()
    if len(fields) > 10 or is_numbered or not all(map(_is_confidence, fields[8:])):
        return (
            f"the fields are shifted after {quoted(' '.join(fields[7:9]))}. A space in the"
            " speaker's name must be written as _"
        )
    return ""


def _is_confidence(field: str) -> bool:
    return field in ("", "NA", "N/A", "<na>", "-") or parse_time(field.rstrip("*")) is not None


def _records(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines_of(text), 1):
        if (fields := line.split()) and not fields[0].startswith((";;", "#", "```")):
            yield number, ["" if field == "<NA>" else field for field in fields]


def _add(collector: Collector, number: int, fields: list[str], gender: str) -> None:
    kind, recording, _, onset, length, spelling, subtype, name = fields[:8]
    start = collector.time(number, "start", onset)
    span = lasting(start, collector.time(number, "duration", length))
    if kind == "NOSCORE":
        return collector.add_unannotated(span, recording)
    confidence = parse_time(fields[8]) if len(fields) > 8 and fields[8] else None
    if kind == "SPEAKER":
        label = SPEECH if not name or name.isdigit() else name
        voice = {"speaker": as_speaker(name), "gender": gender}
    else:
        label, voice = (spelling if kind == "NON-LEX" else name) or subtype, {}
    score = 1.0 if confidence is None else confidence
    collector.add(number, span, label, score, recording, **voice)
