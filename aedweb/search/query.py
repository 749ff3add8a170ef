"""What was typed into a search box, and what counts as the same word there and in the index.

A query has words, "quoted phrases" and a trailing *. All else is text.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import regex

LONGEST_WORD = 100
MOST_WORDS = 40

# Phones and other languages' keyboards type their own quotation marks.
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」『』＂", '"') | {"＊": "*"})
_TERM = re.compile(r'"[^"]*"?\*?|[^\s"]+')
# Scripts that put no spaces between words, or none before their particles. Each of their
# characters counts as a word, so that a word in them is found as a phrase.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{N}]]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
WORD = regex.compile(rf"{_LETTER}[{_LETTER}\p{{M}}\u00ad]*|(?={_UNSPACED})\X", regex.VERSION1)
# Accents, and the optional vowel signs of Hebrew and Arabic. Other scripts' marks are letters.
_IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640]|[^\p{L}\p{N}\p{M}]")
# Unicode does not take these apart into a letter and an accent.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})


@lru_cache(maxsize=50_000)
def folded(word: str) -> str:
    """Without case, accents or punctuation."""
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", _IGNORED.sub("", apart)).translate(_PLAIN)[:LONGEST_WORD]


def searchable(text: str) -> str:
    """The form in which text is indexed and matched."""
    return " ".join(filter(None, map(_words_between_spaces, text.split())))


@lru_cache(maxsize=50_000)
def _words_between_spaces(text: str) -> str:
    return " ".join(filter(None, map(folded, WORD.findall(text))))


@dataclass(frozen=True)
class Term:
    """Words that follow each other. With `prefix`, the last may be the start of a longer one."""

    words: tuple[str, ...]
    prefix: bool = False

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds the term in `searchable` text, whose words a space or a line break divides."""
        first, *rest = map(re.escape, self.words)
        # Looking behind only after the first word lets the engine skip ahead to that word.
        phrase = r"\s+".join([rf"{first}(?<!\S{first})", *rest])
        return re.compile(phrase + (r"\S*" if self.prefix else r"(?!\S)"))

    def lines_in(self, searchable_text: str) -> dict[int, int]:
        """For each line in which the term starts, the line in which it ends."""
        lines, line, counted = {}, 0, 0
        for match in self.pattern.finditer(searchable_text):
            line += searchable_text.count("\n", counted, match.start())
            counted = match.start()
            lines[line] = line + match[0].count("\n")
        return lines


@dataclass(frozen=True)
class Query:
    """A text matches if it holds every term."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def parse(cls, typed: str) -> "Query":
        terms = (
            Term(tuple(searchable(part).split()), prefix=part.rstrip('" ').endswith("*"))
            for part in _TERM.findall(typed.translate(_QUOTES))
        )
        return cls(tuple(dict.fromkeys(term for term in terms if term.words)))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def as_prefixes(self) -> "Query":
        """For a list that narrows while someone types."""
        return Query(tuple(replace(term, prefix=True) for term in self.terms))

    def matches(self, searchable_text: str) -> bool:
        return all(term.pattern.search(searchable_text) for term in self.terms)

    def lines_in(self, searchable_text: str) -> list[tuple[int, int]]:
        """The first and last line of each match. Only a phrase runs on into another line."""
        longest, *others = sorted(self.terms, key=lambda term: -len(term.words))
        if len(longest.words) == 1:
            return [(line, line) for line in self._lines_with_every_word(searchable_text)]
        found = list(longest.lines_in(searchable_text).items())
        for term in others:
            starts = term.lines_in(searchable_text).keys() if found else ()
            found = [(a, b) for a, b in found if any(line in starts for line in range(a, b + 1))]
        return found

    def _lines_with_every_word(self, searchable_text: str) -> list[int]:
        """Common words are in every block, so each is sought only in the lines that are left."""
        left = lines = f" {searchable_text} ".replace("\n", " \n ").split("\n")
        for word in self._spaced_words:
            if not (left := [line for line in left if word in line]):
                return []
        matching = set(left)
        return [number for number, line in enumerate(lines) if line in matching]

    @cached_property
    def _spaced_words(self) -> list[str]:
        """The longest first, as it is likely the rarest."""
        words = (f" {term.words[0]}{'' if term.prefix else ' '}" for term in self.terms)
        return sorted(words, key=len, reverse=True)

    def marked(self, text: str) -> list[str]:
        """The text in parts, of which every second one is a match."""
        edges = [0]
        for start, end in sorted(self._places(text)):
            if len(edges) > 1 and start <= edges[-1]:
                edges[-1] = max(edges[-1], end)
            else:
                edges += [start, end]
        return [text[start:end] for start, end in pairwise([*edges, len(text)])]

    def _places(self, text: str) -> list[tuple[int, int]]:
        found = [word for word in WORD.finditer(text) if folded(word[0])]
        words = [folded(word[0]) for word in found]
        offsets = list(accumulate((len(word) + 1 for word in words), initial=0))
        starts = dict(zip(offsets, (word.start() for word in found), strict=False))
        ends = dict(zip(offsets[1:], (word.end() for word in found), strict=True))
        joined = " ".join(words)
        return [
            (starts[match.start()], ends[match.end() + 1])
            for term in self.terms
            for match in term.pattern.finditer(joined)
        ]
