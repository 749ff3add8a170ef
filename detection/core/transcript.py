"""What was said in a recording. It belongs to the recording, whichever detector found the talk."""

from bisect import bisect_left
from dataclasses import dataclass

from detection.core.events import Span, Word

QUICK, USUAL, BEST = QUALITIES = "quick", "usual", "best"


@dataclass(frozen=True)
class TranscriptOptions:
    """A `language` is obeyed, and the sound overrules a `hint`."""

    language: str = ""
    hint: str = ""
    quality: str = USUAL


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

    def words_in(self, span: Span) -> tuple[Word, ...]:
        """The words whose middle lies in the span."""
        first, end = (
            bisect_left(self.words, time, key=lambda word: word.span.middle)
            for time in (span.start, span.end)
        )
        return self.words[first:end]


NO_WORDS = Transcript()
