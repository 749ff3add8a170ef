"""Chapters: the whole recording, cut where the topic, the speakers or a jingle say so."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from detection.core.events import Span, subtract_spans
from detection.interpret.talk import Talk

# All in seconds.
SHORTEST = 30.0
SHORTEST_JINGLE = 2.0
LONG_PAUSE = 5.0
LEAST_STRENGTH, CLEAR_STRENGTH, JINGLE_STRENGTH = 0.55, 1.2, 3.0
# So many speakers, those who talk most, are told apart when comparing who speaks.
MOST_SPEAKERS = 12


def find_chapters(talk: Talk, starts: Iterable[float] | None = None) -> list[Span]:
    """In order, from 0 to the end without a gap. With `starts`, they start there and at 0."""
    duration = talk.evidence.duration
    if duration <= 0:
        return []
    cuts = _cuts(talk) if starts is None else sorted({x for x in starts if 0 < x < duration})
    edges = [0.0, *cuts, round(duration, 3)]
    return [Span(*pair) for pair in pairwise(edges)]


def _cuts(talk: Talk) -> list[float]:
    """The strongest places, far enough apart: 45 s in five minutes, 150 s in an hour."""
    duration = talk.evidence.duration
    spacing = max(SHORTEST, 2.5 * math.sqrt(duration))
    places = sorted([*_jingles(talk), *_changes(talk, spacing)], key=lambda place: -place[0])
    cuts = [0.0, duration]
    for strength, time in places:
        after = min(max(1, bisect_left(cuts, time)), len(cuts) - 1)
        room = min(time - cuts[after - 1], cuts[after] - time)
        # A chapter that is much too long is cut on less, and a clear break may make a short one.
        needed = LEAST_STRENGTH / (1 + ((cuts[after] - cuts[after - 1]) > 6 * spacing))
        if strength >= needed and room >= (
            spacing if strength < CLEAR_STRENGTH else max(SHORTEST, spacing / 3)
        ):
            insort(cuts, time)
    return cuts[1:-1]


def _jingles(talk: Talk) -> Iterator[tuple[float, float]]:
    """Music on its own starts a chapter. After a whole piece, the talk starts another."""
    starts = [span.start for span in talk.music]
    for alone in subtract_spans(talk.music, (line.span for line in talk.lines)):
        music = talk.music[bisect_right(starts, alone.start) - 1]
        # A gap between the lines of a song, or in talk over a bed, is no jingle.
        opens = alone.start - music.start < LONG_PAUSE
        if alone.duration >= (SHORTEST_JINGLE if opens else SHORTEST / 2):
            yield JINGLE_STRENGTH, alone.start
        if alone.duration >= SHORTEST:
            yield JINGLE_STRENGTH - 0.1, alone.end


def _changes(talk: Talk, reach: float) -> list[tuple[float, float]]:
    if not talk.lines:
        return []
    strengths = (
        talk.topics.shifts(3 * reach)
        + 1.3 * _cast_changes(talk, 2 * reach) * talk.new_turns
        + 0.4 * np.clip(talk.pauses / LONG_PAUSE, 0, 1)
        + 0.8 * (talk.openings - 0.5)
        + 0.2 * talk.asks
    )
    chosen = np.flatnonzero(strengths >= LEAST_STRENGTH / 2).tolist()
    return [(float(strengths[index]), talk.before(index)) for index in chosen if index]


def _cast_changes(talk: Talk, reach: float) -> np.ndarray:
    """For each line, the share of the talk on one side by speakers who are silent on the other."""
    seconds = talk.ends - talk.starts
    main = np.argsort(-np.bincount(talk.speakers, seconds))[:MOST_SPEAKERS]
    talked = np.cumsum((talk.speakers[:, None] == main) * seconds[:, None], axis=0)
    talked = np.vstack([np.zeros(len(main)), talked])
    first, end = (talk.starts.searchsorted(talk.starts + x) for x in (-reach, reach))
    before, after = talked[:-1] - talked[first], talked[end] - talked[:-1]
    left, came = (
        (these * (those < 0.5)).sum(axis=1) / np.maximum(these.sum(axis=1), reach / 4)
        for these, those in ((before, after), (after, before))
    )
    return np.asarray((left + came) / 2)
