"""Hot spots: the talk that led to a reaction, or to a run of them, and where to cut it."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, groupby, pairwise

import numpy as np

from detection.core.events import Event, HotSpot, Span, merge_spans, subtract_spans
from detection.interpret.reactions import (
    LEAST_TALK,
    LONGEST_LEAD,
    Burst,
    describe,
    extent,
    is_ovation,
    reactions_to_talk,
    song_near,
)
from detection.interpret.talk import Talk

# All in seconds.
RUN_GAP = 15.0
SHORTEST_LEAD, BEST_LEAD = 5.0, 15.0
SHORTEST, LONGEST = 4.0, 65.0
LONGEST_PAUSE = 6.0
LONGEST_TAIL, LONGEST_FADE = 15.0, 1.5
BLUR = 0.5

# Bursts on one thread of talk.
Run = list[Burst]


def find_hot_spots(talk: Talk, clips: Iterable[Span] = ()) -> list[HotSpot]:
    """Best first. They overlap neither each other nor the `clips`.

    Each reaction to enough talk starts in exactly one hot spot or in a clip.
    """
    rooms = subtract_spans([Span(0, math.inf)], clips)
    # The runs are found before the clips divide them, so that a star moves no other hot spot.
    runs: list[list[Run]] = [[] for _ in rooms]
    for run in _runs(talk, reactions_to_talk(talk)):
        parts = (part for burst in run for part in _outside_clips(talk, burst, rooms))
        for room, group in groupby(parts, lambda part: part[0]):
            runs[room].append([burst for _, burst in group])
    spots = [
        describe(talk, span, run)
        for room, own in zip(rooms, runs, strict=True)
        for span, run in _cut(talk, own, room)
    ]
    return sorted(spots, key=lambda spot: (-spot.score, spot.span))


def context(spans: Iterable[Span]) -> list[Span]:
    """The time whose words can move the edges of hot spots that were found without words."""
    before, after = LONGEST_LEAD - SHORTEST_LEAD, LONGEST_TAIL
    return merge_spans(Span(max(0, span.start - before), span.end + after) for span in spans)


def _outside_clips(talk: Talk, burst: Burst, rooms: Sequence[Span]) -> Iterator[tuple[int, Burst]]:
    """The parts of a burst, each with the index of the room between clips in which it starts."""

    def room_of(reaction: Event) -> int | None:
        index = bisect_right(rooms, reaction.span.start, key=lambda room: room.end)
        return index if rooms[index].start <= reaction.span.start else None

    def lacks_talk(reaction: Event) -> bool:
        earliest = rooms[room_of(reaction) or 0].start
        return reaction is not burst[0] and _start(talk, reaction.span.start, earliest) is None

    for room, reactions in groupby(burst, room_of):
        # What merely goes on after a clip has ended follows a reaction, not talk.
        if room is not None and (part := list(dropwhile(lacks_talk, reactions))):
            yield room, part


def _cut(talk: Talk, runs: Iterable[Run], room: Span) -> list[tuple[Span, Run]]:
    """The edges of each run's hot spot, within the room."""
    found: list[tuple[Span, Run]] = []
    waiting = deque(runs)
    while waiting:
        run = waiting.popleft()
        earliest, onset = found[-1][0].end if found else room.start, extent(run[0]).start
        start, natural_end = _start(talk, onset, earliest), _end(talk, extent(run[-1]))
        end = min(natural_end, room.end)
        follows = found and onset < earliest + SHORTEST_LEAD
        if start is not None and natural_end - start >= SHORTEST:
            found.append((Span(start, end), run))
        elif follows and (len(run) == 1 or end - found[-1][0].start <= LONGEST + LONGEST_TAIL):
            # With no talk of its own, it belongs to the hot spot before.
            span, before = found[-1]
            found[-1] = Span(span.start, max(end, span.end)), before + run
        elif len(run) > 1:
            waiting.extendleft([run[1:], run[:1]])
        elif (lead := _start(talk, onset, 0)) is not None and natural_end - lead >= SHORTEST:
            # Its talk lies in a clip, or in the hot spot before.
            found.append((Span(earliest if start is None else start, end), run))
    return found


def _runs(talk: Talk, bursts: list[Burst]) -> Iterator[Run]:
    """Bursts on one thread: close together, with talk between them and no new question."""
    run = bursts[:1]
    for last, burst in pairwise(bursts):
        between = Span(extent(last).end, burst[0].span.start)
        ovation = is_ovation(talk, last) or is_ovation(talk, burst)
        song_starts = any(between.start <= x.start < between.end for x in song_near(talk, between))
        if ovation or song_starts or not _carries_on(talk, between):
            yield from _within_a_minute(talk, run)
            run = []
        run.append(burst)
    if run:
        yield from _within_a_minute(talk, run)


