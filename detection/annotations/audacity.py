"""Audacity labels, which DCASE's three columns and pyAudioAnalysis's segments also are."""

import re

from detection.annotations import delimited
from detection.annotations.collector import Collector, lines_of
from detection.annotations.rows import Annotations
from detection.annotations.voices import split_voice

# Audacity quotes nothing, so a label may hold a stray quote that a CSV reader would trip on.
_LINE = re.compile(r"(?:[\d.,]+\t[\d.,]+(?:\t[^\t\n]*)?|\\\t.*| *)\n?")
_LABELLED = re.compile(r"^[\d.,]+\t[\d.,]+\t[^\n\w]*+\w", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def recognises(text: str) -> bool:
    lines_fit = all(_LINE.fullmatch(line) for line in lines_of(text))
    return lines_fit and bool(_LABELLED.search(text)) and not delimited.has_other_columns(text)


def read(text: str) -> Annotations:
    collector = Collector("Audacity labels")
    for number, line in enumerate(lines_of(text), 1):
        # A backslash line gives the frequency range of the label above it.
        if line.strip() and not line.startswith("\\"):
            start, end, *written = line.strip().split("\t")
            label, speaker, gender = split_voice(_unquote("".join(written).strip()))
            span = collector.span(number, start, end)
            collector.add(number, span, label, speaker=speaker, gender=gender)
    return collector.finish()


def _unquote(label: str) -> str:
    """Spreadsheets and R put quotes around labels when they save such a file."""
    match = _QUOTED.fullmatch(label)
    return match[1].replace('""', '"') if match else label
