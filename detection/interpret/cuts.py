"""Editing a clip by its words, each of which plays if its middle lies in a part."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from detection.audio.decode import read_spans
from detection.core import events as core
from detection.core.errors import DetectionError
from detection.core.events import Event, Parts, Span, Word
from detection.interpret.hot_spots import PUNCH_LINE_SECONDS
from detection.speech.corrections import text_without_fillers
from detection.speech.lexicon import DANGLING, LEANING, OPENING, bare, ends_clause
from detection.speech.sentences import sentences, text_of

# In seconds: the step of the levels, what a word keeps before and after it, and the words' reach.
_HOP, _LEAD_IN, _TAIL, _NEAR = 0.01, 0.05, 0.12, 15
# A longer pause keeps only this much at each end.
_LONG_PAUSE, _HALF_PAUSE = 0.7, 0.2
# Decibels that a cut must gain for each second that it moves, and that quiet lies under talk.
_IN_GAP, _IN_WORD, _QUIET = 40, 300, 20
_BESIDE = round(0.5 / _HOP)
# Nobody means to say these twice, nor the second set where a clause starts.
_NEVER_TWICE = DANGLING - {"very", "das", "der"}
_SUBJECTS = LEANING | OPENING | {"i'm", "i've", "we", "we're", "you", "what", "how", "in", "on"}
_BROKEN_OFF = re.compile(r"(?![A-Z]{2})(?i:(\w+)- \1|([b-df-hj-np-tv-xz]+) \2[aeiou])")


class _Gap:
    """From a word's middle to the next one's. Their times are rough, so the sound says where the
    first has died away (`after`) and the next is about to set in (`before`)."""

    def __init__(self, last: Span, coming: Span, samples: np.ndarray) -> None:
        count = max(1, int((coming.middle - last.middle) / _HOP))
        size = int(_HOP * core.SAMPLE_RATE)
        power = np.pad(samples**2, (0, count * size))[: count * size]
        # Over three hops, so that a fade fits in.
        power = np.convolve(np.pad(power.reshape(-1, size).mean(1), 1, "edge"), [1, 1, 1], "valid")
        self.levels = 10 * np.log10(power + 1e-9)
        self.times = np.minimum(last.middle + (np.arange(count) + 0.5) * _HOP, coming.middle)
        inside = np.maximum(last.end - self.times, self.times - coming.start)
        costs = self.levels + _IN_WORD * inside.clip(0)
        before = np.argmin(costs + _IN_GAP * abs(self.times - coming.start + _LEAD_IN))
        after = np.argmin((costs + _IN_GAP * abs(self.times - last.end - _TAIL))[: before + 1])
        self.after, self.before = self.times[[after, before]].round(4).tolist()


class _Text:
    """The words near a clip, between two made-up ones. Gap `i` comes before word `i`."""

    def __init__(self, around: Sequence[Span], words: Sequence[Word], source: Path) -> None:
        start, end = max(0, min(around).start - _NEAR), max(x.end for x in around) + _NEAR
        near = [x for x in words if start < x.span.middle < end]
        near.sort(key=lambda word: word.span.middle)
        self.words = [Word(Span(start, start), ""), *near, Word(Span(end, end), "")]
        self.middles, self._source = np.array([x.span.middle for x in near]), source
        self._openers = {line.words[0].span for line in sentences(words)}
        self._gaps: dict[int, _Gap] = {}

    def within(self, spans: Iterable[Span]) -> set[int]:
        return {i + 1 for x in spans for i in range(*self.middles.searchsorted([x.start, x.end]))}

    def read(self, places: Iterable[int]) -> dict[int, _Gap]:
        pairs = {i: (self.words[i - 1].span, self.words[i].span) for i in sorted(places)}
        sounds = read_spans(self._source, (Span(a.middle, b.middle) for a, b in pairs.values()))
        self._gaps |= {i: _Gap(*pairs[i], x) for i, x in zip(pairs, sounds, strict=bool(pairs))}
        return self._gaps

    def cuts(self, struck: set[int]) -> Iterator[Span]:
        """The pause or laugh after a sentence goes with it, but not with only its last words."""
        firsts = sorted(i for i in struck if i - 1 not in struck)
        ends = sorted(i + 1 for i in struck if i + 1 not in struck)
        gaps = self.read({*firsts, *ends} - {*self._gaps})
        for first, end in zip(firsts, ends, strict=True):
            opens = first == 1 or any(x.span in self._openers for x in self.words[first:end])
            yield Span(gaps[first].before, gaps[end].before if opens else gaps[end].after)

    def lost(self, kept: set[int], chosen: set[int]) -> list[Span]:
        """The time that goes with the `chosen` words, if of the others only the `kept` play."""
        others = set(range(1, len(self.words) - 1)) - kept - chosen
        return core.subtract_spans(self.cuts(others | chosen), self.cuts(others))

    def quiet(self, span: Span) -> Iterator[Span]:
        """Where the gaps in and beside a span lie well under the talk around them."""
        own = self.within([span]) or {1}
        gaps = self.read(range(max(1, min(own) - 1), min(max(own) + 3, len(self.words))))
        # Beside the words only, since a gap may hold something louder.
        peaks = {i: max(*x.levels[:_BESIDE], *x.levels[-_BESIDE:]) for i, x in gaps.items()}
        for i, gap in gaps.items():
            talk = max(peaks.get(x, -np.inf) for x in (i - 1, i, i + 1))
            times = gap.times[gap.levels < talk - _QUIET].tolist()
            yield from core.merge_spans(Span(x - _HOP, x + _HOP) for x in times)


def cut_out(parts: Parts, stretch: Span, words: Sequence[Word], source: Path) -> Parts:
    """Without the words whose middles lie in `stretch`. An edge moves if its word goes."""
    text = _Text([*parts, stretch], words, source)
    if not (kept := text.within(parts)) & (chosen := text.within([stretch])):
        return parts
    if kept <= chosen:
        raise DetectionError("That would leave no words in the clip.")
    left = core.subtract_spans(parts, text.lost(kept, chosen))
    spoken = [x for x in left if text.within([x])]
    start = spoken[0].start if min(kept) in chosen else 0
    end = spoken[-1].end if max(kept) in chosen else np.inf
    return Parts(core.intersect_spans(left, [Span(start, end)]))


def put_back(parts: Parts, stretch: Span, words: Sequence[Word], source: Path) -> Parts:
    """The reverse of `cut_out`, but only the caller can know where an edge was before it moved."""
    text = _Text([*parts, stretch], words, source)
    kept = text.within(parts)
    added = text.lost(kept, chosen) if (chosen := text.within([stretch]) - kept) else []
    return Parts(core.merge_spans([*parts, *added], gap=_HOP / 2))


def tightened(
    parts: Parts, words: Sequence[Word], events: Sequence[Event], source: Path, language: str
) -> Parts:
    """Without the fillers and stutters that come out cleanly, and with long pauses shortened."""
    text, left, earlier = _Text(parts, words, source), [*parts], None
    quiet = list(text.quiet(parts.span))
    events = [x for x in events if x.span.start < text.words[-1].span.end]
    spared = core.merge_spans(_timing(text.words[1:-1], events))
    # One cut can bring two tries at a word together.
    while left and left != earlier:
        earlier, kept = left, text.within(left)
        lines = sentences((text.words[i] for i in sorted(kept)), events)
        slips = {word.span for line in lines for word in _slips(line.words, language)}
        cuts = [*text.cuts({i for i in kept if text.words[i].span in slips})]
        cuts = [x for x in cuts if all(any(q.start < t < q.end for q in quiet) for t in astuple(x))]
        still = [*quiet, *core.subtract_spans([parts.span], left)]
        middles = (Span(x - _HOP, x + _HOP) for x in (text.words[i].span.middle for i in kept))
        cuts += _shortenings(core.subtract_spans(still, middles), left)
        cuts += (x for x in left if x.duration < _HALF_PAUSE - _HOP and not text.within([x]))
        left = core.subtract_spans(left, (x for x in cuts if not core.intersect_spans([x], spared)))
    if not left or (text.within(parts) and not text.within(left)):
        raise DetectionError("That would leave no words in the clip.")
    return Parts(left)


def _shortenings(pauses: Iterable[Span], parts: Sequence[Span]) -> Iterator[Span]:
    """The middle of each pause of which too much plays."""
    for pause in pauses:
        if (heard := Parts(core.intersect_spans(parts, [pause]))).duration > _LONG_PAUSE:
            start, end = map(heard.source_time, (_HALF_PAUSE, heard.duration - _HALF_PAUSE))
            yield Span(round(start, 4), round(end, 4))


def _slips(line: Sequence[Word], language: str) -> Iterator[Word]:
    """A sentence's fillers, its broken-off words, and the first try at what is said again."""
    if text_without_fillers(text_of(line), language) != text_of(line):
        yield from (x for x in line if not bare(text_without_fillers(x.text, language)))
    said, runs_on = [bare(x.text) for x in line], [not ends_clause(x.text) for x in line]
    for at, word in enumerate(said):
        if _BROKEN_OFF.match(text_of(line[at : at + 2])):
            yield line[at]
        opens = not at or not runs_on[at - 1] or said[at - 1] in OPENING
        stumbles = word in _NEVER_TWICE or (opens and word in _SUBJECTS)
        for end in (x for x in range(at + 1, at + 5) if said[at:x] == said[x : 2 * x - at]):
            # "I know, I know" and "on and on and on" are meant.
            broken = runs_on[end - 1] or (opens and end == at + 1)
            if stumbles and broken and said[at - 1 : at] != said[end - 1 : end]:
                yield from line[at:end]


def _timing(words: Sequence[Word], events: Sequence[Event]) -> Iterator[Span]:
    """Music, and each reaction with the pauses before it and before its punch line."""
    yield from (x.span for x in events if x.label == core.MUSIC)
    openers = [line.words[0].span for line in sentences(words, events)]

    def pause_before(time: float) -> float:
        return max((x.span.middle for x in words if x.span.middle < time), default=0)

    for reaction in (x for x in events if x.label in core.REACTIONS):
        yield Span(pause_before(onset := reaction.span.start), reaction.span.end)
        if begun := [x.middle for x in openers if x.start < onset - PUNCH_LINE_SECONDS]:
            # A joke's timing includes its hesitations.
            end = begun[-1] if reaction.label == core.TOKEN else onset
            yield Span(pause_before(begun[-1]), end)
