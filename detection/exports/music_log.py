"""A log of the music in an episode, for archivists and rights returns."""

from detection.core.events import (
    MUSIC,
    SPEECH,
    Span,
    intersect_spans,
    merge_spans,
    spans_of,
    subtract_spans,
)
from detection.exports.episode import Episode
from detection.exports.spreadsheet import to_csv

# Music heard in a shorter pause is still a bed under the talk.
_PAUSE = 2.0


def write_music_log(episode: Episode) -> str:
    music = spans_of(episode.events, MUSIC)
    talk = merge_spans(spans_of(episode.events, SPEECH), gap=_PAUSE)
    parts = [(span, "under speech") for span in intersect_spans(music, talk)]
    parts += [(span, "alone") for span in subtract_spans(music, talk)]
    header = ("start", "end", "length", "use")
    return to_csv([header, *(_row(span, use) for span, use in sorted(parts))])


def _row(span: Span, use: str) -> tuple[object, ...]:
    start, end = round(span.start, 3), round(span.end, 3)
    return start, end, round(end - start, 3), use
