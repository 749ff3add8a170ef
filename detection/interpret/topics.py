"""What the talk is about, from the words that are rare in its language and that it repeats."""

import math
import re
from itertools import chain

import numpy as np

from detection.speech.lexicon import FILLERS, word_frequencies

# Japanese and Chinese have no spaces, so a run of katakana or a few kanji stand for a word.
TERM = re.compile(
    r"[\u30a1-\u30fc]{3,}|[\u4e00-\u9fff]{2,4}"
    r"|(?:[^\W\d_\u3040-\u30ff\u4e00-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0e00-\u0eff]){3,}"
    r"(?!\w*['’]t\b)"
)
# On the Zipf scale, where "the" is 7.7, "school" 5.7 and "engineering" 4.7.
COMMON, RARE = 5.8, 4.3
STEM_LETTERS = 7


def rarity(term: str, language: str) -> float:
    """From 0 for a word that any talk has, to 1. Without a list of frequencies, length tells."""
    if term in FILLERS:
        return 0.0
    if not (frequencies := word_frequencies(language or "en")):
        return min(1.0, max(0.0, (len(term) - 3) / 5))
    zipf = math.log10(frequencies.get(term, 1e-9)) + 9
    return min(1.0, max(0.0, (COMMON - zipf) / (COMMON - RARE)))


def stem(term: str) -> str:
    return term.removesuffix("s")[:STEM_LETTERS]


class Topics:
    """`lines`, `stems`, `terms` and `weights` have a value for every use of a telling word."""

    def __init__(self, texts: list[str], times: np.ndarray, language: str) -> None:
        self.texts, self.times = texts, times
        said = [text.lower().split() for text in texts]
        words = list(chain.from_iterable(said))
        # Each distinct word is looked at once, which keeps hours of talk quick.
        terms = {
            word: [
                (term, weight) for term in TERM.findall(word) if (weight := rarity(term, language))
            ]
            for word in dict.fromkeys(words)
        }
        held = [terms[word] for word in words]
        uses = list(chain.from_iterable(held))
        lines = np.repeat(np.arange(len(said)), [len(line) for line in said])
        self.lines = np.repeat(lines, list(map(len, held)))
        self.terms = [term for term, _ in uses]
        self.weights = np.array([weight for _, weight in uses])
        numbers: dict[str, int] = {}
        stems = {x: numbers.setdefault(stem(x), len(numbers)) for x in dict.fromkeys(self.terms)}
        self.stems = np.array([stems[term] for term in self.terms], int)
        self.counts = np.bincount(self.stems)

    def uses(self, first: int, end: int) -> np.ndarray:
        """The uses within a range of lines."""
        return np.arange(*self.lines.searchsorted([first, end]))

    def strongest(self, uses: np.ndarray, weights: np.ndarray, least: float = 0) -> list[int]:
        """The first use of each word whose weights sum to over `least`, heaviest first."""
        _, firsts, which = np.unique(self.stems[uses], return_index=True, return_inverse=True)
        sums = np.bincount(which, weights)
        return list(uses[firsts[np.argsort(-sums, kind="stable")[: (sums > least).sum()]]].tolist())

    def spelling(self, use: int) -> str:
        """As it was written, but for the capital of a sentence's start."""
        term = self.terms[use]
        found = re.search(re.escape(term), self.texts[self.lines[use]], re.IGNORECASE)
        return found[0] if found and found.start() else term
