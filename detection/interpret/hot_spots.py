"""Hot spots: the talk that led to a run of reactions, where to cut it, and how it ranks."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, groupby, pairwise

import numpy as np

from detection.core import events
from detection.core.events import APPLAUSE, LAUGHTER, TOKEN, Event, HotSpot, Span
from detection.features.loudness import level_over
from detection.interpret.talk import LONGEST_DELAY, ONE_BREATH, SHORTEST_SONG, Talk
from detection.speech.sentences import text_of

WEIGHTS = {LAUGHTER: 1.0, APPLAUSE: 1.0, TOKEN: 0.55}
OVATION_WEIGHT = 0.15
# Scraps of a song fill less of its time than this.
SONG_TALK = 0.5
NOTICEABLE_DECIBELS = 1.5
# The cosines of an unrelated and of a related sentence with the punch line.
LIKENESS = 0.1, 0.4
# All in seconds.
REACTION_GAP = 2.0
LEAST_TALK, SHORTEST_LEAD, BEST_LEAD, LONGEST_LEAD = 1.5, 5.0, 15.0, 30.0
RUN_GAP, LONGEST_RUN = 10.0, 50.0
LONGEST_TAIL = 15.0
LONGEST_CHUCKLE = 0.5
# A reaction of this length has 63% of the credit that length can give.
TYPICAL_REACTION = 3.0
# A sentence that starts this close to the reaction is talk over it, not its cause.
PUNCH_LINE_SECONDS = 0.3
# The first word after a reaction is timed up to this early, and so seems to start within it.
BLUR = 0.3

# Reactions that follow each other at once.
Burst = list[Event]


def find_hot_spots(talk: Talk, clips: Iterable[Span] = ()) -> list[HotSpot]:
    """Best first. They overlap neither each other nor the `clips`.

    Each reaction to enough talk starts in exactly one, unless a clip holds it or that talk.
    """
    rooms = events.subtract_spans([Span(0, math.inf)], clips)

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
    return events.merge_spans(Span(max(0, span.start - before), span.end + after) for span in spans)


def _runs(talk: Talk) -> Iterator[list[Event]]:
    """Reactions that follow closely, or to one thought. Only enough talk can part two."""
    bursts = _reactions_to_talk(talk)
    spans = [_extent(burst) for burst in bursts]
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
    end = _extent(reactions).end
    coming = int(talk.starts.searchsorted(max(end - BLUR, reactions[-1].span.middle)))
    words = [word.span for word in talk.lines[coming - 1].words]
    spoken = talk.after(coming - 1) if words else 0
    if spoken > end + LONGEST_TAIL:
        gaps = (Span(word.end, following.start) for word, following in pairwise(words))
        breaths = (x.middle for x in gaps if x.end >= end and x.duration >= ONE_BREATH)
        spoken = round(next(breaths, spoken), 4)
    return min([max(end, spoken), *talk.starts[coming : coming + 1].tolist()])


def _reactions_to_talk(talk: Talk) -> list[Burst]:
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
        run = (x for x in talk.reactions if x.span.start < span.end and x.span.middle > span.start)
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
    leads = [Span(max(span.start, x.start - LONGEST_DELAY), x.start) for x in map(_extent, bursts)]
    before = (Span(span.start, leads[-1].end), *leads)
    heard = (Span(max(x.start, y.start), min(x.end, y.end)) for x in before for y in parts)
    # A span that a person chose may have all its talk after the reaction.
    speaker = talk.main_speaker(*(x for x in heard if x.duration > 0)) or talk.main_speaker(*parts)
    score = round(weights[main] * _rank(main.score, seconds, loudness), 3)
    reason = _reason(reactions, main.score, loudness)
    return HotSpot(span, reactions, score, text, speaker, reason=reason)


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


def _extent(burst: Burst) -> Span:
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
    span = _extent(burst)
    brief = span.duration < LONGEST_CHUCKLE and all(x.label == LAUGHTER for x in burst)
    return brief and talk.seconds_in(span) > span.duration / 2


def _song_near(talk: Talk, span: Span) -> Sequence[Span]:
    """The first song that lasts until shortly before the span, if any."""
    index = bisect_left(talk.songs, span.start - LONGEST_DELAY, key=lambda song: song.end)
    return talk.songs[index : index + 1]


def _is_ovation(talk: Talk, burst: Burst) -> bool:
    span = _extent(burst)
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
    seconds = events.total_seconds(reaction.span for reaction in reactions)
    reason = f"{seconds:.1f} s of reaction, {volume}, {strength:.0%} sure."
    if all(reaction.label == TOKEN for reaction in reactions):
        return f"{reason} Tokens count for less than laughter or applause."
    return reason
