"""A recording's talk as lines, with how well a clip would start at each.

A line is a spoken sentence or, where speech has no words yet, an utterance with empty text.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from detection.core import events as core
from detection.core.events import Event, Span, Word, merge_spans, spans_of, subtract_spans
from detection.core.evidence import LEVEL_HOP, Evidence, activity
from detection.core.transcript import EMBEDDING_SIZE, NO_WORDS, Transcript
from detection.features.loudness import programme_level, quietest
from detection.interpret.phrases import Phrases, phrases_of
from detection.speech import lexicon
from detection.speech.sentences import TimedSentence, sentences, text_of

# Nine tenths of talk over a bed reach this (benchmarks.detections); singing seldom does.
SURE_OF_TALK = 0.82
# All in seconds.
LONGEST_UTTERANCE = 20.0
SHORTEST_UTTERANCE = 0.3
BREATH_BEFORE, BREATH_AFTER = 0.25, 0.35
# Talk this soon after a question is still the start of its answer.
ANSWERING = 8.0
LONGEST_ASKING = 30.0
ONE_BREATH = 0.4
# Engines differ on the short pauses in talk, over music or not.
BRIDGED = 1.0
# A reaction comes within this time of what caused it.
LONGEST_DELAY = 4.0
SHORTEST_SONG = 15.0
# The least and the most that a long pause is taken to be.
LONG_PAUSE = 1.2, 2.5
LONGEST_BACK_CHANNEL = 3
SHORTEST_QUESTION = 4
_start, _span = attrgetter("span.start"), attrgetter("span")


class Talk:
    """Each array has a value for every line."""

    def __init__(
        self, events: Sequence[Event], evidence: Evidence, transcript: Transcript = NO_WORDS
    ) -> None:
        self.evidence, self.language = evidence, transcript.language
        self._embeddings = transcript.embeddings
        self.music = spans_of(events, core.MUSIC)
        self.turns = sorted((x for x in events if x.label == core.SPEECH), key=_start)
        self.reactions = sorted((x for x in events if x.label in core.REACTIONS), key=_start)
        self.sentences = sentences(transcript.words, events)
        # Lyrics are words in music where nobody talks.
        lyrics = subtract_spans(self.music, merge_spans(map(_span, self.turns), gap=BRIDGED))
        edges = [time for span in lyrics for time in (span.start, span.end)]
        spoken = [x for x in self.sentences if bisect_right(edges, x.span.middle) % 2 == 0]
        self.lines = sorted([*spoken, *self._utterances(transcript)], key=_start)
        self.starts = np.array([line.span.start for line in self.lines])
        self.ends = np.maximum.accumulate([line.span.end for line in self.lines])
        self.pauses = self.starts - _previous(self.ends, -np.inf)
        self.speakers = np.unique([line.speaker for line in self.lines], return_inverse=True)[1]
        self.sizes = np.array([len(line.words) for line in self.lines], int)

    def _utterances(self, transcript: Transcript) -> Iterator[TimedSentence]:
        known = [*transcript.transcribed, *(sentence.span for sentence in self.sentences)]
        unknown = subtract_spans((turn.span for turn in self.turns), known)
        ends = [span.end for span in unknown]
        for turn in self.turns:
            first = bisect_right(ends, turn.span.start)
            for span in unknown[first : bisect_left(ends, turn.span.end) + 1]:
                part = Span(max(span.start, turn.span.start), min(span.end, turn.span.end))
                if part.duration >= SHORTEST_UTTERANCE:
                    for piece in self._between_breaths(part):
                        guessed = piece.start > turn.span.start
                        yield TimedSentence(piece, "", turn.speaker, guessed=guessed)

    def _between_breaths(self, span: Span) -> Iterator[Span]:
        while span.duration > LONGEST_UTTERANCE:
            latest = min(span.start + LONGEST_UTTERANCE, span.end - LONGEST_UTTERANCE / 4)
            cut = quietest(self.evidence.loudness, Span(span.start + LONGEST_UTTERANCE / 4, latest))
            yield Span(span.start, cut)
            span = Span(cut, span.end)
        yield span

    @cached_property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence.words]

    def words_in(self, span: Span) -> list[Word]:
        """The words whose middle lies in the span."""
        words: list[Word] = []
        for line in self.lines_in(span):
            if span.start <= line.span.start and line.span.end <= span.end:
                words += line.words
            else:
                words += [word for word in line.words if span.start <= word.span.middle < span.end]
        return words

    def text(self, span: Span) -> str:
        return text_of(self.words_in(span))

    def lines_in(self, span: Span) -> list[TimedSentence]:
        first = self.ends.searchsorted(span.start, "right")
        return self.lines[first : self.starts.searchsorted(span.end)]

    def seconds_in(self, span: Span) -> float:
        return sum(line.span.overlap(span) for line in self.lines_in(span))

    def main_speaker(self, *spans: Span) -> str:
        """Who talks most; time that several of the spans cover counts for each."""
        talked: dict[str, float] = {}
        for span in spans:
            for line in self.lines_in(span):
                talked[line.speaker] = talked.get(line.speaker, 0) + line.span.overlap(span)
        return max(talked, key=talked.__getitem__, default="")

    def before(self, index: int) -> float:
        """Where to cut so that a line is the first heard. Word times are a little tight."""
        line = self.lines[index]
        breath = min(BREATH_BEFORE, max(0, self.pauses[index] / 2)) if line.words else 0
        return round(max(0, line.span.start - float(breath)), 4)

    def after(self, index: int) -> float:
        """Where to cut so that a line is the last heard."""
        room = self.pauses[index + 1] if index + 1 < len(self.lines) else np.inf
        breath = min(BREATH_AFTER, max(0, room / 2)) if self.lines[index].words else 0
        return min(round(float(self.ends[index] + breath), 4), self.evidence.duration)

    @cached_property
    def songs(self) -> list[Span]:
        music = merge_spans(self.music, gap=LONGEST_DELAY)
        return [span for span in music if span.duration >= SHORTEST_SONG]

    @cached_property
    def level(self) -> float:
        levels = self.evidence.loudness
        return programme_level(levels[activity(map(_span, self.turns), LEVEL_HOP, len(levels))])

    @cached_property
    def phrases(self) -> Phrases:
        return phrases_of(tuple(line.text for line in self.lines), self.language)

    @cached_property
    def gist(self) -> np.ndarray:
        return np.asarray(self.meanings.sum(axis=0) / max(1, len(self.lines)))

    @cached_property
    def meanings(self) -> np.ndarray:
        """Unit vectors, and zeros for lines without words or until the embeddings are made."""
        if self._embeddings is None or not len(self._embeddings.times):
            return np.zeros((len(self.lines), EMBEDDING_SIZE), np.float32)
        middles = np.array([line.span.middle for line in self.lines])
        return np.asarray(self._embeddings.at(middles) * (self.sizes > 0)[:, None])

    @cached_property
    def first_words(self) -> list[str]:
        return [lexicon.bare(line.words[0].text) if line.words else "" for line in self.lines]

    def starts_with(self, words: frozenset[str]) -> np.ndarray:
        return np.array([word in words for word in self.first_words], bool)

    @cached_property
    def back_channels(self) -> np.ndarray:
        """Lines such as "Yeah." and "Oh, my gosh." """
        return self.starts_with(lexicon.ACKNOWLEDGING) & (self.sizes <= LONGEST_BACK_CHANNEL)

    @cached_property
    def finished(self) -> np.ndarray:
        """Sentences that neither trail off nor are cut off. Thai and Lao have no full stop."""
        if self.language in ("lo", "th"):
            return self.sizes > 0
        last = [line.words[-1].text if line.words else "" for line in self.lines]
        ended = {x: lexicon.ends_sentence(x) and not x.endswith(("...", "…")) for x in set(last)}
        return np.array([ended[word] for word in last], bool)

    @cached_property
    def sung(self) -> np.ndarray:
        """Lines under music that the detector is unsure are speech."""
        middles = (self.starts + self.ends) / 2
        edges = [time for span in self.music for time in (span.start, span.end)]
        turn = np.searchsorted([turn.span.start for turn in self.turns], middles, "right")
        scores = np.array([1, *(turn.score for turn in self.turns)])[turn]
        return np.asarray((np.searchsorted(edges, middles) % 2 == 1) & (scores < SURE_OF_TALK))

    @cached_property
    def questions(self) -> np.ndarray:
        asked = np.array([lexicon.ends_question(line.text) for line in self.lines], bool)
        return asked & (self.sizes >= SHORTEST_QUESTION)

    @cached_property
    def new_turns(self) -> np.ndarray:
        """Lines by another speaker than the last who said more than a back-channel."""
        last = _last_before(~self.back_channels)
        return ~self.back_channels & ((last < 0) | (self.speakers[last] != self.speakers))

    @cached_property
    def handing_over(self) -> np.ndarray:
        """Questions that another speaker soon answers, unlike those told within a story."""
        turn = np.cumsum(self.new_turns)
        edges = np.concatenate([[0], self.starts[self.new_turns], [np.inf]])
        said = np.flatnonzero(~self.back_channels)
        closing = said[:-1][np.diff(turn[said]) > 0]
        ends_asking = np.isin(turn, turn[closing[self.questions[closing]]])
        brief = edges[turn + 1] - edges[turn] < LONGEST_ASKING
        soon = edges[turn + 1] - self.ends < 2 * ANSWERING
        return np.asarray(self.questions & soon & (brief | ends_asking), bool)

    @cached_property
    def asks(self) -> np.ndarray:
        """The first such question of each turn."""
        turn, last = np.cumsum(self.new_turns), _last_before(self.handing_over)
        return np.asarray(self.handing_over & ((last < 0) | (turn[last] != turn)))

    @cached_property
    def answers(self) -> np.ndarray:
        """Lines that follow a question so closely that they need it."""
        last = _last_before(self.handing_over)
        soon = (last >= 0) & (self.starts - self.ends[last] < ANSWERING)
        return np.asarray((soon | (_previous(self.questions, 0) > 0)) & ~self.asks)

    @cached_property
    def openings(self) -> np.ndarray:
        """How well each line stands alone as a start, from 0 to 1."""
        guessed = np.array([line.guessed for line in self.lines], bool)
        # Words that follow on speech without words may start in the middle of a sentence.
        guessed |= (self.sizes > 0) & (_previous(self.sizes, 1) == 0) & (self.pauses < 0.5)
        # A pause counts in full where it is long for this recording.
        pauses = np.minimum(self.pauses, LONG_PAUSE[1])
        long = np.clip(np.quantile(pauses, 0.9), *LONG_PAUSE) if len(pauses) else 1
        same_breath = (self.sizes > 0) & (self.pauses < ONE_BREATH) & ~self.new_turns
        merit = (
            0.45
            + 0.25 * np.clip(pauses / long, 0, 1)
            + 0.1 * self.starts_with(lexicon.TURNING)
            + 0.1 * self.new_turns
            + 0.35 * self.asks
            - 0.3 * self.starts_with(lexicon.LEANING)
            - 0.2 * self.starts_with(lexicon.ACKNOWLEDGING)
            - 0.15 * ((self.sizes > 0) & (self.sizes <= LONGEST_BACK_CHANNEL))
            - 0.4 * self.answers
            - 0.35 * guessed
            - 0.15 * same_breath
        )
        return np.asarray(np.clip((merit + 0.2) / 1.2, 0, 1))


def _previous(values: np.ndarray, first: float) -> np.ndarray:
    return np.concatenate([[first], values])[:-1]


def _last_before(flags: np.ndarray) -> np.ndarray:
    """The index of the last true value before each place, or -1."""
    return _previous(np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1)), -1)
