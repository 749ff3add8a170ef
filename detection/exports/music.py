"""The music log: a row for each piece, however its music is broken up."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

from detection.core.events import LABELS, MUSIC, SPEECH, Span, intersect_spans, spans_of
from detection.exports.episode import EpisodeContent, one_line
from detection.exports.rows import to_csv

COLUMNS = (
    *("start", "end", "length", "use", "alone_seconds", "under_speech_seconds", "sounds"),
    *("date", "clock_start", "clock_end", "identifier", "title"),
)
LONGEST_BREAK = 10.0
# An aside is short beside its song, and a news item is long beside its jingles.
ASIDE_SHARE = 0.25


def write_music_log(episode: EpisodeContent) -> str:
    return to_csv([COLUMNS, *music_log(episode)])


def music_log(episode: EpisodeContent) -> Iterator[tuple[Any, ...]]:
    """Breaks count in a piece's length, but not in its seconds alone and under speech."""
    music, speech = spans_of(episode.events, MUSIC), spans_of(episode.events, SPEECH)
    beds = intersect_spans(music, speech)
    sounds = [x for x in episode.events if x.label not in LABELS]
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
    for span in sorted(x.span for x in episode.events if x.label == MUSIC):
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
