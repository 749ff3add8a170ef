"""Editing a clip by its words. Their times are rough, so the sound says where each cut falls.

A word plays if its middle lies in a part, so a cut's edge stays between the middles of two words.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from detection.audio.decode import read_spans
from detection.core.errors import DetectionError
from detection.core.events import (
    MUSIC,
    REACTIONS,
    SAMPLE_RATE,
    TOKEN,
    Event,
    Span,
    Word,
    intersect_spans,
    merge_spans,
    spans_of,
    subtract_spans,
)
from detection.core.parts import Parts
from detection.exports.fillers import text_without_fillers
from detection.interpret.reactions import PUNCH_LINE_SECONDS
from detection.speech.lexicon import DANGLING, LEANING, OPENING, bare, word_frequencies
from detection.speech.sentences import sentences, text_of

# All in seconds.
_HOP, _NEAR, _LEAD_IN, _TAIL = 0.01, 2.0, 0.05, 0.12
_LONG_PAUSE, _HALF_PAUSE = 0.7, 0.2
# Transcribers time words about this early.
_EARLY = 0.04
# Decibels that a cut must gain for each second that it moves within a gap, and into a word.
_IN_GAP, _IN_WORD = 20, 100
# Decibels under the words around it, from which a cut is clean and a sound is a pause.
_CLEAN, _QUIET = 18, 24
# Nobody means to say these twice, or the second set at the start of a clause.
_NEVER_TWICE = DANGLING - {"very", "das", "der"}
_SUBJECTS = LEANING | OPENING | {"i'm", "i've", "we", "we're", "you", "what", "how", "in", "on"}


class _Gap:
    """The sound from the middle of a word to that of the next, in decibels for every hop.

    The first word has died away at `after`, and the next one sets in at `before`.
    """

    def __init__(self, last: Span, coming: Span, samples: np.ndarray) -> None:
        span, size = Span(last.middle, coming.middle), round(_HOP * SAMPLE_RATE)
        power = np.square(np.pad(samples, (0, 3 * size - len(samples) % size))).reshape(-1, size)
        # Over three hops, so that a fade fits in.
        power = np.convolve(power.mean(axis=1)[: max(1, len(power) - 3)], [1, 1, 1])[1:-1]
        self.levels = 10 * np.log10(power + 1e-9)
        self.times = np.minimum(span.start + (np.arange(len(power)) + 0.5) * _HOP, span.end)
        outside = np.maximum(last.end + _EARLY - self.times, self.times - coming.start - _EARLY)
        costs = self.levels + _IN_WORD * outside.clip(0)
        before = int(np.argmin(costs + _IN_GAP * abs(self.times - coming.start + _LEAD_IN)))
        after = int(np.argmin((costs + _IN_GAP * abs(self.times - last.end - _TAIL))[: before + 1]))
        self.after, self.before = self.times[[after, before]].round(3).tolist()
        self.after_level, self.before_level = self.levels[[after, before]]

    def quieter_than(self, level: float) -> list[Span]:
        times = self.times[self.levels < level].tolist()
        return merge_spans((Span(x - _HOP / 2, x + _HOP / 2) for x in times), gap=_HOP / 2)


class _Text:
    """The words around a clip, between two made-up ones. Gap `i` comes before word `i`."""

    def __init__(self, parts: Parts, stretch: Span, words: Sequence[Word]) -> None:
        start = max(0, min(parts.span.start, stretch.start) - _NEAR)
        end = max(parts.span.end, stretch.end) + _NEAR
        near = sorted((x for x in words if start < x.span.middle < end), key=_middle)
        self.words = [Word(Span(start, start), "."), *near, Word(Span(end, end), "")]
        self.kept, self.chosen = self.within(parts), self.within([stretch])
        self.openers = {line.words[0].span for line in sentences(near)}

    def within(self, spans: Iterable[Span]) -> set[int]:
        middles = np.array([*map(_middle, self.words[1:-1])])
        return {i + 1 for x in spans for i in range(*middles.searchsorted([x.start, x.end]))}

    def gaps(self, places: Iterable[int], source: Path) -> dict[int, _Gap]:
        pairs = {i: (self.words[i - 1].span, self.words[i].span) for i in sorted(places)}
        sounds = read_spans(source, (Span(a.middle, b.middle) for a, b in pairs.values()))
        return {i: _Gap(*pairs[i], x) for x, i in zip(sounds, pairs, strict=True)}

    def between(self, before: set[int], after: set[int], source: Path) -> list[Span]:
        """The time that plays with the words `before`, and not with the fewer words `after`."""
        every = set(range(1, len(self.words) - 1))
        wide = [run for run in _runs(every - after) if before.intersection(run)]
        narrow = [run for run in _runs(every - before) if any(run[0] in x for x in wide)]
        gaps = self.gaps({i for run in wide + narrow for i in (run.start, run.stop)}, source)

        def cut(run: range) -> Span:
            # The pause or the laugh after a sentence goes with it, but not with its last words.
            last, opens = gaps[run.stop], any(self.words[i].span in self.openers for i in run)
            return Span(gaps[run.start].before, last.before if opens else last.after)

        return subtract_spans(map(cut, wide), map(cut, narrow))


def cut_out(parts: Parts, stretch: Span, words: Sequence[Word], source: Path) -> Parts:
    """Without the words whose middles lie in `stretch`. An edge moves if its word goes."""
    text = _Text(parts, stretch, words)
    if not text.kept & text.chosen:
        return parts
    if not (kept := text.kept - text.chosen):
        raise DetectionError("That would leave no words in the clip.")
    left = subtract_spans(parts, text.between(text.kept, kept, source))
    while min(text.kept) not in kept and not text.within(left[:1]):
        del left[0]
    while max(text.kept) not in kept and not text.within(left[-1:]):
        del left[-1]
    return Parts(left)


def put_back(parts: Parts, stretch: Span, words: Sequence[Word], source: Path) -> Parts:
    """The reverse of `cut_out`. An edge that moved returns to where `stretch` ends, if further."""
    text = _Text(parts, stretch, words)
    if not (chosen := text.chosen - text.kept):
        return parts
    added = text.between(text.kept | chosen, text.kept, source)
    return Parts(merge_spans([*parts, *added], gap=_HOP / 2))


def tightened(
    parts: Parts, words: Sequence[Word], events: Sequence[Event], source: Path, language: str
) -> Parts:
    """Without the fillers and stutters that come out cleanly, and with long pauses shortened."""
    text, spared = _Text(parts, parts.span, words), merge_spans(_timing(words, events))
    gaps = text.gaps(range(1, len(text.words)), source)
    peaks = [gap.levels.max() for gap in gaps.values()]
    talk = {i: max(peaks[max(0, i - 2) : i + 1]) for i in gaps}

    def without(spans: Sequence[Span], cuts: Iterable[Span]) -> list[Span]:
        return subtract_spans(spans, (x for x in cuts if not intersect_spans([x], spared)))

    lines = sentences((text.words[i] for i in sorted(text.kept)), events)
    slips = {word.span for line in lines for word in _slips(line.words, language)}
    cuts = []
    for run in _runs(i for i in text.kept if text.words[i].span in slips):
        first, last = gaps[run.start], gaps[run.stop]
        if max(first.before_level, last.after_level) < talk[run.start] - _CLEAN:
            cuts.append(Span(first.before, last.after))
    left = without(parts, cuts)
    quiet = [x for i, gap in gaps.items() for x in gap.quieter_than(talk[i] - _QUIET)]
    still = merge_spans([*quiet, *subtract_spans([parts.span], left)], gap=2 * _HOP)
    middles = (_middle(text.words[i]) for i in text.within(left))
    for pause in subtract_spans(still, (Span(x - _HOP, x + _HOP) for x in middles)):
        if (heard := Parts(intersect_spans(left, [pause]))).duration > _LONG_PAUSE:
            edges = (heard.source_time(x) for x in (_HALF_PAUSE, heard.duration - _HALF_PAUSE))
            left = without(left, [Span(*(round(x, 3) for x in edges))])
    scraps = (x for x in left if x.duration < _HALF_PAUSE and not text.within([x]))
    if not (left := without(left, scraps)):
        raise DetectionError("That would leave nothing of the clip.")
    return Parts(left)


def _slips(line: Sequence[Word], language: str) -> Iterator[Word]:
    """A sentence's fillers, its broken-off words, and the first try at what is said again."""
    if text_without_fillers(text_of(line), language) != text_of(line):
        yield from (
            fillers := [x for x in line if not bare(text_without_fillers(x.text, language))]
        )
        line = [x for x in line if x not in fillers]
    said, known = [bare(x.text) for x in line], word_frequencies(language or "en")
    runs_on = [x.text[-1:].isalpha() or x.text.endswith("-") for x in line]
    for at, (word, coming) in enumerate(pairwise(said)):
        opens = not at or not runs_on[at - 1] or said[at - 1] in OPENING
        stumbles = word in _NEVER_TWICE or (opens and word in _SUBJECTS)
        broken = (
            line[at].text.endswith("-") or word not in known or re.fullmatch("[^aeiouy]+", word)
        )
        if (
            broken
            and runs_on[at]
            and word != coming
            and re.match(f"(?=[a-z]){re.escape(word)}", coming)
        ):
            yield line[at]
        for end in range(at + 1, at + 4) if stumbles else ():
            # "I know, I know" and "on and on and on" are meant.
            meant = end > at + 1 and said[at - 1 : at] == said[end - 1 : end]
            if (
                said[at:end] == said[end : 2 * end - at]
                and not meant
                and (runs_on[end - 1] or (opens and end == at + 1))
            ):
                yield from line[at:end]


def _timing(words: Sequence[Word], events: Sequence[Event]) -> Iterator[Span]:
    """Music, and each reaction with the pauses before it and before its punch line."""
    yield from spans_of(events, MUSIC)
    lines = [line.words for line in sentences(words, events)]
    pauses = [Span(*map(_middle, pair)) for pair in pairwise(words)]
    for reaction in (x for x in events if x.label in REACTIONS):
        onset = reaction.span.start
        said = max((x for x in map(_middle, words) if x < onset), default=0)
        yield Span(said, reaction.span.end)
        for line in [x for x in lines if x[0].span.start < onset - PUNCH_LINE_SECONDS][-1:]:
            yield from (x for x in pauses if x.end == _middle(line[0]))
            # A joke's timing includes its hesitations.
            if reaction.label != TOKEN:
                yield Span(line[0].span.start, onset)


def _runs(places: Iterable[int]) -> list[range]:
    groups = ([*x] for _, x in groupby(enumerate(sorted(places)), lambda x: x[1] - x[0]))
    return [range(group[0][1], group[-1][1] + 1) for group in groups]


def _middle(word: Word) -> float:
    return word.span.middle
