"""SRT and WebVTT, through webvtt-py. A cue says what is heard, and only roughly when."""

import html
import re

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from detection.annotations.collector import Collector, quoted
from detection.annotations.rows import Annotations
from detection.annotations.spellings import usual_meaning
from detection.core.errors import AnnotationError
from detection.core.events import MUSIC, SPEECH, Span

_TIME = r"(?:\d{1,4}:)?[0-5]?\d:[0-5]?\d[.,]\d{1,3}"
_TIMING = re.compile(rf"[ \t]*+({_TIME})[ \t]*-->[ \t]*({_TIME})(?!\d)")
_STARTS_WITH_TIME = re.compile(r"[ \t]*+\d+:\d+:\d+[.,]\d")
_SOUND = re.compile(r"\[([^\[\]]{1,80})\]|[(（]([^()（）]{1,80})[)）]|\*([^*]{1,80})\*")
_NOTES = re.compile("[♪♫]")
_NAMED = re.compile(r"^(?:- ?|>> ?)?([^\W\d][\w .'-]{0,30}): ")
_STYLE = re.compile(r"\{\\[^{}]{0,60}\}")


def recognises(text: str) -> bool:
    top = text[:5000]
    return top.lstrip().startswith("WEBVTT") or any(map(_TIMING.match, top.split("\n")))


def read(text: str) -> Annotations:
    is_vtt = text.lstrip().startswith("WEBVTT")
    collector = Collector("WebVTT" if is_vtt else "SRT")
    lines = [line.strip() for line in text.split("\n")]
    numbers = _check_timings(lines, collector)
    # With points in its times, SRT is WebVTT whose cues are numbered.
    try:
        captions = webvtt.from_string("\n".join(["WEBVTT", "", *lines])).captions
    except (MalformedCaptionError, MalformedFileError) as error:
        raise AnnotationError(f"These subtitles are damaged: {error}.") from error
    if len(captions) != len(numbers):
        collector.finish()
        raise AnnotationError("These subtitles are damaged: a cue cannot be read.")
    for number, caption in zip(numbers, captions, strict=True):
        _add(collector, number, collector.span(number, caption.start, caption.end), caption)
    return collector.finish(approximate=True)


def _check_timings(lines: list[str], collector: Collector) -> list[int]:
    """The line of each cue. The library would drop one with a bad time without a word."""
    numbers = []
    for index, line in enumerate(lines):
        if timing := _TIMING.match(line):
            lines[index] = f"{timing[1]} --> {timing[2]}".replace(",", ".")
            numbers.append(index + 1)
            if lines[index - 1].isdigit():
                lines[index - 1] = ""  # The cue's number, which need not follow a blank line.
        elif line.count(":") > 1 and ("-->" in line or _STARTS_WITH_TIME.match(line)):
            collector.problem(index + 1, f"{quoted(line)} is not a cue's start and end")
        else:
            # YouTube starts a cue with a line of spaces, which must not end it.
            is_first = bool(numbers) and numbers[-1] == index
            lines[index] = line.replace("-->", "→") or " " * is_first
    return numbers


def _add(collector: Collector, number: int, span: Span | None, caption: webvtt.Caption) -> None:
    text = " ".join(html.unescape(_STYLE.sub("", caption.text)).split())
    sounds = [match for match in _SOUND.finditer(text) if _is_sound(match, text)]
    labels = [match[match.lastindex or 0].strip() for match in sounds]
    words = _SOUND.sub("", text)
    if is_sung := bool(_NOTES.search(text)):
        labels = labels or [MUSIC]
    named = _NAMED.match(words)
    if re.search(r"\w", words[named.end() :] if named else words) and not is_sung:
        speaker = html.unescape(caption.voice or "") or _name(named)
        collector.add(number, span, SPEECH, speaker=speaker)
    for label in dict.fromkeys(labels):
        collector.add(number, span, label)


def _is_sound(match: re.Match[str], text: str) -> bool:
    """Round brackets inside a sentence can also be an aside."""
    inner = match[match.lastindex or 0]
    return bool(match[1] or match[0] == text or inner.isupper() or usual_meaning(inner.strip()))


def _name(named: re.Match[str] | None) -> str:
    """Only `HOST:` or `Speaker 1:` names a speaker; `Listen:` does not."""
    return named[1] if named and (named[1].isupper() or usual_meaning(named[1])) else ""
