"""Findings as flat rows, the same in files, the API and Python, and rows as JSON, TSV and CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from detection.core.events import Chapter, Event, HotSpot, Word
from detection.speech.sentences import TimedSentence

Row = dict[str, Any]

EVENT_COLUMNS = ("onset", "offset", "event_label", "speaker", "gender", "score")
_FORMULA_STARTS = ("=", "+", "-", "@")
_TSV_LINE = re.compile(rb"(\d+\.\d{3}\t){2}[^\t]+\t(S\d+)?\t(male|female)?\t[01]\.\d{3}")
_JSON_START = re.compile(rb'\{\n "duration": [\d.]+,\n "warnings": \[')


def event_row(event: Event) -> Row:
    return {
        "start": round(event.span.start, 3),
        "end": round(event.span.end, 3),
        "label": event.label,
        "score": round(event.score, 3),
        "speaker": event.speaker,
        "gender": event.gender,
    }


def hot_spot_row(spot: HotSpot) -> Row:
    return {
        "start": round(spot.span.start, 3),
        "reaction_start": round(spot.reaction_start, 3),
        "end": round(spot.span.end, 3),
        "score": round(spot.score, 3),
        "reactions": list(dict.fromkeys(reaction.label for reaction in spot.reactions)),
        "text": spot.text,
        "speaker": spot.speaker,
    }


def passage_row(passage: HotSpot) -> Row:
    row = hot_spot_row(passage)
    return {key: row[key] for key in ("start", "end", "score", "text", "speaker")} | {
        "reason": passage.reason
    }


def chapter_row(chapter: Chapter) -> Row:
    start, end = round(chapter.span.start, 3), round(chapter.span.end, 3)
    return {"start": start, "end": end, "title": chapter.title}


def sentence_row(sentence: TimedSentence) -> Row:
    return word_row(Word(sentence.span, sentence.text)) | {"speaker": sentence.speaker}


def word_row(word: Word) -> Row:
    return {"start": word.span.start, "end": word.span.end, "text": word.text.strip()}


def to_json(document: Row) -> str:
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def to_csv(rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    """Strings get the apostrophe that stops a spreadsheet's formula, so pass numbers as numbers."""
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(map(_defuse, row) for row in rows)
    return output.getvalue()


def _defuse(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def to_tsv(events: Iterable[Event]) -> str:
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerow(EVENT_COLUMNS)
    for event in events:
        times = f"{event.span.start:.3f}", f"{event.span.end:.3f}"
        writer.writerow(
            [*times, event.label, _defuse(event.speaker), event.gender, f"{event.score:.3f}"]
        )
    return text.getvalue()


def is_analysis_output(content: bytes) -> bool:
    """Whether a TSV or JSON is laid out to the letter as `aedweb analyze` writes it."""
    header, *lines = content.removesuffix(b"\n").split(b"\n")
    if header == "\t".join(EVENT_COLUMNS).encode():
        return all(map(_TSV_LINE.fullmatch, lines))
    return bool(_JSON_START.match(content)) and b'\n "hot_spots": [' in content
