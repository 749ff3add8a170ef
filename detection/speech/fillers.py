"""Talk without its "uh" and "um". Answers such as "uh-huh" and "mm" are no fillers."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from math import log

from detection.core.events import Word
from detection.speech.corrections import correct, without
from detection.speech.lexicon import bare, word_frequencies
from detection.speech.sentences import sentences, text_of

# Not within a word, nor in capitals: "UM" is a university.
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
        yield from said if text == text_of(said) else correct(said, text) if bare(text) else ()
