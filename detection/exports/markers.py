"""Hot spots for audio editors and podcast feeds."""

from dataclasses import replace
from itertools import count
from xml.sax.saxutils import escape

from detection.core.clock import clock
from detection.core.events import PASSAGE, REACTION, Span
from detection.exports.episode import Clip, Episode, one_line, shorten
from detection.exports.spreadsheet import to_csv

_SOUNDBITE_TITLE_LENGTH = 128
_KINDS = {REACTION: "Hot spot", PASSAGE: "Passage"}


def _titled(episode: Episode) -> list[Clip]:
    """Best first, to the millisecond, each with a title on one line."""
    ranks = {REACTION: count(1), PASSAGE: count(1)}
    names = [f"{_KINDS[clip.kind]} {next(ranks[clip.kind])}" for clip in episode.clips]
    return [
        replace(
            clip,
            span=Span(round(clip.span.start, 3), round(clip.span.end, 3)),
            title=one_line(clip.title) or name,
        )
        for clip, name in zip(episode.clips, names, strict=True)
    ]


def _in_order(episode: Episode) -> list[Clip]:
    return sorted(_titled(episode), key=lambda clip: clip.span)


def write_reaper(episode: Episode) -> str:
    rows = (
        (f"R{number}", clip.title, *(clock(x, 3) for x in (span.start, span.end, span.duration)))
        for number, clip in enumerate(_in_order(episode), 1)
        for span in [clip.span]
    )
    return to_csv([("#", "Name", "Start", "End", "Length"), *rows])


def write_audition(episode: Episode) -> str:
    header = ("Name", "Start", "Duration", "Time Format", "Type", "Description")
    rows = (
        (clip.title, *times, "decimal", "Cue", one_line(clip.text))
        for clip in _in_order(episode)
        for times in [(clock(clip.span.start, 3), clock(clip.span.duration, 3))]
    )
    return to_csv([header, *rows], delimiter="\t")


def write_soundbites(episode: Episode) -> str:
    """Tags to paste into the episode's `<item>`, best first. Only a typed title is given."""
    return "".join(
        f'<podcast:soundbite startTime="{clip.span.start:.3f}" duration="{clip.span.duration:.3f}">'
        f"{escape(shorten(one_line(clip.title), _SOUNDBITE_TITLE_LENGTH))}</podcast:soundbite>\n"
        for clip in episode.clips
    )
