"""Hot spots: the talk that led to a reaction, or to a run of them, ranked by the reactions."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from detection.core.events import (
    APPLAUSE,
    LAUGHTER,
    TOKEN,
    Event,
    HotSpot,
    Span,
    merge_spans,
    total_seconds,
)
from detection.features.loudness import level_over
from detection.interpret.talk import Talk

WEIGHTS = {LAUGHTER: 1.0, APPLAUSE: 1.0, TOKEN: 0.55}
OVATION_WEIGHT = 0.15
# What each reaction of a run but the strongest adds, as a share of its own score.
RUN_WEIGHT = 0.6
# Scraps of a song fill less of its time than this.
SONG_TALK = 0.6
# All in seconds.
REACTION_GAP = 2.0
RUN_GAP = 15.0
LONGEST_DELAY = 4.0
LEAST_TALK = 1.5
SHORTEST_LEAD, BEST_LEAD, LONGEST_LEAD = 5.0, 15.0, 30.0
SHORTEST, LONGEST = 4.0, 65.0
LONGEST_PAUSE = 6.0
LONGEST_TAIL, LONGEST_FADE = 15.0, 1.5
BLUR = 0.5
LONGEST_CHUCKLE = 0.5
SHORTEST_SONG = 15.0
# A reaction of this length has 63% of the credit that length can give.
TYPICAL_REACTION = 1.5

# Reactions that follow each other at once.
Burst = list[Event]


def find_hot_spots(talk: Talk) -> list[HotSpot]:
    """Best first. They never overlap."""
    songs = _songs(talk)
    bursts = [
        burst
        for burst in _bursts(talk.reactions)
        if _follows_talk(talk, burst, songs) and not _is_chuckle(talk, burst)
    ]
    found: list[tuple[Span, list[Burst]]] = []
    for run in _runs(talk, bursts, songs):
        earliest = found[-1][0].end if found else 0.0
        start, end = _start(talk, _extent(run[0]).start, earliest), _end(talk, _extent(run[-1]))
        if start is not None and end - start >= SHORTEST:
            found.append((Span(start, end), run))
        elif found and _extent(run[0]).start < earliest + SHORTEST_LEAD:
            # With no talk of its own, it belongs to the hot spot before.
            span, before = found[-1]
            if end - span.start <= LONGEST + LONGEST_TAIL:
                found[-1] = Span(span.start, max(end, span.end)), before + run
    spots = [_hot_spot(talk, span, run, songs) for span, run in found]
    return sorted(spots, key=lambda spot: (-spot.score, spot.span))


def describe(talk: Talk, span: Span) -> HotSpot:
    """The hot spot that a person made by trimming or selecting. It may have no reaction."""
    inside = talk.reactions_in(span)
    if not inside:
        return HotSpot(span, (), 0.0, talk.text(span), talk.main_speaker(span))
    return _hot_spot(talk, span, _bursts(inside), _songs(talk))


def context(spans: Iterable[Span]) -> list[Span]:
    """The time whose words can move the edges of hot spots that were found without words."""
    before, after = LONGEST_LEAD - SHORTEST_LEAD, LONGEST_TAIL
    return merge_spans(Span(max(0, span.start - before), span.end + after) for span in spans)


def rank(weight: float, strength: float, seconds: float, loudness: float) -> float:
    """From 0 to 1; it grows with each argument."""
    length = 1 - math.exp(-seconds / TYPICAL_REACTION)
    volume = 0.5 + 0.5 * math.tanh((loudness + 4) / 10)
    return weight * strength * (0.2 + 0.5 * length + 0.3 * volume)


def _bursts(reactions: Iterable[Event]) -> list[Burst]:
    bursts: list[Burst] = []
    end = -math.inf
    for reaction in reactions:
        if reaction.span.start - end > REACTION_GAP:
            bursts.append([])
        bursts[-1].append(reaction)
        end = max(end, reaction.span.end)
    return bursts


def _extent(burst: Burst) -> Span:
    return Span(burst[0].span.start, max(reaction.span.end for reaction in burst))


def _follows_talk(talk: Talk, burst: Burst, songs: Sequence[Span]) -> bool:
    """In a song or before its ovation, scraps of speech are singing that was taken for talk."""
    onset = burst[0].span.start
    if not talk.lines_in(Span(onset - LONGEST_DELAY, onset)):
        return False
    lead = Span(onset - SHORTEST_SONG, onset)
    if _is_ovation(burst, songs):
        return talk.seconds_in(lead) >= SONG_TALK * lead.duration
    in_song = any(song.start < lead.start for song in _near(songs, burst[0].span))
    return not (in_song and _is_scraps(talk, Span(onset - LONGEST_LEAD, onset)))


def _is_chuckle(talk: Talk, burst: Burst) -> bool:
    """A breath of laughter for which nobody stops talking is most often the speaker's own."""
    span = _extent(burst)
    brief = span.duration < LONGEST_CHUCKLE and all(x.label == LAUGHTER for x in burst)
    return brief and talk.seconds_in(span) > span.duration / 2


