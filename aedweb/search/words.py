"""What counts as a word, and as the same word, for the index and for a query alike."""

import unicodedata
from functools import lru_cache

import regex

LONGEST_WORD = 100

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
