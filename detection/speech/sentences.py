"""Timed words grouped into sentences, each of one speaker."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, groupby, pairwise

import numpy as np

from detection.core.events import SPEECH, Event, Span, Word
from detection.speech import lexicon

# All in seconds.
_BREAK = 3.0
_SHORT_PAUSE = 0.4
_CLEAR_PAUSE = 0.7
_READABLE, _RUN_ON, _LONGEST = 12.0, 20.0, 25.0
# A turn's edge may be this far off, or else by one word.
_BLUR = 0.7
_RUN_ON_WORDS = 50
_FEWEST_WORDS = 3
_NEVER_NAMES = lexicon.OPENING | lexicon.LEANING
_NEVER_NAMES |= {"the", "we", "you", "what", "how", "why", "there"}
_LAST_COMMA = re.compile(r"\s*[,;:、，；،]$")
# By script. Thai and Lao end a sentence with a space.
_FULL_STOPS = {"[\u3040-\u30ff\u4e00-\u9fff]": "。", "[\u0900-\u09ff]": "।", "[\u1000-\u109f]": "။"}
_FULL_STOPS |= {"[\u0e00-\u0eff]": ""}

_STOP, _WEAK_STOP, _COMMA, _LOWER, _CAPITAL, _DANGLING, _OPENING = (1 << bit for bit in range(7))


@dataclass(frozen=True, order=True, slots=True)
class TimedSentence:
    """`guessed` says that its start was told from a pause or a turn, not from punctuation."""

    span: Span
    text: str
    speaker: str = ""
    words: tuple[Word, ...] = field(default=(), compare=False, repr=False)
    guessed: bool = False


def sentences(words: Iterable[Word], events: Sequence[Event] = ()) -> list[TimedSentence]:
    """Run-on talk is cut at pauses, and gets capitals and full stops. `events` give the turns."""
    if not (said := list(words)):
        return []
    text = _Text(said, events)
    firm = text.firm_edges()
    turns = sorted([*firm, *(cut for pair in pairwise(firm) for cut in text.turns(*pair))])
    edges = sorted([*turns, *(cut for pair in pairwise(turns) for cut in text.cuts(*pair))])
    text.mend_joins(edges)
    guessed = set(edges) - set(firm)
    return [text.sentence(first, end, guessed=first in guessed) for first, end in pairwise(edges)]


def text_of(words: Iterable[Word]) -> str:
    return "".join([word.text for word in words]).strip()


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
        self.starts, self.ends = np.array([(x.span.start, x.span.end) for x in words]).T
        self.traits = np.array([_traits(word.text) for word in words])
        self.pauses = self.starts - np.roll(self.ends, 1)
        self.speakers = speakers_of(words, events)
        self.merits = self._merits()
        # A transcriber puts a full stop wherever its piece ends, and may go on in lower case.
        self.false_stops = self._follows(_WEAK_STOP) & self._is(_LOWER)

    def _is(self, trait: int) -> np.ndarray:
        return np.asarray(self.traits & trait > 0)

    def _follows(self, trait: int) -> np.ndarray:
        return np.roll(self._is(trait), 1)

    def firm_edges(self) -> list[int]:
        ended = self._follows(_STOP) & ~self.false_stops
        capital = self._is(_CAPITAL) & (self.pauses > _SHORT_PAUSE)
        edges = ended | (capital & ~self._follows(_COMMA | _DANGLING)) | (self.pauses > _BREAK)
        return [0, *(np.flatnonzero(edges[1:]) + 1).tolist(), len(self.words)]

    def turns(self, first: int, end: int) -> Iterator[int]:
        """Where another speaker takes over between two firm edges, to the likeliest word."""
        runs = [list(run) for _, run in groupby(range(first, end), self.speakers.__getitem__)]
        parted = {x[0] for x in runs[1:] if self.pauses[x[0]] > _CLEAR_PAUSE}
        lasting = {x[0] for x in runs if len(x) > 1 and self._seconds(x[0], x[-1] + 1) > _BLUR}
        own = [x for x in runs if x[0] in lasting or parted & {x[0], x[-1] + 1}]
        for before, after in pairwise(own):
            near = range(max(before[-1], first + 1), min(after[0] + 2, end))
            if near and self.speakers[before[0]] != self.speakers[after[0]]:
                first = max(near, key=lambda index: (self.merits[index], index == after[0]))
                yield first

    def mend_joins(self, edges: Sequence[int]) -> None:
        """Where pieces meet within a sentence, a stop becomes a comma and a stray capital goes."""
        lower, bare = self._is(_LOWER), [lexicon.bare(word.text) for word in self.words]
        # Names have their capital without a pause too, or come in pairs.
        paused = self.pauses > np.where(self._follows(_LOWER), _SHORT_PAUSE / 4, _SHORT_PAUSE)
        names = set(compress(bare, ~lower & ~paused & ~self._follows(_STOP)))
        plain = {*compress(bare, lower)} - names | _NEVER_NAMES | lexicon.DANGLING
        for index in np.setdiff1d(np.flatnonzero(paused), edges).tolist():
            last, word = self.words[index - 1 : index + 1]
            # After an abbreviation nobody pauses, so that keeps its stop.
            if self.false_stops[index] and self.pauses[index] > _SHORT_PAUSE:
                self.words[index - 1] = Word(last.span, re.sub(r"(?<!\.)\.$", ",", last.text))
            stray = word.text.istitle() and word.text.strip(" ,.?!").lower() in plain
            if stray and bare[index] != "i" and lower[index + 1 : index + 2].all():
                self.words[index] = Word(word.span, word.text.lower())

    def _merits(self) -> np.ndarray:
        """How like a sentence's start each word is; 1 is enough by itself."""
        return np.asarray(
            np.minimum(self.pauses / _CLEAR_PAUSE, 1.5)
            + 1.0 * self._follows(_STOP)
            + 0.2 * self._follows(_COMMA)
            + 0.5 * self._is(_OPENING | _CAPITAL)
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
            words[0] = Word(words[0].span, capitalised(words[0].text))
        # Punctuated text that ends without a stop was cut off.
        cut_off = end == len(self.words) and not guessed and bool((self.traits & _STOP).any())
        if not (cut_off or _traits(words[-1].text) & (_STOP | _DANGLING)):
            words[-1] = Word(words[-1].span, stopped(words[-1].text))
        speaker = Counter(reversed(speakers)).most_common(1)[0][0]
        span = Span(words[0].span.start, words[-1].span.end)
        return TimedSentence(span, text_of(words), speaker, tuple(words), guessed)


def speakers_of(words: Sequence[Word], events: Iterable[Event]) -> list[str]:
    """Whose turn is under way in the middle of each word, or else is the nearest."""
    times = np.array([word.span.middle for word in words])
    turns = sorted((x for x in events if x.label == SPEECH), key=lambda turn: turn.span.start)
    if not turns:
        return [""] * len(times)
    starts, ends = np.array([(turn.span.start, turn.span.end) for turn in turns]).T
    latest = np.maximum(starts.searchsorted(times, "right") - 1, 0)
    # A short turn may lie within a longer one.
    longest = np.maximum.accumulate(np.arange(len(ends)) * (ends == np.maximum.accumulate(ends)))
    last = np.where(ends[latest] > times, latest, longest[latest])
    coming = np.minimum(latest + 1, len(turns) - 1)
    chosen = np.where(abs(starts[coming] - times) < times - ends[last], coming, last)
    return list(np.array([turn.speaker for turn in turns], object)[chosen])


def capitalised(text: str) -> str:
    """Not so a first word with capitals of its own, such as "iPhone"."""
    plain = text.lstrip().partition(" ")[0].islower()
    return re.sub(r"\w", lambda first: first[0].title(), text, count=1) if plain else text


def stopped(word: str) -> str:
    stem = _LAST_COMMA.sub("", word)
    stop = next((stop for script, stop in _FULL_STOPS.items() if re.search(script, stem)), ".")
    return word if stem.endswith(".") or not stop else stem + stop
