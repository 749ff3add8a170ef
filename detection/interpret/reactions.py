"""Which reactions answer talk, and how they rank and explain the stretch that holds them."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from detection.core.events import APPLAUSE, LAUGHTER, TOKEN, Event, HotSpot, Span, total_seconds
from detection.features.loudness import level_over
from detection.interpret.talk import LONGEST_DELAY, SHORTEST_SONG, Talk

WEIGHTS = {LAUGHTER: 1.0, APPLAUSE: 1.0, TOKEN: 0.55}
OVATION_WEIGHT = 0.15
# What each reaction of a run but the strongest adds, as a share of its own score.
RUN_WEIGHT = 0.6
# Scraps of a song fill less of its time than this.
SONG_TALK = 0.6
NOTICEABLE_DECIBELS = 1.5
# All in seconds.
REACTION_GAP = 2.0
LEAST_TALK, LONGEST_LEAD = 1.5, 30.0
LONGEST_CHUCKLE = 0.5
# A reaction of this length has 63% of the credit that length can give.
TYPICAL_REACTION = 1.5
# A sentence that starts this close to the reaction is talk over it, not its cause.
PUNCH_LINE_SECONDS = 0.3

# Reactions that follow each other at once.
Burst = list[Event]


def reactions_to_talk(talk: Talk) -> list[Burst]:
    bursts = _bursts(talk.reactions)
    return [x for x in bursts if _follows_talk(talk, x) and not _is_chuckle(talk, x)]


def describe(talk: Talk, span: Span, run: Sequence[Burst] | None = None) -> HotSpot:
    """A span with the bursts of `run` or else, as for a person's clip, with whatever it holds."""
    if run is None:
        # The fading end of an earlier reaction is not its own.
        own = (x for x in talk.reactions_in(span) if x.span.middle > span.start)
        run = _bursts(_cut_to(span, own))
    if not run:
        return HotSpot(span, (), 0.0, talk.text(span), talk.main_speaker(span))
    ranked = sorted((_measured(talk, burst) for burst in run), reverse=True)
    score, strength, loudness = ranked[0]
    for other, _, _ in ranked[1:]:
        score += (1 - score) * RUN_WEIGHT * other
    reactions = _cut_to(span, (reaction for burst in run for reaction in burst))
    # The last seconds before a reaction count double.
    leads = [Span(max(span.start, x - LONGEST_DELAY), x) for x in (b[0].span.start for b in run)]
    return HotSpot(
        span,
        reactions,
        # What a clip has left of a hot spot may be the bare reaction.
        score=round(score * min(1, talk.seconds_in(span) / LEAST_TALK), 3),
        text=talk.text(span),
        # A span that a person chose may have all its talk after the reaction.
        speaker=talk.main_speaker(Span(span.start, leads[-1].end), *leads)
        or talk.main_speaker(span),
        reason=_reason(reactions, strength, loudness),
    )


def punch_line(talk: Talk, spot: HotSpot) -> list[int] | None:
    """Where in its text the line before the main reaction starts and ends."""
    if not spot.reactions:
        return None
    main = max(spot.reactions, key=lambda reaction: reaction.score * reaction.span.duration)
    place, end = None, 0
    for sentence in talk.lines_in(spot.span):
        if sentence.span.start >= main.span.start - PUNCH_LINE_SECONDS:
            break
        if sentence.text and (start := spot.text.find(sentence.text, end)) >= 0:
            place = [start, end := start + len(sentence.text)]
    return place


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


def extent(burst: Burst) -> Span:
    return Span(burst[0].span.start, max(reaction.span.end for reaction in burst))


def _follows_talk(talk: Talk, burst: Burst) -> bool:
    """In a song or before its ovation, scraps of speech are singing that was taken for talk."""
    onset = burst[0].span.start
    if not talk.lines_in(Span(onset - LONGEST_DELAY, onset)):
        return False
    lead = Span(onset - SHORTEST_SONG, onset)
    if is_ovation(talk, burst):
        return talk.seconds_in(lead) >= SONG_TALK * lead.duration
    in_song = any(song.start < lead.start for song in song_near(talk, burst[0].span))
    return not (in_song and _is_scraps(talk, Span(onset - LONGEST_LEAD, onset)))


def _is_chuckle(talk: Talk, burst: Burst) -> bool:
    """A breath of laughter for which nobody stops talking is most often the speaker's own."""
    span = extent(burst)
    brief = span.duration < LONGEST_CHUCKLE and all(x.label == LAUGHTER for x in burst)
    return brief and talk.seconds_in(span) > span.duration / 2


def _is_scraps(talk: Talk, lead: Span) -> bool:
    """Whether speech fills little of a span, and the detector is unsure of what there is."""
    lead = Span(max(lead.start, talk.lines_in(lead)[0].span.start), lead.end)
    reactions = _cut_to(lead, talk.reactions_in(lead))
    filled = talk.seconds_in(lead) + total_seconds(x.span for x in reactions)
    first, end = talk.starts.searchsorted([lead.start, lead.end])
    sung = 2 * talk.sung[first:end].sum() > end - first
    return bool(sung) and filled < SONG_TALK * lead.duration


def song_near(talk: Talk, span: Span) -> Sequence[Span]:
    """The first song that lasts until shortly before the span, if any."""
    index = bisect_left(talk.songs, span.start - LONGEST_DELAY, key=lambda song: song.end)
    return talk.songs[index : index + 1]


def is_ovation(talk: Talk, burst: Burst) -> bool:
    span = extent(burst)
    ends_song = any(song.end <= span.end for song in song_near(talk, span))
    return ends_song and any(reaction.label == APPLAUSE for reaction in burst)


def _cut_to(span: Span, reactions: Iterable[Event]) -> tuple[Event, ...]:
    return tuple(
        replace(x, span=Span(max(x.span.start, span.start), min(x.span.end, span.end)))
        for x in reactions
        if x.span.overlap(span)
    )


def _measured(talk: Talk, burst: Burst) -> tuple[float, float, float]:
    """A burst's score, and the strength and loudness of its main reaction."""
    main = max(burst, key=lambda x: WEIGHTS[x.label] * x.score * min(x.span.duration, 2))
    weight = OVATION_WEIGHT if is_ovation(talk, burst) else WEIGHTS[main.label]
    seconds = total_seconds(reaction.span for reaction in burst)
    loudness = level_over(talk.evidence.loudness, main.span) - talk.level
    return rank(weight, main.score, seconds, loudness), main.score, loudness


def _reason(reactions: Sequence[Event], strength: float, loudness: float) -> str:
    """The parts of the score, in words."""
    volume = f"{abs(loudness):.0f} dB {'over' if loudness > 0 else 'under'} the talk"
    if abs(loudness) < NOTICEABLE_DECIBELS:
        volume = "as loud as the talk"
    seconds = total_seconds(reaction.span for reaction in reactions)
    reason = f"{seconds:.1f} s of reaction, {volume}, {strength:.0%} sure."
    if all(reaction.label == TOKEN for reaction in reactions):
        return f"{reason} Tokens count for less than laughter or applause."
    return reason