def _carries_on(talk: Talk, between: Span) -> bool:
    first, end = talk.starts.searchsorted([between.start - LONGEST_FADE, between.end])
    if first == end:
        return between.duration <= LONGEST_LEAD
    silent = np.minimum(talk.pauses[first:end], talk.starts[first:end] - between.start)
    asked = talk.asks[first:end] & (between.end - talk.starts[first:end] > SHORTEST_LEAD)
    return between.duration <= RUN_GAP and silent.max() <= LONGEST_PAUSE and not asked.any()


def _within_a_minute(talk: Talk, run: Run) -> Iterator[Run]:
    """A long run is divided where the talk starts afresh, near its middle."""
    spans = [extent(burst) for burst in run]
    if len(run) == 1 or spans[-1].end - spans[0].start <= LONGEST - BEST_LEAD:
        yield run
        return

    def merit(index: int) -> float:
        between = Span(spans[index - 1].end - LONGEST_FADE, spans[index].start - LEAST_TALK)
        first, end = talk.starts.searchsorted([between.start, between.end])
        opening = float(talk.openings[first:end].max(initial=-1))
        return opening + between.duration / RUN_GAP - abs(index / len(run) - 0.5)

    cut = max(range(max(1, len(run) // 4), len(run) - len(run) // 4), key=merit)
    yield from _within_a_minute(talk, run[:cut])
    yield from _within_a_minute(talk, run[cut:])


def _start(talk: Talk, reaction: float, earliest: float) -> float | None:
    """Where the thought that led to a reaction starts, or None if too little was said."""
    bounds = [max(earliest, reaction - LONGEST_LEAD), reaction - LEAST_TALK]
    first, end = talk.starts.searchsorted(bounds).tolist()
    if breaks := np.flatnonzero(talk.pauses[first:end] > LONGEST_PAUSE).tolist():
        first += breaks[-1]
    if first >= end:
        return None
    leads = reaction - talk.starts[first:end]
    costs = np.abs(np.log(leads / BEST_LEAD)) / 3 + 0.5 * (leads < SHORTEST_LEAD)
    index = first + int((costs - talk.openings[first:end]).argmin())
    if (
        index > first
        and talk.run_in[index]
        and talk.starts[index] - talk.starts[index - 1] < LEAST_TALK
    ):
        # A few words in the same breath belong to it, and a cut between them would be heard.
        index -= 1
    if talk.seconds_in(Span(float(talk.starts[index]), reaction)) < LEAST_TALK:
        return None
    return max(earliest, talk.before(index))


def _end(talk: Talk, reaction: Span) -> float:
    """After the reaction, and between two sentences."""
    index = int(talk.starts.searchsorted(reaction.end)) - 1
    line = talk.lines[index]
    finished = line.span.end <= reaction.end
    fade = max(LONGEST_FADE, reaction.duration / 5)
    fading = line.span.start >= max(reaction.middle, reaction.end - fade)
    if fading and not (finished and talk.back_channels[index]):
        # The next thought starts as the reaction dies away, which blurs its first word's time.
        early = round(line.span.start - BLUR * bool(line.words), 4)
        return min(talk.before(index), max(early, talk.after(index - 1), reaction.middle))
    if finished:
        return max(reaction.end, talk.after(index))
    if not line.words:
        return reaction.end
    if not talk.finished[index] and line.span.start > reaction.start:
        return max(talk.before(index), round((reaction.start + line.span.start) / 2, 4))
    if line.span.end - reaction.end <= LONGEST_TAIL:
        return talk.after(_end_of_thought(talk, index, reaction.end + LONGEST_TAIL))
    spoken = (word.span.end for word in line.words if word.span.start < reaction.end)
    return max(reaction.end, *spoken)


def _end_of_thought(talk: Talk, index: int, latest: float) -> int:
    """The last line that goes on from this one with "and" or "but", if that ends in time."""
    last = index
    while last + 1 < len(talk.lines) and talk.run_in[last + 1] and talk.leaning[last + 1]:
        last += 1
        # A guessed start in the same breath may lie within a sentence, so more is spent on it.
        if talk.ends[last] > latest + LONGEST_TAIL * talk.lines[index + 1].guessed:
            return index
    return last
