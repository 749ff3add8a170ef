"""Chapters for a feed, for a video's description, and in show notes."""

import json
import re
from collections.abc import Sequence

from detection.core.clock import clock
from detection.core.events import Chapter
from detection.exports.episode import EpisodeContent, Marker, one_line

# YouTube shows no chapters at all if one is shorter.
_SHORTEST_VIDEO_CHAPTER = 10.0
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>#|~&]|^[-+]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def write_chapters(episode: EpisodeContent) -> str:
    """Podcasting 2.0 JSON."""
    chapters = [
        {"startTime": round(x.span.start, 3), "endTime": round(x.span.end, 3), "title": x.title}
        for x in _titled(episode.chapters)
    ]
    document = {"version": "1.2.0", "title": episode.title, "chapters": chapters}
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def write_timestamps(episode: EpisodeContent) -> str:
    """A line for each chapter, from 0:00. One that is too short joins the one before it."""
    chapters = _titled(episode.chapters)
    kept = [x for x in chapters if x.span.duration >= _SHORTEST_VIDEO_CHAPTER] or chapters[:1]
    return "".join(
        f"{clock(chapter.span.start if number else 0)} {chapter.title}\n"
        for number, chapter in enumerate(kept)
    )


def write_show_notes(episode: EpisodeContent) -> str:
    """Markdown, with the chapters and the starred quotes in order of time."""
    blocks = [f"# {_plain(episode.title)}"]
    if chapters := _titled(episode.chapters):
        rows = (f"- {clock(x.span.start)} {_plain(x.title)}" for x in chapters)
        blocks += ["## Chapters", "\n".join(rows)]
    if starred := [clip for clip in episode.markers if clip.starred and (clip.text or clip.title)]:
        blocks += ["## Quotes", *map(_quote, sorted(starred, key=lambda clip: clip.span))]
    return "\n\n".join(blocks) + "\n"


def _titled(chapters: Sequence[Chapter]) -> list[Chapter]:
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
