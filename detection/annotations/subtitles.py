"""SRT and WebVTT. A cue says what is heard and by whom, and only roughly when.

Subtitle libraries drop a cue with an odd time, and text after a blank line, without a word. Here
every line belongs to the timing above it, and a timing that cannot be read refuses the file.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from detection.annotations.rows import Collector, Row, lines_of, quoted
from detection.annotations.times import parse_time
from detection.annotations.vocabulary import fold, heard_in, said_in, usual_meaning
from detection.core.events import SPEECH, Span

_TIME = r"((?:\d{1,4}:)?\d{1,3}:[0-5]?\d)(?:[.,](\d{1,9})|(?<=\d\d:\d\d:\d\d):(\d{3}))?"
# whisper.cpp prints its times in brackets, before the text.
_TIMING = re.compile(rf"[ \t]*+(\[)?{_TIME}[ \t]*--?>[ \t]*{_TIME}(?![\d:.,])\]?(.*)")
_STARTS_WITH_TIME = re.compile(r"\d+:\d+:\d+[.,]\d")
_BLOCK = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
_WORD_MARKUP = re.compile(r"</?(?:c|i|b|u|font|lang|ruby|rt)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]{0,60}\}")
_WORD_TIME = re.compile(r"<([\d:.]+)>")
# Rolling captions show the old line alone for a moment, while it moves up.
_MOMENT = 0.05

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


@dataclass(slots=True)
class _Subtitle:
    number: int
    span: Span
    lines: list[str] = field(default_factory=list)
    # The lines as written, from the first that gives its words' times.
    timed: str = ""


@dataclass(slots=True)
class _Turn:
    """`name` is certain; `prefix` stands before a colon, and may be a name or the first words."""

    cue: _Subtitle
    text: str
    name: str | None = None
    prefix: str = ""


def recognises(text: str) -> bool:
    top = text[:5000]
    return top.lstrip().startswith("WEBVTT") or any(map(_TIMING.match, top.split("\n")))


def read(text: str, collector: Collector) -> None:
    is_vtt = text.lstrip().startswith("WEBVTT")
    collector.format, collector.approximate = "WebVTT" if is_vtt else "SRT", True
    rows: list[Row] = []
    latest: dict[tuple[str, str], int] = {}
    for cue, line, name in _named(_cues(text, collector)):
        for label in heard_in(line):
            row = Row(cue.span, label, name if label == SPEECH else "", line=cue.number)
            place = latest.get((label, row.speaker))
            if place is not None and _goes_on(before := rows[place], row):
                span = Span(before.span.start, max(before.span.end, row.span.end))
                rows[place] = replace(before, span=span)
            else:
                latest[label, row.speaker] = len(rows)
                rows.append(row)
    for row in rows:
        collector.add(row.line, row.span, row.label, speaker=row.speaker)


def _goes_on(before: Row, row: Row) -> bool:
    """Speech does so within a cue, and a sound through cues that touch."""
    touches = before.span.start <= row.span.start <= before.span.end
    return before.line == row.line or (touches and row.label != SPEECH)


def read_lines(text: str, collector: Collector) -> Iterator[tuple[Span, str, str]]:
    """Each turn's time, words and speaker. Where words have times, it comes in parts."""
    for cue, line, speaker in _named(_cues(text, collector)):
        span, said, parts, pieces = cue.span, said_in(line), [], _WORD_TIME.split(cue.timed)
        # From the end, since a name and the lines that rolled up are gone from the start.
        for time, piece in zip(map(parse_time, pieces[-2::-2]), pieces[::-2], strict=False):
            piece = said_in(html.unescape(_TAG.sub("", piece)))
            if time and span.start <= time <= span.end and said.endswith(piece):
                parts.append((Span(time, span.end), piece, speaker))
                span, said = Span(span.start, time), said.removesuffix(piece).rstrip()
        yield from [(span, said, speaker), *reversed(parts)]


