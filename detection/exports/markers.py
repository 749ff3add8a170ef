"""Hot spots and chapters for audio editors, podcast feeds, video descriptions and show notes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from xml.sax.saxutils import escape

from detection.core.clock import clock
from detection.core.events import Chapter, Span
from detection.exports.episode import EpisodeContent, Marker, one_line, shorten
from detection.exports.fillers import text_without_fillers
from detection.exports.rows import chapter_row, to_csv, to_json

_SOUNDBITE_TITLE_LENGTH = 128
# YouTube shows no chapters at all if one is shorter.
_SHORTEST_VIDEO_CHAPTER = 10.0
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>#|~&]|^[-+]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def _in_order(episode: EpisodeContent) -> list[Marker]:
    """Each with its text on one line, and named by its title if it has one."""
    clips = []
    for clip in sorted(episode.markers, key=lambda clip: clip.span):
        text = clip.text if episode.fillers else text_without_fillers(clip.text, episode.language)
        clips.append(replace(clip, text=one_line(text), name=one_line(clip.title) or clip.name))
    return clips


def write_reaper(episode: EpisodeContent) -> str:
    rows = (
        (f"R{number}", clip.name, *(clock(x, 3) for x in (span.start, span.end, span.duration)))
        for number, clip in enumerate(_in_order(episode), 1)
        for span in [clip.span]
    )
    return to_csv([("#", "Name", "Start", "End", "Length"), *rows])


def write_audition(episode: EpisodeContent) -> str:
    header = ("Name", "Start", "Duration", "Time Format", "Type", "Description")
    rows = (
        (clip.name, *times, "decimal", "Cue", clip.text)
        for clip in _in_order(episode)
        for times in [(clock(clip.span.start, 3), clock(clip.span.duration, 3))]
    )
    return to_csv([header, *rows], delimiter="\t")


def write_soundbites(episode: EpisodeContent) -> str:
    """Tags to paste into the episode's `<item>`, best first."""
    return "".join(
        f'<podcast:soundbite startTime="{clip.span.start:.3f}" duration="{clip.span.duration:.3f}">'
        f"{escape(shorten(one_line(clip.title), _SOUNDBITE_TITLE_LENGTH))}</podcast:soundbite>\n"
        for clip in episode.markers
    )


def write_chapters(episode: EpisodeContent) -> str:
    """Podcasting 2.0 JSON."""
    chapters = [
        {"startTime": row["start"], "endTime": row["end"], "title": row["title"]}
        for row in map(chapter_row, titled(episode.chapters))
    ]
    return to_json({"version": "1.2.0", "title": episode.title, "chapters": chapters})


def write_timestamps(episode: EpisodeContent) -> str:
    """A line for each chapter, from 0:00. One that is too short joins the one before it."""
    chapters = titled(episode.chapters)
    kept = [x for x in chapters if x.span.duration >= _SHORTEST_VIDEO_CHAPTER] or chapters[:1]
    return "".join(
        f"{clock(chapter.span.start if number else 0)} {chapter.title}\n"
        for number, chapter in enumerate(kept)
    )


def timestamps_warning(chapters: Iterable[Span]) -> str:
    if sum(span.duration >= _SHORTEST_VIDEO_CHAPTER for span in chapters) >= 3:
        return ""
    return "YouTube will show no chapters: it needs at least three, of 10 seconds or more."


def write_show_notes(episode: EpisodeContent) -> str:
    """Markdown, with the summary, the chapters and the starred quotes in order of time."""
    blocks = [f"# {_plain(episode.title)}", *filter(None, [_plain(episode.summary)])]
    if chapters := titled(episode.chapters):
        rows = (f"- {clock(x.span.start)} {_plain(x.title)}" for x in chapters)
        blocks += ["## Chapters", "\n".join(rows)]
    if starred := [x for x in _in_order(episode) if x.starred and (x.text or x.title)]:
        blocks += ["## Quotes", *map(_quote, starred)]
    return "\n\n".join(blocks) + "\n"


def titled(chapters: Sequence[Chapter]) -> list[Chapter]:
    return [
        Chapter(chapter.span, one_line(chapter.title) or f"Chapter {number}")
        for number, chapter in enumerate(sorted(chapters, key=lambda x: x.span), 1)
    ]


def _quote(clip: Marker) -> str:
    title = _plain(clip.title)
    source = ", ".join(filter(None, (_plain(clip.speaker), clock(clip.span.start))))
    paragraphs = (title and f"**{title}**", _plain(clip.text), f"— {source}")
    return "\n>\n".join(f"> {paragraph}" for paragraph in paragraphs if paragraph)


def _plain(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(text))
