"""Which reactions answer talk, and how they rank and explain the stretch that holds them."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from detection.core.events import APPLAUSE, LAUGHTER, TOKEN, Event, HotSpot, Span, total_seconds
from detection.features.loudness import level_over
from detection.interpret.talk import LONGEST_DELAY, SHORTEST_SONG, Talk
from detection.speech.sentences import text_of

WEIGHTS = {LAUGHTER: 1.0, APPLAUSE: 1.0, TOKEN: 0.55}
OVATION_WEIGHT = 0.15
# Scraps of a song fill less of its time than this.
SONG_TALK = 0.5
NOTICEABLE_DECIBELS = 1.5
# All in seconds.
REACTION_GAP = 2.0
LEAST_TALK, LONGEST_LEAD = 1.5, 30.0
LONGEST_CHUCKLE = 0.5
# A reaction of this length has 63% of the credit that length can give.
TYPICAL_REACTION = 3.0
# A sentence that starts this close to the reaction is talk over it, not its cause.
PUNCH_LINE_SECONDS = 0.3

# Reactions that follow each other at once.
Burst = list[Event]


def reactions_to_talk(talk: Talk) -> list[Burst]:
    """Each burst from its first reaction that follows enough talk."""
    answers = []
    for burst in _bursts(talk.reactions):
        ovation = _is_ovation(talk, burst)
        firsts = (at for at, x in enumerate(burst) if _follows_talk(talk, x, ovation=ovation))
        if (first := next(firsts, None)) is not None and not _is_chuckle(talk, burst):
            answers.append(burst[first:])
    return answers


def talk_before(talk: Talk, onset: float, earliest: float = 0) -> float:
    """Seconds of talk that may have led to a reaction."""
    return talk.seconds_in(Span(max(earliest, onset - LONGEST_LEAD), onset))


def describe(talk: Talk, *parts: Span, run: Iterable[Event] | None = None) -> HotSpot:
    """With the reactions of `run` or else, as for a person's clip, whatever the parts hold."""
    span = Span(parts[0].start, parts[-1].end)
    text = text_of(word for part in parts for word in talk.words_in(part))
    if run is None:
        # The fading end of an earlier reaction is not its own.
        run = (x for x in talk.reactions_in(span) if x.span.middle > span.start)
    if not (bursts := _bursts(reactions := _cut_to(parts, run))):
        return HotSpot(span, (), 0.0, text, talk.main_speaker(*parts))
    weights: dict[Event, float] = {}
    for burst in bursts:
        ovation = _is_ovation(talk, burst)
        weights |= {x: OVATION_WEIGHT if ovation else WEIGHTS[x.label] for x in burst}
    main = max(reactions, key=lambda x: weights[x] * x.score * min(x.span.duration, 2))
    seconds = sum(weights[x] * x.span.duration for x in reactions) / weights[main]
    loudness = level_over(talk.evidence.loudness, main.span) - talk.level
    # The last seconds before a reaction count double.
    leads = [Span(max(span.start, x.start - LONGEST_DELAY), x.start) for x in map(extent, bursts)]
    before = (Span(span.start, leads[-1].end), *leads)
    heard = (Span(max(x.start, y.start), min(x.end, y.end)) for x in before for y in parts)
    return HotSpot(
        span,
        reactions,
        score=round(weights[main] * _rank(main.score, seconds, loudness), 3),
        text=text,
        # A span that a person chose may have all its talk after the reaction.
        speaker=talk.main_speaker(*(x for x in heard if x.duration > 0))
        or talk.main_speaker(*parts),
        reason=_reason(reactions, main.score, loudness),
    )


def punch_line(talk: Talk, spot: HotSpot, parts: Sequence[Span]) -> list[int] | None:
    """Where in its text the line before the main reaction starts and ends."""
    if not spot.reactions:
        return None
    main = max(spot.reactions, key=lambda reaction: reaction.score * reaction.span.duration)
    place, end, kept = None, 0, {word for part in parts for word in talk.words_in(part)}
    for sentence in talk.lines_in(spot.span):
        if sentence.span.start >= main.span.start - PUNCH_LINE_SECONDS:
            break
        text = text_of(word for word in sentence.words if word in kept)
        if text and (start := spot.text.find(text, end)) >= 0:
            place = [start, end := start + len(text)]
    return place


def _rank(strength: float, seconds: float, loudness: float) -> float:
    """From 0 to 1, on the scale of passages: a polite chuckle has 0.3, and a big laugh 0.8."""
    length = 1 - math.exp(-seconds / TYPICAL_REACTION)
    volume = 0.5 + 0.5 * math.tanh((loudness + 4) / 10)
    return math.sqrt(strength) * (0.15 + 0.65 * length + 0.2 * volume)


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


def _follows_talk(talk: Talk, reaction: Event, *, ovation: bool) -> bool:
    """In a song or before its ovation, scraps of speech are singing that was taken for talk."""
    onset = reaction.span.start
    if talk_before(talk, onset) < LEAST_TALK or not talk_before(talk, onset, onset - LONGEST_DELAY):
        return False
    lead = Span(onset - SHORTEST_SONG, onset)
    in_song = any(song.start < lead.start for song in _song_near(talk, reaction.span))
    sung = in_song and (ovation or talk.sung[talk.starts.searchsorted(onset) - 1])
    return not sung or talk.seconds_in(lead) >= SONG_TALK * lead.duration


def _is_chuckle(talk: Talk, burst: Burst) -> bool:
    """A breath of laughter for which nobody stops talking is most often the speaker's own."""
    span = extent(burst)
    brief = span.duration < LONGEST_CHUCKLE and all(x.label == LAUGHTER for x in burst)
    return brief and talk.seconds_in(span) > span.duration / 2


def _song_near(talk: Talk, span: Span) -> Sequence[Span]:
    """The first song that lasts until shortly before the span, if any."""
    index = bisect_left(talk.songs, span.start - LONGEST_DELAY, key=lambda song: song.end)
    return talk.songs[index : index + 1]


def _is_ovation(talk: Talk, burst: Burst) -> bool:
    span = extent(burst)
    ends_song = any(song.end <= span.end for song in _song_near(talk, span))
    return ends_song and any(reaction.label == APPLAUSE for reaction in burst)


def _cut_to(parts: Sequence[Span], reactions: Iterable[Event]) -> tuple[Event, ...]:
    return tuple(
        replace(x, span=Span(max(x.span.start, span.start), min(x.span.end, span.end)))
        for x in reactions
        for span in parts
        if x.span.overlap(span)
    )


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
