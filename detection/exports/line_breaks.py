"""Where a line may end: at a space, or between the words of a script that has no spaces."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from itertools import accumulate, pairwise

import budoux
import icu
import regex

from detection.core.events import Span, Word
from detection.core.transcript import UNSPACED
from detection.exports.episode import one_line

# Seconds between two pieces, which are then surely not of one word.
LONG_PAUSE = 1.0
_LONGEST_PHRASE = 8
_UNSPACED = regex.compile(f"[{UNSPACED}]")
# Not after an opening sign or a vowel that is written first; not before a closing sign, "ー",
# a small kana or a mark.
_ALLOWED = regex.compile(
    r"(?<![\s\p{lb=OP}«เ-ไ]|[“‘](?=\S))(?!\s*+(?:$|[\p{lb=CJ}\p{lb=NS}\p{lb=CL}\p{lb=CP}"
    r"\p{lb=EX}\p{lb=IS}\p{lb=IN}\p{lb=PO}\p{Pf}\p{M}ะาำๆฯ～]))"
)


def wrap(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Full lines, of text that is on one line. Only a word that is wider than a line is cut."""
    lines: list[str] = []
    for start, end in pairwise([0, *_breaks(text), len(text)] if text else []):
        if lines and fits(lines[-1] + text[start:end]):
            lines[-1] += text[start:end]
            continue
        rest = text[start:end].strip()
        while rest:
            most = next((n for n in range(1, len(rest)) if not fits(rest[: n + 1])), len(rest))
            allowed = (n for n in range(most, 0, -1) if n == len(rest) or _ALLOWED.match(rest, n))
            lines.append(rest[: (cut := next(allowed, most))])
            rest = rest[cut:].strip()
    return lines


def whole_words(pieces: Iterable[Word]) -> list[Word]:
    """Cut just where a line may end. A transcriber's pieces may be parts of words, or several."""
    letters = [
        (letter, x.span.start + n * step, x.span.start + (n + 1) * step)
        for x in pieces
        if (own := one_line(f".{x.text}.")[1:-1])
        for step in [x.span.duration / len(own)]
        for n, letter in enumerate(own)
    ]
    text = "".join(letter for letter, _, _ in letters)
    paused = (n for n in range(1, len(text)) if letters[n][1] - letters[n - 1][2] > LONG_PAUSE)
    cuts = {0, *_breaks(text), *(n for n in paused if _ALLOWED.match(text, n)), len(text)}
    return [
        Word(Span(letters[a][1], max(x[2] for x in letters[a:b])).rounded(), text[a:b])
        for a, b in pairwise(sorted(cuts))
        if text[a:b].strip()
    ]


def utf16_offsets(text: str) -> list[int]:
    """Where each character starts as ICU counts, and where the text ends."""
    return [0, *accumulate(1 + (character > "\uffff") for character in text)]


def _breaks(text: str) -> list[int]:
    ends = [word.end() for word in regex.finditer(r"\S+", text)]
    for run in regex.finditer(r"\S+", text) if _UNSPACED.search(text) else ():
        inner = (run.start() + n for n in _word_ends(run[0]) if n < len(run[0]))
        ends += [n for n in inner if _UNSPACED.search(text, n - 1, n + 1)]
    return [end for end in sorted(ends) if _ALLOWED.match(text, end)]


def _word_ends(run: str) -> Iterable[int]:
    """Japanese goes by phrases, so that a particle stays with its word, and long ones by words."""
    if regex.search(r"[\p{Hiragana}\p{Katakana}]", run):
        marked = "\n".join(
            "\n".join(_parser("ja_word").parse(x)) if len(x) > _LONGEST_PHRASE else x
            for x in _parser("ja").parse(run)
        )
        marked = regex.sub(r"\n(?=\p{Hiragana}\b|ま[すせし]|です)", "", marked)
        return accumulate(map(len, marked.split("\n")))
    words, offsets = icu.BreakIterator.createWordInstance(icu.Locale.getRoot()), utf16_offsets(run)
    words.setText(run)
    ends = {bisect_left(offsets, end) for end in words}
    # ICU's dictionary cuts up the Thai words that it lacks, and BudouX some that it has.
    is_thai = regex.search(r"\p{Thai}", run)
    return ends.intersection(accumulate(map(len, _parser("th").parse(run)))) if is_thai else ends


@cache
def _parser(name: str) -> budoux.Parser:
    return budoux.Parser(json.loads((files(budoux) / "models" / f"{name}.json").read_bytes()))
