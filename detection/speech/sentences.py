"""Timed words as they are shown: only where someone speaks, and grouped into sentences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, pairwise

import numpy as np

from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    MUSIC,
    SILENCE,
    SPEECH,
    TOKEN,
    Event,
    Span,
    Word,
    merge_spans,
    spans_of,
    subtract_spans,
)
from detection.speech import lexicon

# All in seconds.
_BRIDGED = 1.0
_BREAK = 3.0
_SHORT_PAUSE = 0.4
_CLEAR_PAUSE = 0.7
_READABLE, _RUN_ON, _LONGEST = 12.0, 20.0, 25.0
# Whisper's word times run this much early.
_EARLY = 0.15
_RUN_ON_WORDS = 50
_FEWEST_WORDS = 3
_NEVER_NAMES = {
    *lexicon.OPENING,
    *lexicon.LEANING,
    "the",
    "we",
    "you",
    "what",
    "how",
    "why",
    "there",
}
_LAST_COMMA = re.compile(r"\s*[,;:、，；،]$")
_FULL_STOPS = (
    (re.compile("[\u3040-\u30ff\u4e00-\u9fff]"), "。"),
    (re.compile("[\u0900-\u09ff]"), "।"),
    (re.compile("[\u1000-\u109f]"), "။"),
    # Thai and Lao end a sentence with a space.
    (re.compile("[\u0e00-\u0eff]"), ""),
)

_STOP, _WEAK_STOP, _COMMA, _LOWER, _CAPITAL, _DANGLING, _OPENING = (1 << bit for bit in range(7))


@dataclass(frozen=True, order=True, slots=True)
class TimedSentence:
    """`guessed` says that its start was told from a pause or a turn, not from punctuation."""

    span: Span
    text: str
    speaker: str = ""
    words: tuple[Word, ...] = field(default=(), compare=False, repr=False)
    guessed: bool = False


def sentences(
    words: Iterable[Word], events: Sequence[Event] | None = None, *, keep_all: bool = False
) -> list[TimedSentence]:
    """Run-on talk is cut at turns and pauses, and gets capitals and full stops.

    With `events`, sentences have speakers, and words over other sounds alone are left out unless
    `keep_all` is set.
    """
    said = list(words) if events is None or keep_all else _in_speech(list(words), events)
    if not said:
        return []
    text = _Text(said, events or ())
    firm = text.firm_edges()
    guessed = {cut for pair in pairwise(firm) for cut in text.cuts(*pair)}
    edges = sorted([*firm, *guessed])
    text.soften_false_stops(edges)
    return [text.sentence(first, end, guessed=first in guessed) for first, end in pairwise(edges)]


def text_of(words: Iterable[Word]) -> str:
    return "".join([word.text for word in words]).strip()


def _in_speech(words: list[Word], events: Sequence[Event]) -> list[Word]:
    """Without those that lie where the events hear only another sound, or none."""
    talk, reactions = spans_of(events, SPEECH, TOKEN), spans_of(events, LAUGHTER, APPLAUSE)
    # Engines differ on the short pauses in talk, over music or not.
    others = subtract_spans(spans_of(events, MUSIC, SILENCE), merge_spans(talk, gap=_BRIDGED))
    starts, ends = _times(words)
    shown = _touch(starts, ends, talk) | ~_touch(starts, ends, merge_spans([*reactions, *others]))
    return list(compress(words, shown.tolist()))


def _times(words: Sequence[Word]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([x.span.start for x in words]), np.array([x.span.end for x in words])


def _touch(starts: np.ndarray, ends: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """Whether each stretch overlaps one of the sorted, disjoint spans."""
    following = np.searchsorted([span.end for span in spans], starts, side="right")
    return np.asarray(np.array([*(span.start for span in spans), np.inf])[following] < ends)


def _elapsed(times: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """How much of the sorted, disjoint spans has passed at each time."""
    edges = np.array([-1, *(time for span in spans for time in (span.start, span.end))])
    passed = np.cumsum([0, *(step for span in spans for step in (0, span.duration))])
    return np.asarray(np.interp(times, edges, passed))


@lru_cache(maxsize=2**16)
def _traits(word: str) -> int:
    letter, bare = next(filter(str.isalnum, word), ""), lexicon.bare(word)
    stops = lexicon.ends_sentence(word)
    return (
        _STOP * stops
        + _WEAK_STOP * (stops and word.endswith((".", "…")))
        + _COMMA * lexicon.ends_clause(word)
        + _LOWER * letter.islower()
        # Names and "I" have their capital anywhere.
        + _CAPITAL * (letter.isupper() and bare in _NEVER_NAMES)
        + _DANGLING * (bare in lexicon.DANGLING)
        + _OPENING * (bare in lexicon.OPENING)
    )


class _Text:
    """Each array has a value for every word, about the word or the gap before it."""

    def __init__(self, words: list[Word], events: Sequence[Event]) -> None:
        self.words = words
        self.starts, self.ends = _times(words)
        self.traits = np.array([_traits(word.text) for word in words])
        self.pauses = self.starts - np.roll(self.ends, 1)
        reactions = spans_of(events, LAUGHTER, APPLAUSE)
        self.reacted = _elapsed(self.starts, reactions) - _elapsed(np.roll(self.ends, 1), reactions)
        self.speakers = _speakers((self.starts + self.ends) / 2 + _EARLY, events)
        self.merits = self._merits()
        # Whisper puts a full stop wherever its window ends, and then goes on in lower case.
        self.false_stops = self._follows(_WEAK_STOP) & self._is(_LOWER)

    def _is(self, trait: int) -> np.ndarray:
        return np.asarray(self.traits & trait > 0)

    def _follows(self, trait: int) -> np.ndarray:
        return np.roll(self._is(trait), 1)

    def firm_edges(self) -> list[int]:
        stopped = self._follows(_STOP) & ~self.false_stops
        capital = self._is(_CAPITAL) & (self.pauses > _SHORT_PAUSE)
        # A speaker waits out a laugh and goes on with the sentence.
        broken = self.pauses - self.reacted > _BREAK
        edges = stopped | (capital & ~self._follows(_COMMA | _DANGLING)) | broken
        return [0, *(np.flatnonzero(edges[1:]) + 1).tolist(), len(self.words)]

    def soften_false_stops(self, edges: Sequence[int]) -> None:
        """They become commas. After an abbreviation nobody pauses, so that keeps its stop."""
        paused = np.flatnonzero(self.false_stops & (self.pauses > _SHORT_PAUSE))
        for index in np.setdiff1d(paused, edges).tolist():
            word = self.words[index - 1]
            self.words[index - 1] = Word(word.span, re.sub(r"(?<!\.)\.$", ",", word.text))

    def _merits(self) -> np.ndarray:
        """How like a sentence's start each word is; 1 is enough by itself."""
        speakers = np.array(self.speakers, object)
        return np.asarray(
            np.minimum(self.pauses / _CLEAR_PAUSE, 1.5)
            + 1.0 * (speakers != np.roll(speakers, 1))
            + 1.0 * self._follows(_STOP)
            + 0.2 * self._follows(_COMMA)
            + 0.5 * self._is(_OPENING)
            - 1.5 * self._follows(_DANGLING)
        )

    def cuts(self, first: int, end: int) -> list[int]:
        """Where more sentences start between two firm edges."""
        brief = end - first <= _RUN_ON_WORDS and self._seconds(first, end) <= _RUN_ON
        if brief and (self.traits[end - 1] & _STOP or (self.traits[first:end] & _COMMA).sum() > 1):
            return []
        clear = [first]
        for index in (np.flatnonzero(self.merits[first:end] >= 1) + first).tolist():
            if min(index - clear[-1], end - index) >= _FEWEST_WORDS:
                clear.append(index)
        fainter = [cut for pair in pairwise([*clear, end]) for cut in self._faint_cuts(*pair)]
        return sorted([*clear[1:], *fainter])

    def _faint_cuts(self, first: int, end: int) -> Iterator[int]:
        seconds, margin = self._seconds(first, end), max(_FEWEST_WORDS, (end - first) // 5)
        if seconds <= _READABLE or end - first <= 2 * margin:
            return
        cut = first + margin + int(self.merits[first + margin : end - margin].argmax())
        if self.merits[cut] >= 0.5 or seconds > _LONGEST:
            yield from (*self._faint_cuts(first, cut), cut, *self._faint_cuts(cut, end))

    def _seconds(self, first: int, end: int) -> float:
        return self.words[end - 1].span.end - self.words[first].span.start

    def sentence(self, first: int, end: int, *, guessed: bool) -> TimedSentence:
        words, speakers = self.words[first:end], self.speakers[first:end]
        if _traits(words[0].text) & _LOWER:
            words[0] = Word(words[0].span, _capitalised(words[0].text))
        # Punctuated text that ends without a stop was cut off.
        cut_off = end == len(self.words) and not guessed and bool((self.traits & _STOP).any())
        if not (cut_off or _traits(words[-1].text) & (_STOP | _DANGLING)):
            words[-1] = Word(words[-1].span, _stopped(words[-1].text))
        speaker = speakers[0]
        if speakers.count(speaker) * 2 <= len(speakers):
            speaker = Counter(reversed(speakers)).most_common(1)[0][0]
        span = Span(words[0].span.start, words[-1].span.end)
        return TimedSentence(span, text_of(words), speaker, tuple(words), guessed)


def _speakers(times: np.ndarray, events: Sequence[Event]) -> list[str]:
    """Whose turn is under way at each time, or else was the last."""
    turns = sorted((x for x in events if x.label == SPEECH), key=lambda turn: turn.span.start)
    if not turns:
        return [""] * len(times)
    ends = np.array([turn.span.end for turn in turns])
    latest = np.maximum(np.searchsorted([turn.span.start for turn in turns], times, "right") - 1, 0)
    # A short turn may lie within a longer one.
    longest = np.maximum.accumulate(np.arange(len(ends)) * (ends == np.maximum.accumulate(ends)))
    chosen = np.where(ends[latest] > times, latest, longest[latest])
    return list(np.array([turn.speaker for turn in turns], object)[chosen])


def _capitalised(word: str) -> str:
    """Not so a word with capitals of its own, such as "iPhone"."""
    return re.sub(r"\w", lambda first: first[0].title(), word, count=1) if word.islower() else word


def _stopped(word: str) -> str:
    stem = _LAST_COMMA.sub("", word)
    stop = next((stop for script, stop in _FULL_STOPS if script.search(stem)), ".")
    return word if stem.endswith(".") or not stop else stem + stop
