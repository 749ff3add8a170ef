"""Hot spots: the talk that led to a reaction, or to a run of them, and where to cut it."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import dropwhile, groupby, pairwise

import numpy as np

from detection.core.events import Event, HotSpot, Span, merge_spans, subtract_spans
from detection.interpret.reactions import (
    LEAST_TALK,
    LONGEST_LEAD,
    describe,
    extent,
    reactions_to_talk,
    talk_before,
)
from detection.interpret.talk import ONE_BREATH, Talk

# The cosines of an unrelated and of a related sentence with the punch line.
LIKENESS = 0.1, 0.4
# All in seconds.
SHORTEST_LEAD, BEST_LEAD = 5.0, 15.0
RUN_GAP, LONGEST_RUN = 10.0, 50.0
LONGEST_TAIL = 15.0
# The first word after a reaction is timed up to this early, and so seems to start within it.
BLUR = 0.3


def find_hot_spots(talk: Talk, clips: Iterable[Span] = ()) -> list[HotSpot]:
    """Best first. They overlap neither each other nor the `clips`.

    Each reaction to enough talk starts in exactly one, unless a clip holds it or that talk.
    """
    rooms = subtract_spans([Span(0, math.inf)], clips)

    def room_of(reaction: Event) -> Span:
        return rooms[bisect_right(rooms, reaction.span.start, key=lambda room: room.end)]

    def lacks_talk(reaction: Event) -> bool:
        return talk_before(talk, reaction.span.start, room_of(reaction).start) < LEAST_TALK

    spots, earliest = [], 0.0
    # The runs are found before the clips divide them, so that a star moves no other hot spot.
    for run in _runs(talk):
        for room, reactions in groupby(run, room_of):
            if own := list(dropwhile(lacks_talk, reactions)):
                start = _start(talk, own[0].span.start, max(earliest, room.start))
                end = min(_end(talk, own), room.end)
                spots.append(describe(talk, Span(start, end), run=own))
        earliest = _end(talk, run)
    return sorted(spots, key=lambda spot: (-spot.score, spot.span))


def context(spans: Iterable[Span]) -> list[Span]:
    """The time whose words can move the edges of hot spots that were found without words."""
    before, after = LONGEST_LEAD - SHORTEST_LEAD, LONGEST_TAIL
    return merge_spans(Span(max(0, span.start - before), span.end + after) for span in spans)


def _runs(talk: Talk) -> Iterator[list[Event]]:
    """Reactions that follow closely, or to one thought. Only enough talk can part two."""
    bursts = reactions_to_talk(talk)
    spans = [extent(burst) for burst in bursts]
    cuts, set_ups = [0], np.zeros(len(bursts))
    for index, (last, span) in enumerate(pairwise(spans), 1):
        end = _end(talk, bursts[index - 1])
        if (seconds := talk_before(talk, span.start, end)) >= LEAST_TALK:
            set_ups[index] = seconds
            if span.start - last.end > RUN_GAP and _start(talk, span.start, 0) >= end - BLUR:
                cuts.append(index)

    def divided(first: int, end: int) -> Iterator[list[Event]]:
        """A long run is divided before a long set-up near its middle."""
        places = np.arange(end - first)
        merits = set_ups[first:end] * np.minimum(places, end - first - places)
        if merits.any() and spans[end - 1].end - spans[first].start > LONGEST_RUN:
            cut = first + int(merits.argmax())
            yield from (*divided(first, cut), *divided(cut, end))
        elif first < end:
            yield [reaction for burst in bursts[first:end] for reaction in burst]

    return (run for pair in pairwise([*cuts, len(bursts)]) for run in divided(*pair))


def _start(talk: Talk, reaction: float, earliest: float) -> float:
    """Where the thought that led to a reaction starts.

    Every second of the lead costs the same, and only talk that is like the punch line gains.
    The gain is logarithmic, so a lead that is all to the point is best at `BEST_LEAD`.
    """
    lead = Span(max(earliest, reaction - LONGEST_LEAD), reaction)
    seconds = np.array([line.span.overlap(lead) for line in talk.lines_in(lead)])
    lines = int(talk.ends.searchsorted(lead.start, "right")) + np.arange(len(seconds))
    meanings, spoken = talk.meanings[lines], np.cumsum(seconds[::-1])[::-1]
    punch = np.clip(SHORTEST_LEAD - (spoken - seconds), 0, seconds) @ meanings
    # Talk whose meaning is not known counts in full.
    likeness = np.ones(len(lines))
    known = meanings.any(axis=1) & punch.any()
    likeness[known] = np.interp(meanings[known] @ punch / np.linalg.norm(punch), LIKENESS, (0, 1))
    gains = np.log(np.cumsum((seconds * likeness)[::-1])[::-1] + 0.1)
    merits = talk.openings[lines] + gains - (reaction - talk.starts[lines]) / BEST_LEAD
    usable = (talk.starts[lines] >= lead.start) & (spoken >= LEAST_TALK)
    return max(earliest, talk.before(lines[np.where(usable, merits, -np.inf).argmax()]))


def _end(talk: Talk, reactions: list[Event]) -> float:
    """After the reactions, and after a sentence over their end, or a long one's next breath."""
    end = extent(reactions).end
    coming = int(talk.starts.searchsorted(max(end - BLUR, reactions[-1].span.middle)))
    words = [word.span for word in talk.lines[coming - 1].words]
    spoken = talk.after(coming - 1) if words else 0
    if spoken > end + LONGEST_TAIL:
        gaps = (Span(word.end, following.start) for word, following in pairwise(words))
        breaths = (x.middle for x in gaps if x.end >= end and x.duration >= ONE_BREATH)
        spoken = round(next(breaths, spoken), 4)
    return min([max(end, spoken), *talk.starts[coming : coming + 1].tolist()])
