"""Hot spots: the talk that led to a reaction, ranked by that reaction."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    REACTIONS,
    SPEECH,
    TOKEN,
    Event,
    HotSpot,
    Span,
    intersect_spans,
    merge_spans,
    total_seconds,
)
from detection.core.evidence import LEVEL_HOP, Evidence
from detection.core.scores import activity, frames_of
from detection.core.transcript import NO_WORDS, Transcript
from detection.features.loudness import level_over, programme_level
from detection.transcript.sentences import sentences, text_of

WEIGHTS = {LAUGHTER: 1.0, APPLAUSE: 1.0, TOKEN: 0.55}
# All in seconds.
REACTION_GAP = 2.0
LONGEST_DELAY = 4.0
LEAST_TALK = 1.0
SHORTEST_LEAD, BEST_LEAD, LONGEST_LEAD = 8.0, 15.0, 30.0
LONGEST_PAUSE = 6.0
SNAP_REACH = 1.0
# A reaction of this length has 63% of the credit that length can give.
TYPICAL_REACTION = 1.5


def find_hot_spots(
    events: Sequence[Event], evidence: Evidence, transcript: Transcript = NO_WORDS
) -> list[HotSpot]:
    """Best first."""
    talk = _Talk(sorted(event for event in events if event.label == SPEECH), evidence, transcript)
    spots: list[HotSpot] = []
    previous_end = 0.0
    for reactions in _bursts(event for event in events if event.label in REACTIONS):
        start = talk.lead_in(reactions[0].span.start, previous_end)
        previous_end = max(reaction.span.end for reaction in reactions)
        if start is not None:
            spots.append(talk.hot_spot(Span(start, previous_end), tuple(reactions)))
    return sorted(spots, key=lambda spot: (-spot.score, spot.span))


def rank(weight: float, strength: float, seconds: float, loudness: float) -> float:
    """From 0 to 1; it grows with each argument."""
    length = 1 - math.exp(-seconds / TYPICAL_REACTION)
    volume = 0.5 + 0.5 * math.tanh((loudness + 4) / 10)
    return weight * strength * (0.2 + 0.5 * length + 0.3 * volume)


def _bursts(reactions: Iterable[Event]) -> list[list[Event]]:
    bursts: list[list[Event]] = []
    end = -math.inf
    for reaction in sorted(reactions):
        if reaction.span.start - end > REACTION_GAP:
            bursts.append([])
        bursts[-1].append(reaction)
        end = max(end, reaction.span.end)
    return bursts


@dataclass
class _Talk:
    turns: list[Event]
    evidence: Evidence
    transcript: Transcript

    def __post_init__(self) -> None:
        self.starts = [turn.span.start for turn in self.turns]
        self.reach = np.maximum.accumulate([turn.span.end for turn in self.turns]).tolist()
        self.sentence_starts = [
            sentence.span.start for sentence in sentences(self.transcript.words)
        ]
        levels = self.evidence.loudness
        spoken = activity((turn.span for turn in self.turns), LEVEL_HOP, len(levels))
        self.level = programme_level(levels[spoken])

    def within(self, span: Span) -> list[Event]:
        first, end = bisect_right(self.reach, span.start), bisect_left(self.starts, span.end)
        return [turn for turn in self.turns[first:end] if turn.span.end > span.start]

    def lead_in(self, reaction: float, previous_end: float) -> float | None:
        """Where the talk that led to a reaction starts, or None if there was none."""
        window = Span(reaction - LONGEST_LEAD, reaction)
        turns = self.within(window)
        stretches = merge_spans((turn.span for turn in turns), gap=LONGEST_PAUSE)
        if not stretches or stretches[-1].end < reaction - LONGEST_DELAY:
            return None
        earliest = max(stretches[-1].start, window.start)
        talked = intersect_spans((turn.span for turn in turns), [Span(earliest, reaction)])
        if total_seconds(talked) < LEAST_TALK:
            return None
        starts = [turn.span.start for turn in turns if turn.span.start >= earliest]
        enough = [start for start in starts if reaction - start >= SHORTEST_LEAD]
        if not enough:
            unbroken = stretches[-1].start < window.start
            return self._break_in_talk(reaction, talked) if unbroken else starts[0]

        def cost(start: float) -> float:
            # Reaching back over the previous reaction would repeat its hot spot.
            repeats = LONGEST_LEAD * (start < previous_end - REACTION_GAP)
            mid_sentence = SHORTEST_LEAD * (not self._starts_sentence(start))
            return abs(reaction - start - BEST_LEAD) + repeats + mid_sentence

        return min(enough, key=cost)

    def _starts_sentence(self, time: float) -> bool:
        index = bisect_left(self.sentence_starts, time - SNAP_REACH)
        return any(start <= time + SNAP_REACH for start in self.sentence_starts[index : index + 1])

    def _break_in_talk(self, reaction: float, talked: list[Span]) -> float:
        """Where no utterance starts in time: a sentence's start, or else the deepest breath."""
        window = Span(reaction - LONGEST_LEAD, reaction - SHORTEST_LEAD)
        first, end = (bisect_left(self.sentence_starts, x) for x in (window.start, window.end))
        # The first transcribed word may be the middle of a sentence.
        if starts := self.sentence_starts[first:end][1:]:
            return min(starts, key=lambda start: abs(reaction - start - BEST_LEAD))
        spoken = intersect_spans(talked, [window])[0]
        frames = frames_of(spoken, LEVEL_HOP)
        return round((frames.start + int(self.evidence.loudness[frames].argmin())) * LEVEL_HOP, 3)

    def hot_spot(self, span: Span, reactions: tuple[Event, ...]) -> HotSpot:
        main = max(reactions, key=lambda x: WEIGHTS[x.label] * x.score * min(x.span.duration, 2))
        seconds = total_seconds(reaction.span for reaction in reactions)
        loudness = level_over(self.evidence.loudness, main.span) - self.level
        return HotSpot(
            span,
            reactions,
            score=round(rank(WEIGHTS[main.label], main.score, seconds, loudness), 3),
            text=text_of(self.transcript.words_in(span)),
            speaker=self._main_speaker(Span(span.start, reactions[0].span.start)),
            strength=main.score,
            reaction_seconds=round(seconds, 3),
            loudness=round(loudness, 1),
        )

    def _main_speaker(self, lead: Span) -> str:
        """Who talked most; the last seconds before the reaction count double."""
        last = Span(lead.end - LONGEST_DELAY, lead.end)
        talked: dict[str, float] = defaultdict(float)
        for turn in self.within(lead):
            talked[turn.speaker] += turn.span.overlap(lead) + turn.span.overlap(last)
        return max(talked, key=talked.__getitem__, default="")