def _cues(text: str, collector: Collector) -> list[_Subtitle]:
    is_vtt = text.lstrip().startswith("WEBVTT")
    lines = [line.strip() for line in lines_of(text)]
    timings = {
        i: match for i, line in enumerate(lines) if "->" in line and (match := _TIMING.match(line))
    }
    counts_milliseconds = _counts_milliseconds(timings, collector)
    cues: list[_Subtitle] = []
    in_block = False
    for index, line in enumerate(lines):
        starts_block = index == 0 or not lines[index - 1]
        if timing := timings.get(index):
            start, end = (_spelled(timing, group, counts_milliseconds) for group in (2, 5))
            cues.append(_Subtitle(index + 1, collector.span(index + 1, start, end)))
            line, in_block = timing[8].strip() if timing[1] else "", False
        elif in_block or (is_vtt and starts_block and _BLOCK.match(line)):
            in_block = bool(line)
            continue
        elif line.count(":") > 1 and ("-->" in line or _STARTS_WITH_TIME.match(line)):
            collector.problem(index + 1, f"{quoted(line)} is not a cue's start and end")
        elif index + 1 in timings and (
            line.isdigit() or (starts_block and index - 2 not in timings)
        ):
            continue  # The next cue's number or name.
        if cues and (cues[-1].timed or _WORD_TIME.search(line)):
            cues[-1].timed += f" {line}"
        if cues and (line := " ".join(_WORD_MARKUP.sub("", line).split())):
            cues[-1].lines.append(line)
    return _unrolled(cues)


def _spelled(timing: re.Match[str], group: int, counts_milliseconds: bool) -> str:
    fraction = timing[group + 1] or timing[group + 2] or "0"
    return f"{timing[group]}.{fraction.zfill(3) if counts_milliseconds else fraction}"


def _counts_milliseconds(timings: dict[int, re.Match[str]], collector: Collector) -> bool:
    """Whether `7.50` is 7 s and 50 ms, as a writer that pads none of its numbers means it."""
    fractions = [(i, x[group]) for i, x in timings.items() for group in (3, 6) if x[group]]
    short = [(index, each) for index, each in fractions if len(each) < 3 and int(each)]
    written = {each for _, each in fractions}
    if not short or max(map(len, written)) != 3 or any(x[0] == "0" and x != "0" for x in written):
        return False
    is_unpadded = any(re.search(r":\d\b", x[2] + " " + x[5]) for x in timings.values())
    # A writer that prints decimals would have left the last zero out.
    if is_unpadded and any(each.endswith("0") and each != "0" for each in written):
        return True
    index, fraction = short[0]
    cause = f"“.{fraction}” could be {int(fraction)} ms or {fraction.ljust(3, '0')} ms"
    collector.problem(index + 1, f"{cause}. Write three digits after each time's seconds")
    return False


def _unrolled(cues: list[_Subtitle]) -> list[_Subtitle]:
    """Rolling captions repeat the last lines of the cue before, which were heard then."""
    carried = [0, *(_carried(before, cue) for before, cue in pairwise(cues))]
    pairs = list(zip(cues, carried, strict=False))
    spoken = (count and re.match(r"[^\[(♪]", cue.lines[0]) for cue, count in pairs)
    if sum(map(bool, carried)) * 3 < len(cues) or not (any(spoken) or any(map(_is_moment, cues))):
        return cues
    unrolled, start = [], None
    for cue, count in pairs:
        if _is_moment(cue) and count == len(cue.lines):
            start = cue.span
            continue
        # A cue that only repeats, and stays, says that the same was heard again.
        lines, span = cue.lines[count:] or cue.lines[-1:], cue.span
        if start and 0 <= span.start - start.start <= _MOMENT:
            span = Span(start.start, span.end)
        unrolled.append(replace(cue, span=span, lines=lines))
        start = None
    return unrolled


def _carried(before: _Subtitle, cue: _Subtitle) -> int:
    """Lines can stay up through a pause, but only above a new one."""
    for count in range(min(len(before.lines), len(cue.lines), 4), 0, -1):
        if before.lines[-count:] == cue.lines[:count]:
            return count if count < len(cue.lines) or _is_moment(cue) else 0
    return 0


def _is_moment(cue: _Subtitle) -> bool:
    return cue.span.duration <= _MOMENT


def _turns(cue: _Subtitle) -> Iterator[_Turn]:
    parts: list[list[str]] = []
    for line in cue.lines:
        if not parts or _TURN.match(line):
            parts.append([])
        parts[-1].append(line)
    return (_turn(cue, " ".join(lines)) for lines in parts)


def _turn(cue: _Subtitle, written: str) -> _Turn:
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


def _named(cues: list[_Subtitle]) -> Iterator[tuple[_Subtitle, str, str]]:
    """Each turn's cue, text and speaker. A name holds until the next one."""
    turns = [turn for cue in cues for turn in _turns(cue)]
    names, speaker = _names(turns), ""
    for turn in turns:
        text, name = turn.text, turn.name
        if turn.prefix in names and not name:
            name, text = turn.prefix, _PREFIXED.sub("", text, count=1)
        if name is not None:
            speaker = "" if fold(name) in _NOBODY else name
        yield turn.cue, text, speaker
