"""Changes to the words that keep their times: a person's, names' spellings, and fillers dropped."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice, pairwise
from math import log

import numpy as np
from jellyfish import metaphone
from rapidfuzz import process
from rapidfuzz.fuzz import ratio

from detection.core.events import Span, Word
from detection.core.transcript import UNSPACED_LETTERS
from detection.speech.lexicon import COMMAS, WORD, bare, ends_sentence, word_frequencies
from detection.speech.sentences import capitalised, sentences, text_of

_UNSPACED_LETTER = re.compile(f"[{UNSPACED_LETTERS}]")
# Combining marks and the scripts of India, whose vowel signs are no word characters to `re`.
_LETTER = rf"(?![{UNSPACED_LETTERS}])[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]"
_AROUND = re.compile(r"(\W*)(.*?)((?:['’]s)?\W*)$", re.DOTALL)
# The least and the most seconds that a typed word is given.
_QUICKEST, _SLOWEST = 0.15, 1.2
# How alike two spellings are, out of 100.
_NEAR, _ALIKE = 60, 82
# Ordinary words seldom have this many of a name's sounds by chance, as "just in" has Justin's.
_MANY_SOUNDS = 5

# A filler is not within a word, nor in capitals: "UM" is a university.
# Answers such as "uh-huh" and "mm" are no fillers.
_ALONE = r"(?<![\w'’.-])(?![A-Z]{{2}})(?i:{})(?![\w-]|['’.]\w)"
_ANYWHERE = re.compile(
    _ALONE.format("u+h+m*|umm+|e+h+m+|erm|[äöøæ]+h+m*|h?e+u+h+m?|ee+h+|э+(?:-э+)*|э+м+|ı{2,}")
    + r"|え[ーっ]+と[ーぉ]*|ええっ?と(?![こも])|あのー+|(?<!\w)えー+(?!\w)"
    + "|呃+(?!逆)|เอ่อ(?!ล้น|ท่วม)"
)
_ENGLISH = re.compile(rf"{_ANYWHERE.pattern}|{_ALONE.format('um|(?<![^,] )er(?=,)')}")
# "Um" is a word in all but the first.
_LANGUAGES = "en", "de", "pt", "is"
# A sentence is in the main language unless its words are this much likelier in another.
_ODDS, _RAREST = 1000, 1e-7


def correct(words: Sequence[Word], text: str, room: Span | None = None) -> list[Word]:
    """The words of `text`. Those that were there keep their times, and more spread into `room`."""
    if not (text := _tidy(text)):
        return []
    spaced = words[0].text.startswith(" ") if words else not _UNSPACED_LETTER.match(text)
    old = [unit for word in words for unit in _shared(word.span, WORD.findall(word.text))]
    room = room or Span(words[0].span.start, words[-1].span.end)
    return _retimed(old, WORD.findall(" " * spaced + text), room)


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
    for first, end in _places(words, pattern, 0 if new else 1):
        before = list(words[first:end])
        said = "".join(word.text for word in before)
        text = pattern.sub(replacement, said) if new else without(said, pattern)
        if text != said:
            changes.append((before, correct(before, text) if bare(text) else []))
    return changes


def without(text: str, pattern: re.Pattern[str]) -> str:
    """The phrase's capital goes to the next word, and its full stop to the one before."""
    while found := pattern.search(text):
        head, tail = text[: found.start()], text[found.end() :]
        rest = tail.lstrip(COMMAS + ".?!…。？！")
        mark, stem = tail.removesuffix(rest), head.rstrip(COMMAS + " ")
        if not bare(head) or ends_sentence(head.rstrip('"“«¿¡(')):
            text = head + (rest if found[0].islower() else capitalised(rest)).lstrip()
        elif ends_sentence(mark):
            # Only the tag made a question of "It is, right?".
            text = stem + ("." if mark == "?" and stem != head.rstrip() else mark) + rest
        else:
            # Commas on both sides were its own, unless the first follows an opening "Well".
            text = (stem if mark and not stem.split()[-1].istitle() else head) + rest
    return text


def respelled(words: Sequence[Word], names: Sequence[str], language: str = "") -> list[Word]:
    """With the listed spelling wherever a name, or a part of one, was written in another way."""
    parts = [part for name in names for part in name.split() if part.istitle() and len(part) > 3]
    listed = {_letters(name): _tidy(name) for name in (*parts, *names) if _letters(name)}
    if not (keys := list(listed)):
        return list(words)
    ordinary, longest = word_frequencies(language or "en"), max(map(len, keys)) + 3
    pieces = [_AROUND.findall(word.text)[0] for word in words]
    letters = [_letters(stem) for _, stem, _ in pieces]
    found = []
    for first in range(len(words)):
        heard, opens = "", first == 0 or ends_sentence(words[first - 1].text)
        for last in range(first, len(words)):
            heard += letters[last]
            if not letters[last] or len(heard) > longest or (last > first and pieces[last - 1][2]):
                break
            stems = [stem for _, stem, _ in pieces[first : last + 1]]
            for key, score, _ in process.extract(heard, keys, scorer=ratio, score_cutoff=_NEAR):
                if _is_name(stems, listed[key], score, ordinary, opens=opens):
                    found.append((-score, first - last, first, last + 1, listed[key]))
    spelled = [[word] for word in words]
    taken: set[int] = set()
    for *_, first, end, name in sorted(found):
        if taken.isdisjoint(range(first, end)):
            taken.update(range(first, end))
            text = pieces[first][0] + name + pieces[end - 1][2]
            if text != "".join(word.text for word in words[first:end]):
                spelled[first:end] = [correct(words[first:end], text)] + [[]] * (end - first - 1)
    return [word for group in spelled for word in group]


