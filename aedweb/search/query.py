"""What was typed into a search box, and what counts as the same word there and in the index.

A query has words, "quoted phrases" and a trailing *. All else is text.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import regex

LONGEST_WORD = 100
MOST_WORDS = 40

# Phones and other languages' keyboards type their own quotation marks.
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」『』＂", '"') | {"＊": "*"})
_TERM = re.compile(r'"[^"]*"?\*?|\d{1,3}(?:\s\d{3})+(?![\w*])|[^\s"]+')
# Scripts that put no spaces between words, or none before their particles. Each of their
# characters counts as a word, so that a word in them is found as a phrase.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{N}]]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--ʼ]"
# The commas of "1,000" and of India's "1,00,000" divide nothing, but the point of "3.5" does.
_THOUSANDS = r"(?!0)\d{1,3}(?:,\d\d)*(?:[,.'’٬]\d{3})+(?!\d)"
_PART = rf"(?:{_THOUSANDS}|{_LETTER})[{_LETTER}\p{{M}}\u00ad]*"
WORD = regex.compile(rf"{_PART}|(?={_UNSPACED})\X", regex.VERSION1)
# A word as it is written, with the signs within it: "don't", "COVID-19", "U.S", "می‌روم".
COMPOUND = regex.compile(rf"{_PART}(?:(?!(?<=\d).\d)[\p{{Pd}}'’‘ʼ.&·\u200c]{_PART})*", regex.V1)
# Accents, and the optional vowel signs of Hebrew and Arabic. Other scripts' marks are letters.
_IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640]|[^\p{L}\p{N}\p{M}]")
# Unicode does not take these apart into a letter and an accent.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
# Arabic, Persian and Urdu keyboards each have their own yeh, kaf, heh and alef.
_VARIANTS = str.maketrans("یىکةۃەہھٱ", "ييكههههها", "\u0670")
# Where a number may be written with a space or without: "1 000", "COVID 19".
_MAY_DIVIDE = regex.compile(r"(?<=\d)(?=(?:\d{3})+\b|\p{L})|(?<=\p{L})(?=\d)")
_MAY_JOIN = regex.compile(r"(?<=\b\d{1,3}) (?=\d{3}\b)")


@lru_cache(maxsize=50_000)
def folded(word: str) -> str:
    """Without case, accents or punctuation, and with the digits of ASCII."""
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    plain = _IGNORED.sub("", re.sub(r"\d", lambda digit: str(int(digit[0])), apart))
    return unicodedata.normalize("NFC", plain).translate(_PLAIN).translate(_VARIANTS)[:LONGEST_WORD]


def searchable(text: str) -> str:
    """The form in which text is indexed and matched."""
    return " ".join(filter(None, map(_words_between_spaces, text.split())))


@lru_cache(maxsize=50_000)
def _words_between_spaces(text: str) -> str:
    return " ".join(filter(None, map(folded, WORD.findall(text))))


@dataclass(frozen=True)
class Term:
    """Words that follow each other. With `prefix`, the last may be the start of a longer one.

    `others` are further forms that count, each after its language, which is empty for any.
    """

    typed: str
    prefix: bool
    others: frozenset[tuple[str, str]] = frozenset()

    @cached_property
    def words(self) -> list[str]:
        return searchable(self.typed).split()

    @cached_property
    def forms(self) -> list[str]:
        own = " ".join(self.words)
        numbers = _MAY_DIVIDE.sub(" ", own), _MAY_JOIN.sub("", own)
        return sorted({own, *numbers, *(form for _, form in self.others)})

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds the term in `searchable` text, whose words a space or a line break divides."""
        return re.compile("|".join(map(self._pattern_of, self.forms)))

    def _pattern_of(self, form: str) -> str:
        first, *rest = words = form.split()
        # Looking behind only after the first word lets the engine skip ahead to that word.
        whole = r"\s+".join([rf"{first}(?<!\S{first})", *rest])
        # `were*` finds "we're", but not "we really".
        contracted = words[-1] != self.words[-1] and words[-1].isalpha() and len(words[-1]) <= 2
        if self.prefix and not contracted:
            return whole + r"\S*"
        # `2500` finds "2 500", but not "2 500 000".
        return whole + (r"(?!\S|(?<=\d \d{3}) 000)" if rest else r"(?!\S)")

    def among(self, lines: list[str]) -> list[str]:
        """The lines, with a space at each end, that hold it. Plain text is quickest to find."""
        if len(self.forms) > 1:
            return list(filter(self.pattern.search, lines))
        spaced = f" {self.forms[0]}{'' if self.prefix else ' '}"
        return [line for line in lines if spaced in line]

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
    """A text matches if it holds every term. The longest is first, as it is likely the rarest."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def parse(cls, typed: str, *, prefixes: bool = False) -> "Query":
        """`prefixes` is for a list that narrows while someone types."""
        parts = dict.fromkeys(filter(searchable, _TERM.findall(typed.translate(_QUOTES))))
        terms = (Term(part, prefixes or part.rstrip('" ').endswith("*")) for part in parts)
        return cls(tuple(sorted(terms, key=lambda x: (-len(x.words), -len(x.words[0])))))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def in_languages(self, languages: str | None) -> "Query":
        """Without other languages' forms: the English "dies" is not the German "die"."""
        kept = {"", *(languages or "").split()}
        terms = (
            replace(term, others=frozenset(x for x in term.others if x[0] in kept))
            for term in self.terms
        )
        return Query(tuple(terms))

    def matches(self, searchable_text: str) -> bool:
        return all(term.pattern.search(searchable_text) for term in self.terms)

    def lines_in(self, searchable_text: str) -> list[tuple[int, int]]:
        """The first and last line of each match. Only a phrase runs on into another line."""
        longest, *others = self.terms
        if len(longest.words) == 1:
            # Common words are in every block, so each is sought only in the lines that are left.
            left = lines = f" {searchable_text} ".replace("\n", " \n ").split("\n")
            for term in self.terms:
                if not (left := term.among(left)):
                    return []
            matching = set(left)
            return [(number, number) for number, line in enumerate(lines) if line in matching]
        found = list(longest.lines_in(searchable_text).items())
        for term in others:
            starts = term.lines_in(searchable_text).keys() if found else ()
            found = [(a, b) for a, b in found if any(line in starts for line in range(a, b + 1))]
        return found

    def marked(self, text: str) -> list[str]:
        """The text in parts, of which every second one is a match."""
        words = [word for word in WORD.finditer(text) if folded(word[0])]
        lines, edges = "\n".join(folded(word[0]) for word in words), [0]
        for first, last in sorted(x for term in self.terms for x in term.lines_in(lines).items()):
            if len(edges) > 1 and words[first].start() <= edges[-1]:
                edges[-1] = max(edges[-1], words[last].end())
            else:
                edges += [words[first].start(), words[last].end()]
        return [text[start:end] for start, end in pairwise([*edges, len(text)])]