def _is_scraps(talk: Talk, lead: Span) -> bool:
    """Whether speech fills little of a span, and the detector is unsure of what there is."""
    lead = Span(max(lead.start, talk.lines_in(lead)[0].span.start), lead.end)
    filled = talk.seconds_in(lead) + total_seconds(x.span for x in talk.reactions_in(lead))
    first, end = talk.starts.searchsorted([lead.start, lead.end])
    sung = 2 * talk.sung[first:end].sum() > end - first
    return bool(sung) and filled < SONG_TALK * lead.duration


def _songs(talk: Talk) -> list[Span]:
    music = merge_spans(talk.music, gap=LONGEST_DELAY)
    return [span for span in music if span.duration >= SHORTEST_SONG]


def _near(songs: Sequence[Span], span: Span) -> Sequence[Span]:
    """The first song that lasts until shortly before the span, if any."""
    index = bisect_left(songs, span.start - LONGEST_DELAY, key=lambda song: song.end)
    return songs[index : index + 1]


def _is_ovation(burst: Burst, songs: Sequence[Span]) -> bool:
    span = _extent(burst)
    ends_song = any(song.end <= span.end for song in _near(songs, span))
    return ends_song and any(reaction.label == APPLAUSE for reaction in burst)


def _runs(talk: Talk, bursts: list[Burst], songs: Sequence[Span]) -> Iterator[list[Burst]]:
    """Bursts on one thread: close together, with talk between them and no new question."""
    run: list[Burst] = bursts[:1]
    for last, burst in pairwise(bursts):
        between = Span(_extent(last).end, burst[0].span.start)
        ovation = _is_ovation(last, songs) or _is_ovation(burst, songs)
        song_starts = any(between.start <= x.start < between.end for x in _near(songs, between))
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


def _within_a_minute(talk: Talk, run: list[Burst]) -> Iterator[list[Burst]]:
    """A long run is divided where the talk starts afresh, near its middle."""
    spans = [_extent(burst) for burst in run]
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
        return talk.before(index)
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


def _hot_spot(talk: Talk, span: Span, run: list[Burst], songs: Sequence[Span]) -> HotSpot:
    ranked = sorted((_measured(talk, burst, songs) for burst in run), reverse=True)
    score, strength, loudness = ranked[0]
    for other, _, _ in ranked[1:]:
        score += (1 - score) * RUN_WEIGHT * other
    reactions = tuple(reaction for burst in run for reaction in burst)
    # The last seconds before a reaction count double.
    punchlines = [
        Span(max(span.start, x - LONGEST_DELAY), x) for x in (b[0].span.start for b in run)
    ]
    return HotSpot(
        span,
        reactions,
        score=round(score, 3),
        text=talk.text(span),
        # A span that a person chose may have all its talk after the reaction.
        speaker=talk.main_speaker(Span(span.start, punchlines[-1].end), *punchlines)
        or talk.main_speaker(span),
        strength=strength,
        reaction_seconds=round(total_seconds(reaction.span for reaction in reactions), 3),
        loudness=round(loudness, 1),
    )


def _measured(talk: Talk, burst: Burst, songs: Sequence[Span]) -> tuple[float, float, float]:
    """A burst's score, and the strength and loudness of its main reaction."""
    main = max(burst, key=lambda x: WEIGHTS[x.label] * x.score * min(x.span.duration, 2))
    weight = OVATION_WEIGHT if _is_ovation(burst, songs) else WEIGHTS[main.label]
    seconds = total_seconds(reaction.span for reaction in burst)
    loudness = level_over(talk.evidence.loudness, main.span) - talk.level
    return rank(weight, main.score, seconds, loudness), main.score, loudness
