"""Findings as flat rows, the same in files, the API and Python, and rows as JSON, TSV and CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from detection.core.events import Chapter, Event, HotSpot, Span, Word
from detection.speech.sentences import TimedSentence

Row = dict[str, Any]

EVENT_COLUMNS = ("onset", "offset", "event_label", "speaker", "gender", "score")
_FORMULA_STARTS = ("=", "+", "-", "@")
_TSV_LINE = re.compile(rb"(\d+\.\d{3}\t){2}[^\t]+\t(S\d+)?\t(male|female)?\t[01]\.\d{3}")
_JSON_START = re.compile(rb'\{\n "duration": [\d.]+,\n "warnings": \[')


def _times(span: Span) -> Row:
    return {"start": round(span.start, 3), "end": round(span.end, 3)}


def event_row(event: Event) -> Row:
    voice = {"speaker": event.speaker, "gender": event.gender}
    return _times(event.span) | {"label": event.label, "score": round(event.score, 3)} | voice


def hot_spot_row(spot: HotSpot) -> Row:
    return {
        "start": round(spot.span.start, 3),
        "reaction_start": round(spot.reaction_start, 3),
        "end": round(spot.span.end, 3),
        "score": round(spot.score, 3),
        "reactions": list(dict.fromkeys(reaction.label for reaction in spot.reactions)),
        "title": spot.title,
        "text": spot.text,
        "speaker": spot.speaker,
    }


def passage_row(passage: HotSpot) -> Row:
    row = hot_spot_row(passage) | {"reason": passage.reason}
    return {key: value for key, value in row.items() if not key.startswith("reaction")}


def chapter_row(chapter: Chapter) -> Row:
    return _times(chapter.span) | {"title": chapter.title}


def sentence_row(sentence: TimedSentence) -> Row:
    return word_row(Word(sentence.span, sentence.text)) | {"speaker": sentence.speaker}


def word_row(word: Word) -> Row:
    return {"start": word.span.start, "end": word.span.end, "text": word.text.strip()}


def to_json(document: Row) -> str:
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def to_csv(rows: Iterable[Sequence[object]], delimiter: str = ",", ending: str = "\r\n") -> str:
    """Strings get the apostrophe that stops a spreadsheet's formula, so pass numbers as numbers."""
    writer = csv.writer(output := io.StringIO(), delimiter=delimiter, lineterminator=ending)
    writer.writerows(map(_defuse, row) for row in rows)
    return output.getvalue()


def _defuse(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def to_tsv(events: Iterable[Event]) -> str:
    rows = (
        (f"{x.span.start:.3f}", f"{x.span.end:.3f}", x.label, x.speaker, x.gender, f"{x.score:.3f}")
        for x in events
    )
    return to_csv([EVENT_COLUMNS, *rows], "\t", "\n")


def is_analysis_output(content: bytes) -> bool:
    """Whether a TSV or JSON is laid out to the letter as `aedweb analyze` writes it."""
    header, *lines = content.removesuffix(b"\n").split(b"\n")
    if header == "\t".join(EVENT_COLUMNS).encode():
        return all(map(_TSV_LINE.fullmatch, lines))
    return bool(_JSON_START.match(content)) and b'\n "hot_spots": [' in content
