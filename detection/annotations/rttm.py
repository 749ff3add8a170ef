"""NIST's Rich Transcription Time Marked format."""

import re
from collections.abc import Iterator

from detection.annotations.collector import Collector, lines_of, quoted
from detection.annotations.rows import Annotations
from detection.annotations.spellings import as_speaker, gender_of
from detection.core.events import SPEECH, Span

_READ = ("SPEAKER", "SPKR-INFO", "NON-SPEECH", "NON-LEX")
_SKIPPED = ("SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "FILLER", "EDIT", "SU", "IP", "CB")
_TYPES = (*_READ, *_SKIPPED, "A/P")
_RECORD = re.compile(rf"^[ \t]*+(?:{'|'.join(_TYPES)})(?:[ \t]+\S+){{2}}[ \t]+(?:\d|<NA>)", re.M)


def recognises(text: str) -> bool:
    return bool(_RECORD.search(text, 0, 10_000))


def read(text: str) -> Annotations:
    collector = Collector("RTTM")
    genders = {
        (fields[1], fields[7]): gender_of(fields[6])
        for _, fields in _records(text if "SPKR-INFO" in text else "")
        if fields[0] == "SPKR-INFO" and len(fields) > 7
    }
    for number, fields in _records(text):
        if fields[0] not in _TYPES:
            collector.problem(number, f"{quoted(fields[0])} is not an RTTM type")
        elif not 8 <= len(fields) <= 10:
            collector.problem(number, f"there are {len(fields)} fields, and RTTM has 9 or 10")
        elif fields[0] in _READ and fields[0] != "SPKR-INFO":
            _add(collector, number, fields, genders.get((fields[1], fields[7]), ""))
    return collector.finish()


def _records(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines_of(text), 1):
        if (fields := line.split()) and not fields[0].startswith((";;", "#", "```")):
            yield number, ["" if field == "<NA>" else field for field in fields]


def _add(collector: Collector, number: int, fields: list[str], gender: str) -> None:
    kind, recording, _, onset, length, spelling, subtype, name = fields[:8]
    start, duration = (
        collector.time(number, "start", onset),
        collector.time(number, "duration", length),
    )
    if start is None or duration is None:
        return
    span = Span(start, round(start + duration, 9))
    if kind == "SPEAKER":
        speaker = as_speaker(name)
        collector.add(
            number, span, name or SPEECH, speaker=speaker, gender=gender, recording=recording
        )
    elif kind == "NON-LEX":
        collector.add(number, span, spelling or subtype, recording=recording)
    else:
        collector.add(number, span, name or subtype, recording=recording)
