"""Every text export, for menus and downloads."""

from collections.abc import Callable
from typing import NamedTuple

from detection.exports import captions, events, markers, music
from detection.exports.episode import EpisodeContent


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
        ("csv", "CSV", ".csv", _CSV, events.write_csv),
        ("json", "JSON", ".json", "application/json", events.write_json),
        ("audacity", "Audacity labels", ".txt", _TEXT, events.write_audacity),
        ("textgrid", "Praat TextGrid", ".TextGrid", _TEXT, events.write_textgrid),
        ("rttm", "RTTM", ".rttm", _TEXT, events.write_rttm),
        ("music-log", "Music log", ".music-log.csv", _CSV, music.write_music_log),
    ],
    "Hot spots": [
        ("reaper", "Reaper regions", ".reaper.csv", _CSV, markers.write_reaper),
        ("audition", "Audition markers", ".audition.csv", _CSV, markers.write_audition),
        ("soundbites", "Podcast soundbites", ".soundbites.xml", _TEXT, markers.write_soundbites),
    ],
    "Chapters": [
        ("chapters", "Podcasting 2.0 chapters", ".chapters.json", _TOC, markers.write_chapters),
        ("timestamps", "Video timestamps", ".timestamps.txt", _TEXT, markers.write_timestamps),
        ("show-notes", "Show notes", ".show-notes.md", _MARKDOWN, markers.write_show_notes),
    ],
    "Transcript": [
        ("vtt", "WebVTT", ".vtt", "text/vtt; charset=utf-8", captions.write_vtt),
        ("srt", "SRT", ".srt", _TEXT, captions.write_srt),
        ("txt", "Text", ".transcript.txt", _TEXT, captions.write_text),
    ],
}
EXPORTS = {row[0]: Export(group, *row) for group, rows in _GROUPS.items() for row in rows}
