"""Hot spots for audio editors and podcast feeds."""

from dataclasses import replace
from xml.sax.saxutils import escape

from detection.core.clock import clock
from detection.core.events import Span
from detection.exports.episode import EpisodeContent, Marker, one_line, shorten
from detection.exports.spreadsheet import to_csv

_SOUNDBITE_TITLE_LENGTH = 128


def _in_order(episode: EpisodeContent) -> list[Marker]:
    """To the millisecond, each with a title on one line."""
    return [
        replace(
            clip,
            span=Span(round(clip.span.start, 3), round(clip.span.end, 3)),
            title=one_line(clip.title) or clip.name,
        )
        for clip in sorted(episode.markers, key=lambda clip: clip.span)
    ]


def write_reaper(episode: EpisodeContent) -> str:
    rows = (
        (f"R{number}", clip.title, *(clock(x, 3) for x in (span.start, span.end, span.duration)))
        for number, clip in enumerate(_in_order(episode), 1)
        for span in [clip.span]
    )
    return to_csv([("#", "Name", "Start", "End", "Length"), *rows])


def write_audition(episode: EpisodeContent) -> str:
    header = ("Name", "Start", "Duration", "Time Format", "Type", "Description")
    rows = (
        (clip.title, *times, "decimal", "Cue", one_line(clip.text))
        for clip in _in_order(episode)
        for times in [(clock(clip.span.start, 3), clock(clip.span.duration, 3))]
    )
    return to_csv([header, *rows], delimiter="\t")


def write_soundbites(episode: EpisodeContent) -> str:
    """Tags to paste into the episode's `<item>`, best first. Only a typed title is given."""
    return "".join(
        f'<podcast:soundbite startTime="{clip.span.start:.3f}" duration="{clip.span.duration:.3f}">'
        f"{escape(shorten(one_line(clip.title), _SOUNDBITE_TITLE_LENGTH))}</podcast:soundbite>\n"
        for clip in episode.markers
    )
