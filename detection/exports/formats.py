"""Every text export, and the writers of those that are not captions.

Events are in the formats that `detection.annotations` reads back. Hot spots and chapters are for
audio editors, podcast feeds, video descriptions and show notes.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple
from xml.sax.saxutils import escape

from praatio.utilities.textgrid_io import getTextgridAsStr

from detection.annotations.vocabulary import join_voice
from detection.core.events import LAUGHTER, MUSIC, SPEECH, TOKEN, Chapter, Event, Span, clock
from detection.exports import captions, rows
from detection.exports.episode import EpisodeContent, Marker, one_line, safe_filename, shorten
from detection.exports.rows import event_row, to_csv, to_json
from detection.speech.corrections import text_without_fillers

_Interval = tuple[float, float, str]
_SOUNDBITE_TITLE_LENGTH = 128
# YouTube shows no chapters at all if one is shorter.
_SHORTEST_VIDEO_CHAPTER = 10.0
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>#|~&]|^[-+]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def _events(episode: EpisodeContent) -> list[Event]:
    return sorted(episode.events, key=lambda event: (event.span.start, event.span.end))


def write_csv(episode: EpisodeContent) -> str:
    columns = itemgetter("start", "end", "label", "speaker", "gender", "score")
    return to_csv([rows.EVENT_COLUMNS, *(columns(event_row(x)) for x in _events(episode))])


def write_json(episode: EpisodeContent) -> str:
    events = [event_row(event) for event in _events(episode)]
    document = {"title": episode.title, "duration": round(episode.duration, 3), "events": events}
    return to_json(document)


def write_audacity(episode: EpisodeContent) -> str:
    labels = ((x.span.rounded(), one_line(join_voice(x))) for x in _events(episode))
    return "".join(f"{span.start:.6f}\t{span.end:.6f}\t{label}\n" for span, label in labels)


def write_textgrid(episode: EpisodeContent) -> str:
    """A tier for each label and each voice. Praat allows neither overlaps nor empty intervals."""
    lanes: dict[str, list[list[_Interval]]] = defaultdict(list)
    for event in _events(episode):
        if (span := event.span.rounded()).duration > 0:
            own = lanes[one_line(join_voice(event))]
            if not (lane := next((x for x in own if x[-1][1] <= span.start), None)):
                own.append(lane := [])
            lane.append((span.start, span.end, event.label))
    ends = (lane[-1][1] for each in lanes.values() for lane in each)
    extent = {"xmin": 0.0, "xmax": max(round(episode.duration, 3), *ends, 0.001)}
    tiers = [
        {"class": "IntervalTier", "name": name, "entries": lane, **extent}
        for name, each in (sorted(lanes.items()) or [("events", [[]])])
        for lane in each
    ]
    return getTextgridAsStr({"tiers": tiers, **extent}, "long_textgrid", includeBlankSpaces=True)


def write_rttm(episode: EpisodeContent) -> str:
    """Speech as SPEAKER records, and other sounds as NON-LEX and NON-SPEECH records."""
    source = _field(safe_filename(episode.title))
    events = _events(episode)
    genders = {e.speaker: e.gender for e in events if e.label == SPEECH and e.speaker and e.gender}
    lines = [
        f"SPKR-INFO {source} 1 <NA> <NA> <NA> adult_{gender} {_field(speaker)} <NA> <NA>\n"
        for speaker, gender in genders.items()
    ]
    for event in events:
        span, (kind, details) = event.span.rounded(), _rttm_details(event)
        times = f"{span.start:.3f} {span.duration:.3f}"
        lines.append(f"{kind} {source} 1 {times} {details} <NA> <NA>\n")
    return "".join(lines)


def _rttm_details(event: Event) -> tuple[str, str]:
    """The type, then the orthography, subtype and name fields."""
    if event.label == SPEECH:
        return "SPEAKER", f"<NA> <NA> {_field(event.speaker or SPEECH)}"
    if event.label in (LAUGHTER, TOKEN):
        return "NON-LEX", f"{event.label} {'laugh' if event.label == LAUGHTER else 'other'} <NA>"
    if event.label == MUSIC:
        return "NON-SPEECH", "<NA> music <NA>"
    return "NON-SPEECH", f"<NA> other {_field(event.label)}"


def _field(text: str) -> str:
    return one_line(text).replace(" ", "_") or "unknown"


def write_music_log(episode: EpisodeContent) -> str:
    return to_csv([rows.MUSIC_COLUMNS, *rows.music_rows(episode)])


def _clips(episode: EpisodeContent) -> list[Marker]:
    """Each with its text on one line, and named by its title if it has one."""
    clips = []
    for clip in sorted(episode.markers, key=lambda clip: clip.span):
        text = clip.text if episode.fillers else text_without_fillers(clip.text, episode.language)
        clips.append(replace(clip, text=one_line(text), name=one_line(clip.title) or clip.name))
    return clips


def write_reaper(episode: EpisodeContent) -> str:
    table: list[tuple[str, ...]] = [("#", "Name", "Start", "End", "Length")]
    for number, clip in enumerate(_clips(episode), 1):
        times = clip.span.start, clip.span.end, clip.span.duration
        table.append((f"R{number}", clip.name, *(clock(x, 3) for x in times)))
    return to_csv(table)


def write_audition(episode: EpisodeContent) -> str:
    table = [("Name", "Start", "Duration", "Time Format", "Type", "Description")]
    for clip in _clips(episode):
        start, length = clock(clip.span.start, 3), clock(clip.span.duration, 3)
        table.append((clip.name, start, length, "decimal", "Cue", clip.text))
    return to_csv(table, delimiter="\t")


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
        for row in map(rows.chapter_row, titled(episode.chapters))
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
        items = (f"- {clock(x.span.start)} {_plain(x.title)}" for x in chapters)
        blocks += ["## Chapters", "\n".join(items)]
    if starred := [x for x in _clips(episode) if x.starred and (x.text or x.title)]:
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


class Export(NamedTuple):
    group: str
    key: str
    title: str
    suffix: str
    content_type: str
    write: Callable[[EpisodeContent], str]


_CSV = "text/csv; charset=utf-8"
_TEXT = "text/plain; charset=utf-8"
_MARKDOWN = "text/markdown; charset=utf-8"
_TOC = "application/json+chapters"
_GROUPS: dict[str, list[tuple[str, str, str, str, Callable[..., str]]]] = {
    "Events": [
        ("csv", "CSV", ".csv", _CSV, write_csv),
        ("json", "JSON", ".json", "application/json", write_json),
        ("audacity", "Audacity labels", ".txt", _TEXT, write_audacity),
        ("textgrid", "Praat TextGrid", ".TextGrid", _TEXT, write_textgrid),
        ("rttm", "RTTM", ".rttm", _TEXT, write_rttm),
        ("music-log", "Music log", ".music-log.csv", _CSV, write_music_log),
    ],
    "Hot spots": [
        ("reaper", "Reaper regions", ".reaper.csv", _CSV, write_reaper),
        ("audition", "Audition markers", ".audition.csv", _CSV, write_audition),
        ("soundbites", "Podcast soundbites", ".soundbites.xml", _TEXT, write_soundbites),
    ],
    "Chapters": [
        ("chapters", "Podcasting 2.0 chapters", ".chapters.json", _TOC, write_chapters),
        ("timestamps", "Video timestamps", ".timestamps.txt", _TEXT, write_timestamps),
        ("show-notes", "Show notes", ".show-notes.md", _MARKDOWN, write_show_notes),
    ],
    "Transcript": [
        ("vtt", "WebVTT", ".vtt", "text/vtt; charset=utf-8", captions.write_vtt),
        ("srt", "SRT", ".srt", _TEXT, captions.write_srt),
        ("txt", "Text", ".transcript.txt", _TEXT, captions.write_text),
    ],
}
EXPORTS = {row[0]: Export(group, *row) for group, table in _GROUPS.items() for row in table}
