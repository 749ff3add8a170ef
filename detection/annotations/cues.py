"""The cues of SRT and WebVTT.

Subtitle libraries drop a cue with an odd time, and text after a blank line, without a word. Here
every line belongs to the timing above it, and a timing that cannot be read refuses the file.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from detection.annotations.collector import Collector, lines_of, quoted
from detection.core.events import Span

_TIME = r"((?:\d{1,4}:)?\d{1,3}:[0-5]?\d)(?:[.,](\d{1,9})|(?<=\d\d:\d\d:\d\d):(\d{3}))?"
# whisper.cpp prints its times in brackets, before the text.
TIMING = re.compile(rf"[ \t]*+(\[)?{_TIME}[ \t]*--?>[ \t]*{_TIME}(?![\d:.,])\]?(.*)")
_STARTS_WITH_TIME = re.compile(r"\d+:\d+:\d+[.,]\d")
_BLOCK = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
_WORD_MARKUP = re.compile(r"</?(?:c|i|b|u|font|lang|ruby|rt)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]{0,60}\}")
# Rolling captions show the old line alone for a moment, while it moves up.
_MOMENT = 0.05


@dataclass
class Cue:
    number: int
    span: Span | None
    lines: list[str] = field(default_factory=list)


def read_cues(text: str, collector: Collector, *, is_vtt: bool) -> list[Cue]:
    lines = [line.strip() for line in lines_of(text)]
    timings = {
        i: match for i, line in enumerate(lines) if "->" in line and (match := TIMING.match(line))
    }
    counts_milliseconds = _counts_milliseconds(timings, collector)
    cues: list[Cue] = []
    in_block = False
    for index, line in enumerate(lines):
        starts_block = index == 0 or not lines[index - 1]
        if timing := timings.get(index):
            start, end = (_spelled(timing, group, counts_milliseconds) for group in (2, 5))
            cues.append(Cue(index + 1, collector.span(index + 1, start, end)))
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


def _unrolled(cues: list[Cue]) -> list[Cue]:
    """Rolling captions repeat the last lines of the cue before, which were heard then."""
    carried = [0, *(_carried(before, cue) for before, cue in pairwise(cues))]
    spoken = (
        count and re.match(r"[^\[(♪]", cue.lines[0])
        for cue, count in zip(cues, carried, strict=False)
    )
    if sum(map(bool, carried)) * 3 < len(cues) or not (any(spoken) or any(map(_is_moment, cues))):
        return cues
    unrolled, start = [], None
    for cue, count in zip(cues, carried, strict=False):
        if _is_moment(cue) and count == len(cue.lines):
            start = cue.span
            continue
        # A cue that only repeats, and stays, says that the same was heard again.
        lines, span = cue.lines[count:] or cue.lines[-1:], cue.span
        if start and span and 0 <= span.start - start.start <= _MOMENT:
            span = Span(start.start, span.end)
        unrolled.append(replace(cue, span=span, lines=lines))
        start = None
    return unrolled


def _carried(before: Cue, cue: Cue) -> int:
    """Lines can stay up through a pause, but only above a new one."""
    for count in range(min(len(before.lines), len(cue.lines), 4), 0, -1):
        if before.lines[-count:] == cue.lines[:count]:
            return count if count < len(cue.lines) or _is_moment(cue) else 0
    return 0


def _is_moment(cue: Cue) -> bool:
    return cue.span is not None and cue.span.duration <= _MOMENT
