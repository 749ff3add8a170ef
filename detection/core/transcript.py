"""What was said in a recording. It belongs to the recording, whichever detector found the talk."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from detection.core.events import Span, Word

QUICK, USUAL, BEST = QUALITIES = "quick", "usual", "best"
EMBEDDING_SIZE = 384
# Seconds from the middle of a sentence to its ends, at most.
FURTHEST_MIDDLE = 15.0
# Written without spaces: Thai and Lao, Burmese, Khmer, both widths of kana, and Chinese characters.
UNSPACED_LETTERS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uff66-\uff9f"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
# With their punctuation and full-width signs.
UNSPACED = f"{UNSPACED_LETTERS}\u3001-\u303f\uff01-\uff65"


@dataclass(frozen=True)
class TranscriptOptions:
    """A `language` is obeyed, and the sound overrules a `hint`."""

    language: str = ""
    hint: str = ""
    quality: str = USUAL


@dataclass(frozen=True, eq=False)
class SentenceEmbeddings:
    """A row of `vectors` for each sentence, and the `times` of their middles."""

    times: np.ndarray
    vectors: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """The vector of the sentence nearest to each time, at unit length; zeros where none is."""
        nearest = np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)
        vectors = self.vectors[nearest].astype(np.float32)
        near = np.abs(self.times[nearest] - times)[:, None] < FURTHEST_MIDDLE
        return np.asarray(near * vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@dataclass(frozen=True)
class Transcript:
    """`words` are in order of time. `transcribed` is the time that has been searched for them.

    `language` is the main one. `models` made it, and `warnings` tell of one that could not be had.
    """

    words: tuple[Word, ...] = ()
    transcribed: tuple[Span, ...] = ()
    language: str = ""
    models: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    embeddings: SentenceEmbeddings | None = field(default=None, compare=False)

    def words_in(self, span: Span) -> tuple[Word, ...]:
        """The words whose middle lies in the span."""
        first, end = (
            bisect_left(self.words, time, key=lambda word: word.span.middle)
            for time in (span.start, span.end)
        )
        return self.words[first:end]


NO_WORDS = Transcript()