def _is_name(stems: list[str], name: str, score: float, ordinary: dict, *, opens: bool) -> bool:
    """The more ordinary the words look, the closer they must be. A sentence `opens` with them."""
    heard, key = _letters("".join(stems)), _letters(name)
    sounds_alike, rare = _sound(heard) == _sound(key), [x for x in stems if bare(x) not in ordinary]
    split, long = len(stems) > len(name.split()), len(metaphone(key)) >= _MANY_SOUNDS
    if split and not long and score < _ALIKE:
        return False
    if any(not stem.islower() for stem in rare):
        # "Jordanian" is no misspelling of "Jordan", nor "Apollo12" of "Apollo11".
        other = key in heard or heard in key or not (heard + key).isalpha()
        return sounds_alike or (score >= _ALIKE and not other)
    if any(stem.istitle() and stem != "I" for stem in stems[opens:]):
        return sounds_alike
    return sounds_alike and ((split and long) or (bool(rare) and score >= _ALIKE))


def _letters(text: str) -> str:
    """In lower case, and without the accents of Latin letters."""
    return re.sub(r"[\s.'’\u0300-\u036f-]", "", unicodedata.normalize("NFD", text.casefold()))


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


def _places(words: Sequence[Word], pattern: re.Pattern[str], margin: int) -> list[tuple[int, int]]:
    """The ranges that hold matches and `margin` more words. Those that share a word are one."""
    ends = np.cumsum([len(word.text) for word in words])
    places: list[tuple[int, int]] = []
    for found in pattern.finditer("".join(word.text for word in words)):
        first, last = np.searchsorted(ends, [found.start(), found.end() - 1], "right").tolist()
        first, last = max(0, first - margin), last + margin
        if places and first < places[-1][1]:
            first = places.pop()[0]
        places.append((first, last + 1))
    return places


def _retimed(old: Sequence[Word], new: list[str], room: Span) -> list[Word]:
    matcher = SequenceMatcher(None, [bare(x.text) for x in old], [*map(bare, new)], autojunk=False)
    ends = [room.start, *(word.span.end for word in old)]
    starts = [*(word.span.start for word in old), room.end]
    timed: list[Word] = []
    grown = []
    for _, first, end, start, stop in matcher.get_opcodes():
        if not (more := (stop - start) - (end - first)):
            timed += map(Word, (word.span for word in old[first:end]), new[start:stop])
            continue
        # Further words take the free time after their place, and then that before it.
        since = starts[first] if first < end or (old and not first) else ends[first]
        until = max(since, ends[end])
        wanted = until - since + max(0, more) * _SLOWEST
        until = max(until, min(starts[end], since + wanted))
        since = min(since, max(ends[first], until - wanted))
        timed += _shared(Span(round(since, 4), round(until, 4)), new[start:stop])
        grown += [(start, stop)] * (more > 0)
    for start, stop in grown:
        # Where none is free, the words around them move closer together.
        for reach in range(len(new)):
            near = slice(max(0, start - reach), stop + reach)
            span = Span(timed[near][0].span.start, timed[near][-1].span.end)
            if span.duration >= _QUICKEST * len(new[near]):
                break
        timed[near] = _shared(span, new[near])
    return timed


def _shared(span: Span, texts: Sequence[str]) -> list[Word]:
    """Divide a span by the lengths of the texts."""
    lengths = [0, *accumulate(map(len, texts))]
    inner = (span.start + span.duration * length / lengths[-1] for length in lengths[1:-1])
    edges = [span.start, *(min(max(round(x, 4), span.start), span.end) for x in inner), span.end]
    return [Word(Span(*pair), text) for pair, text in zip(pairwise(edges), texts, strict=False)]


def text_without_fillers(text: str, language: str) -> str:
    """`language` is the main one around the text, if it is known."""

    def likelihood(each: str) -> float:
        known, words = word_frequencies(each), map(bare, _ENGLISH.sub("", text).split())
        return sum(log(known.get(x, _RAREST)) for x in words) + log(_ODDS) * (each == language)

    doubtful = _ENGLISH.findall(text) != _ANYWHERE.findall(text)
    is_english = doubtful and max(_LANGUAGES, key=likelihood) == "en"
    return without(text, _ENGLISH if is_english else _ANYWHERE)


def without_fillers(words: Sequence[Word], language: str) -> Iterator[Word]:
    rest = iter(words)
    for sentence in sentences(words):
        said = list(islice(rest, len(sentence.words)))
        text = text_without_fillers(text_of(said), language)
        if text == text_of(said):
            yield from said
        elif bare(text):
            yield from correct(said, text)
