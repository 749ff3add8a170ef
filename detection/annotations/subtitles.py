"""SRT and WebVTT. A cue says what is heard and by whom, and only roughly when."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from detection.annotations.collector import Collector
from detection.annotations.cues import TIMING, Cue, read_cues
from detection.annotations.rows import Annotations
from detection.annotations.spellings import fold, usual_meaning
from detection.annotations.texts import heard_in
from detection.core.events import SPEECH, Span

_TURN = re.compile(r"<v[ .]|>>|&gt;&gt;|-\s|-(?=[^\W\d])|\[[^\]]+\]:|[A-Z][A-Z\d _]+:\s")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
_CHANGE = re.compile(r"(?:>>+|-)\s*")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
# WhisperX's [SPEAKER_00]: and whisper.cpp's (speaker 0).
_BRACKETED = re.compile(r"[\[(]([^\[\]()]{1,60})[\])](\s?:)?\s*")
_PREFIXED = re.compile(r"([^\s:：\[(♪][^:：]{0,59}?)\s?(?::(?:\s+|$)|：)")
_MARKS_TURN = re.compile(r"\[SPEAKER_TURN\]|\[_[A-Z]+_\d*\]")
_NOBODY = {"unknown", "speaker", "speaker unknown", "none"}
_PARTICLES = {"de", "da", "del", "di", "du", "la", "le", "van", "von", "der", "den", "bin", "al"}
_SHORT_NAMES = {"He", "She", "So", "No", "You"}
# Words that announce something, before a colon, and name nobody.
_ANNOUNCING = re.compile(
    r"(?:note|listen|look|remember|first|second|third|next|finally|question|answer|warning|step"
    r"|chapter|part|example|for|tip|rule|quote|and|but|so|now|well|okay|ok|yes|no|i|we|you|he|she"
    r"|it|they|there|this|that|here|one|two|three|number|breaking|update|today|tonight|translation)\b"
)


@dataclass
class _Turn:
    """`name` is certain; `prefix` stands before a colon, and may be a name or the first words."""

    cue: Cue
    text: str
    name: str | None = None
    prefix: str = ""


def recognises(text: str) -> bool:
    top = text[:5000]
    return top.lstrip().startswith("WEBVTT") or any(map(TIMING.match, top.split("\n")))


def read(text: str) -> Annotations:
    is_vtt = text.lstrip().startswith("WEBVTT")
    collector = Collector("WebVTT" if is_vtt else "SRT")
    turns = [turn for cue in read_cues(text, collector, is_vtt=is_vtt) for turn in _turns(cue)]
    for number, span, label, speaker in _rows(turns):
        collector.add(number, span, label, speaker=speaker)
    return collector.finish(approximate=True)


def _turns(cue: Cue) -> Iterator[_Turn]:
    parts: list[list[str]] = []
    for line in cue.lines:
        if not parts or _TURN.match(line):
            parts.append([])
        parts[-1].append(line)
    return (_turn(cue, " ".join(lines)) for lines in parts)


def _turn(cue: Cue, written: str) -> _Turn:
    voice = _VOICE.search(written)
    text = html.unescape(_MARKS_TURN.sub("", _TAG.sub("", written))).strip()
    if voice:
        return _Turn(cue, text, html.unescape(voice[1]).strip())
    change = _CHANGE.match(text)
    turn = _Turn(cue, text[change.end() :], "") if change else _Turn(cue, text)
    if (named := _BRACKETED.match(turn.text)) and (named[2] or _is_role(named[1])):
        return _Turn(cue, turn.text[named.end() :], named[1].strip())
    if prefixed := _PREFIXED.match(turn.text):
        turn.prefix = prefixed[1]
    return turn


def _is_role(name: str) -> bool:
    meaning = usual_meaning(name)
    return bool(meaning and meaning.names_speaker) or fold(name) in _NOBODY


def _names(turns: list[_Turn]) -> set[str]:
    """The prefixes that are names, judged by the whole file: `Ann:` is one and `Listen:` is not."""
    spoken = [turn for turn in turns if turn.prefix or SPEECH in heard_in(turn.text)]
    counts = Counter(turn.prefix for turn in spoken if turn.prefix and not turn.name)
    names = {prefix for prefix in counts if _is_role(prefix)}
    possible = {x for x in counts if len(x.split()) <= 5 and not _announces(x)}
    if len(spoken) > 1 and counts.total() == len(spoken):
        return names | possible | {x for x in counts if " " in x and _is_titled(x)}
    titled = set(filter(_is_titled, possible))
    likely = titled | {x for x in possible if len(x.split()) <= 2 or counts[x] > 1}
    if spoken and spoken[0].prefix in likely | names:
        return names | likely
    return names | {x for x in titled if x.isupper() or counts[x] > 1 or len(titled) > 1}


def _announces(prefix: str) -> bool:
    """So-yeon, He Wei and I-Chen only begin like a sentence."""
    first, *others = prefix.split()
    is_name = "-" in first.strip("-") or (first in _SHORT_NAMES and " ".join(others).istitle())
    return bool(_ANNOUNCING.match(fold(prefix))) and not is_name


def _is_titled(name: str) -> bool:
    words = re.sub(r"\(.*", "", name).split()
    is_one_phrase = not re.search(r"[?!。、]|\w{4}\.\s", name)
    return is_one_phrase and all(not word[0].islower() or word in _PARTICLES for word in words)


def _rows(turns: list[_Turn]) -> list[tuple[int, Span | None, str, str]]:
    """A name holds until the next one, and a sound goes on through cues that touch."""
    names, speaker = _names(turns), ""
    rows: list[tuple[int, Span | None, str, str]] = []
    latest: dict[tuple[str, str], int] = {}
    for turn in turns:
        number, span, text, name = turn.cue.number, turn.cue.span, turn.text, turn.name
        if turn.prefix in names and not name:
            name, text = turn.prefix, _PREFIXED.sub("", text, count=1)
        if name is not None:
            speaker = "" if fold(name) in _NOBODY else name
        for label in heard_in(text):
            key = label, speaker if label == SPEECH else ""
            first, before = rows[latest[key]][:2] if key in latest else (0, None)
            if first == number:
                continue
            if label != SPEECH and span and before and before.start <= span.start <= before.end:
                rows[latest[key]] = first, Span(before.start, max(before.end, span.end)), *key
            else:
                latest[key] = len(rows)
                rows.append((number, span, *key))
    return rows
