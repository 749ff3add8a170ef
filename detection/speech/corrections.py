"""A person's changes to the words, and the spellings of names, keeping the words' times."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
from jellyfish import metaphone
from rapidfuzz import fuzz, process

from detection.core.events import Span, Word
from detection.speech.lexicon import bare, ends_sentence, word_frequencies

# Japanese, Chinese, Thai, Lao, Burmese and Khmer put no spaces between words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_UNIT = re.compile(rf" ?(?:[{_UNSPACED}]|[^ {_UNSPACED}]+)")
# Combining marks and the scripts of India, whose vowel signs are no word characters to `re`.
_LETTER = rf"(?![{_UNSPACED}])[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]"
_AROUND = re.compile(r"(\W*)(.*?)((?:['’]s)?\W*)$", re.DOTALL)
# How alike two spellings are, out of 100.
_FAINTLY_ALIKE, _ALIKE = 60, 80
# Ordinary words seldom have this many of a name's sounds by chance, as "just in" has Justin's.
_MANY_SOUNDS = 5


def correct(words: Sequence[Word], text: str) -> list[Word]:
    """The words of `text`. Those that were there keep their times; new ones share what is left."""
    text = _tidy(text)
    if not words or not text:
        return []
    return _retimed(words, " " * words[0].text.startswith(" ") + text)


def replace_word(words: Sequence[Word], old: str, new: str) -> list[tuple[list[Word], list[Word]]]:
    """The words before and after, for each place that has `old` as a whole word or phrase.

    Any case matches, and `new` is written as typed. A word in lower case that is replaced by
    another keeps the capital that it had at a sentence's start.
    """
    old, new = _tidy(old), _tidy(new)
    if not old:
        return []
    pattern = _whole(old)

    def replacement(found: re.Match[str]) -> str:
        capital = found[0][0].isupper() and old.islower() and new.islower() and old != new
        return new[0].upper() + new[1:] if capital else new

    changes = []
    for first, end in _places(words, pattern):
        before = list(words[first:end])
        said = "".join(word.text for word in before)
        text = pattern.sub(replacement, said)
        if text != said:
            changes.append((before, correct(before, text) if bare(text) else []))
    return changes


def respelled(words: Sequence[Word], names: Sequence[str], language: str = "") -> list[Word]:
    """With the listed spelling wherever a name, or a part of one, was written in another way."""
    parts = [part for name in names for part in name.split() if part.istitle() and len(part) > 3]
    listed = {_letters(name): _tidy(name) for name in (*parts, *names) if _letters(name)}
    if not listed:
        return list(words)
    ordinary, keys = word_frequencies(language or "en"), list(listed)
    longest = max(map(len, keys)) + 3
    pieces = [_AROUND.findall(word.text)[0] for word in words]
    letters = [_letters(stem) for _, stem, _ in pieces]
    found = []
    for first in range(len(words)):
        heard, opens = "", first == 0 or ends_sentence(words[first - 1].text)
        for last in range(first, min(len(words), first + longest)):
            heard += letters[last]
            if not letters[last] or len(heard) > longest:
                break
            for key, score, _ in process.extract(
                heard, keys, scorer=fuzz.ratio, score_cutoff=_FAINTLY_ALIKE
            ):
                stems = [stem for _, stem, _ in pieces[first : last + 1]]
                rare = [stem for stem in stems if bare(stem) not in ordinary]
                if _is_name(stems, rare, listed[key], score, opens=opens):
                    found.append((-score, first - last, first, last + 1, listed[key]))
            if pieces[last][2]:
                break
    spelled = [[word] for word in words]
    taken: set[int] = set()
    for *_, first, end, name in sorted(found):
        if taken.isdisjoint(range(first, end)):
            taken.update(range(first, end))
            text = pieces[first][0] + name + pieces[end - 1][2]
            if text != "".join(word.text for word in words[first:end]):
                spelled[first:end] = [correct(words[first:end], text)] + [[]] * (end - first - 1)
    return [word for group in spelled for word in group]


def _is_name(stems: list[str], rare: list[str], name: str, score: float, *, opens: bool) -> bool:
    """The more ordinary the words look, the closer they must be. A sentence `opens` with them."""
    heard, key = _letters("".join(stems)), _letters(name)
    sounds_alike = _sound(heard) == _sound(key)
    if any(not stem.islower() for stem in rare):
        # A longer word that holds the name is made from it, as "Jordanian" is.
        return sounds_alike or (score >= _ALIKE and key not in heard)
    if any(stem.istitle() and stem != "I" for stem in stems[opens:]):
        return sounds_alike
    split = len(stems) > len(name.split()) and len(metaphone(key)) >= _MANY_SOUNDS
    return sounds_alike and (split or (bool(rare) and score >= _ALIKE))


def _letters(text: str) -> str:
    """In lower case, and without the accents of Latin letters."""
    return re.sub(r"[\s.'’\u0300-\u036f-]", "", unicodedata.normalize("NFD", text.casefold()))


@lru_cache(maxsize=2**14)
def _sound(letters: str) -> tuple[str, ...]:
    """Metaphone drops vowels, but the first and the last tell Tim from Tom and Paul from Paula."""
    if not (letters.isascii() and letters.isalpha()):
        return (letters,)
    plain = re.sub("e[ey]|ie|y", "i", letters).rstrip("h")
    return metaphone(letters), *re.findall("[aeiou]", plain)[:1], *re.findall("[aiou]$", plain)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def _whole(phrase: str) -> re.Pattern[str]:
    """The possessive "Ann's" holds "Ann", but "don't" does not hold "don"."""
    body = re.sub("['’]", "['’]", re.escape(phrase))
    start = "" if _UNSPACED_LETTER.match(phrase) else f"(?<!{_LETTER})"
    end = "" if _UNSPACED_LETTER.match(phrase[-1]) else rf"(?!{_LETTER}|['’]t\b)"
    return re.compile(start + body + end, re.IGNORECASE)


def _places(words: Sequence[Word], pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    """The ranges of words that hold matches; matches that share a word share a range."""
    ends = np.cumsum([len(word.text) for word in words])
    places: list[tuple[int, int]] = []
    for found in pattern.finditer("".join(word.text for word in words)):
        first, last = np.searchsorted(ends, [found.start(), found.end() - 1], "right").tolist()
        if places and first < places[-1][1]:
            first = places.pop()[0]
        places.append((first, last + 1))
    return places


def _retimed(words: Sequence[Word], text: str) -> list[Word]:
    old = [unit for word in words for unit in _shared(word.span, _units(word.text))]
    new = _units(text)
    matcher = SequenceMatcher(None, [bare(x.text) for x in old], [*map(bare, new)], autojunk=False)
    timed: list[Word] = []
    waiting: list[str] = []
    for _, first, end, start, stop in matcher.get_opcodes():
        texts, waiting = [*waiting, *new[start:stop]], []
        if first == end:
            # An added word shares the time of the one before it, or else of the next.
            if timed:
                last = timed.pop()
                timed += _shared(last.span, [last.text, *texts])
            else:
                waiting = texts
        elif len(texts) >= end - first == stop - start:
            extra = len(texts) - (end - first) + 1
            timed += _shared(old[first].span, texts[:extra])
            timed += map(Word, (word.span for word in old[first + 1 : end]), texts[extra:])
        else:
            timed += _shared(Span(old[first].span.start, old[end - 1].span.end), texts)
    return timed + _shared(words[0].span, waiting)


def _units(text: str) -> list[str]:
    """Words, or letters where a script has no spaces. Signs and marks join their neighbour."""
    units: list[str] = []
    for unit in _UNIT.findall(text):
        if units and not (any(map(str.isalnum, unit)) and any(map(str.isalnum, units[-1]))):
            units[-1] += unit
        else:
            units.append(unit)
    return units


def _shared(span: Span, texts: Sequence[str]) -> list[Word]:
    """Divide a span by the lengths of the texts."""
    lengths = [0, *accumulate(map(len, texts))]
    inner = (span.start + span.duration * length / lengths[-1] for length in lengths[1:-1])
    edges = [span.start, *(min(max(round(x, 4), span.start), span.end) for x in inner), span.end]
    return [Word(Span(*pair), text) for pair, text in zip(pairwise(edges), texts, strict=False)]
