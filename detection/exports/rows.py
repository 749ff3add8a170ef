"""Findings as flat rows, the same in files, the API and Python, and rows as JSON, TSV and CSV."""

import csv
import io
import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from detection.core import events
from detection.core.events import Chapter, Event, HotSpot, Span, Word, intersect_spans, spans_of
from detection.exports.episode import EpisodeContent, one_line
from detection.speech.sentences import TimedSentence

Row = dict[str, Any]

EVENT_COLUMNS = ("onset", "offset", "event_label", "speaker", "gender", "score")
_FORMULA_STARTS = ("=", "+", "-", "@")
_TSV_LINE = re.compile(rb"(\d+\.\d{3}\t){2}[^\t]+\t(S\d+)?\t(male|female)?\t[01]\.\d{3}")
_JSON_START = re.compile(rb'\{\n "duration": [\d.]+,\n "warnings": \[')
MUSIC_COLUMNS = (
    *("start", "end", "length", "use", "alone_seconds", "under_speech_seconds", "sounds"),
    *("date", "clock_start", "clock_end", "identifier", "title"),
)
LONGEST_BREAK = 10.0
# An aside is short beside its song, and a news item is long beside its jingles.
ASIDE_SHARE = 0.25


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


def to_tsv(found: Iterable[Event]) -> str:
    rows = (
        (f"{x.span.start:.3f}", f"{x.span.end:.3f}", x.label, x.speaker, x.gender, f"{x.score:.3f}")
        for x in found
    )
    return to_csv([EVENT_COLUMNS, *rows], "\t", "\n")


def is_analysis_output(content: bytes) -> bool:
    """Whether a TSV or JSON is laid out to the letter as `aedweb analyze` writes it."""
    header, *lines = content.removesuffix(b"\n").split(b"\n")
    if header == "\t".join(EVENT_COLUMNS).encode():
        return all(map(_TSV_LINE.fullmatch, lines))
    return bool(_JSON_START.match(content)) and b'\n "hot_spots": [' in content


def music_rows(episode: EpisodeContent) -> Iterator[tuple[Any, ...]]:
    """A row for each piece, however its music is broken up.

    Breaks count in a piece's length, but not in its seconds alone and under speech.
    """
    music, speech = spans_of(episode.events, events.MUSIC), spans_of(episode.events, events.SPEECH)
    beds = intersect_spans(music, speech)
    sounds = [x for x in episode.events if x.label not in events.LABELS]
    for piece in _pieces(episode, music, speech):
        times = (round(float(x), 3) for x in (piece.start, piece.end, piece.duration))
        under = _seconds_in(piece, beds)
        alone = round(_seconds_in(piece, music) - under, 3)
        use = "under speech" if under > alone else "alone"
        heard = dict.fromkeys(one_line(x.label) for x in sounds if piece.coincides(x.span))
        source = *_on_air(episode.aired, piece), episode.identifier, episode.title
        yield *times, use, alone, under, "; ".join(heard), *source


def _pieces(episode: EpisodeContent, music: list[Span], speech: list[Span]) -> list[Span]:
    def goes_on(before: Span, after: Span) -> bool:
        gap = Span(before.end, after.start)
        shorter = min(_seconds_in(before, music), _seconds_in(after, music))
        parted = any(x.start < gap.end and gap.start < x.end for x in episode.corrected_music)
        is_aside = _seconds_in(gap, speech) <= ASIDE_SHARE * shorter
        return gap.duration <= LONGEST_BREAK and is_aside and not parted

    pieces: list[Span] = []
    for span in sorted(x.span for x in episode.events if x.label == events.MUSIC):
        # A piece that has grown may now outweigh the talk before it.
        while pieces and goes_on(pieces[-1], span):
            span = Span(pieces[-1].start, max(span.end, pieces.pop().end))
        pieces.append(span)
    return pieces


def _seconds_in(span: Span, merged: list[Span]) -> float:
    first = bisect_right(merged, span.start, key=lambda x: x.end)
    last = bisect_left(merged, span.end, key=lambda x: x.start)
    return round(math.fsum(map(span.overlap, merged[first:last])), 3)


def _on_air(aired: str, piece: Span) -> tuple[date | str, datetime | None, datetime | None]:
    """The day, or else the year or month, and the clock times if the air time has one."""
    if "T" not in aired:
        return date.fromisoformat(aired) if aired.count("-") == 2 else aired, None, None
    begun = datetime.fromisoformat(aired)
    start, end = (begun + timedelta(seconds=round(x)) for x in (piece.start, piece.end))
    return start.date(), start, end
