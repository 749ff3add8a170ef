"""Chapters: a publisher's, or drafts cut where an editor would. `recipes.chapters` fits those."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from detection.annotations.rows import tidy
from detection.annotations.times import parse_time
from detection.core.events import Span, last_begun, subtract_spans
from detection.interpret.talk import Talk

WEIGHTS_FILE = Path(__file__).with_suffix(".npz")
WEIGHTS = dict(np.load(WEIGHTS_FILE))
# All in seconds.
SHORTEST, SHORTEST_JINGLE, LONG_PAUSE = 30.0, 2.0, 5.0
REACHES = (15, 45, 135)
MOST_SPEAKERS, MOST_PLACES_IN_A_CHAPTER = 12, 300
MOST_CHAPTERS, LONGEST_TITLE = 2000, 255
# In seconds: a first chapter so near the beginning starts there; starts so close are one.
_OPENING, _SAME_START = 5.0, 1.0


def find_chapters(talk: Talk, starts: Iterable[float] | None = None) -> list[Span]:
    """In order, from 0 to the end without a gap. With `starts`, they start there and at 0."""
    if (duration := talk.evidence.duration) <= 0:
        return []
    cuts = _drafted(talk) if starts is None else sorted({x for x in starts if 0 < x < duration})
    return [Span(*pair) for pair in pairwise([0.0, *cuts, round(duration, 3)])]


def clean_chapters(
    marks: Sequence[Sequence[Any]], duration: float = np.inf, hide: Callable[[str], str] = str
) -> list[tuple[float, str]]:
    """A publisher's starts in order, and titles, if any. `hide` sees a title before it is cut."""
    chapters: dict[float, str] = {}
    read = [(parse_time(str(x)), y) for x, y in marks] if len(marks) <= MOST_CHAPTERS else []
    timed = [(x, y) for x, y in read if x is not None and -_OPENING < x <= duration - _SAME_START]
    for start, title in sorted(timed, key=lambda mark: mark[0]):
        last = next(reversed(chapters), 0.0)
        start = last if start - last < (_SAME_START if chapters else _OPENING) else round(start, 3)
        text = tidy(" ".join(str(title).split())) if isinstance(title, str | int) else ""
        chapters[start] = chapters.get(start) or hide(text)[:LONGEST_TITLE]
    # One chapter over the whole file divides nothing.
    return list(chapters.items()) if any(chapters) else []


def _drafted(talk: Talk) -> list[float]:
    odds = np.zeros(0)
    if talk.lines:
        odds = log_odds(np.hstack([cues(talk), wording(talk, WEIGHTS["probe"])]), WEIGHTS)
        # The fit knew no true pauses. They count for more where there are no words.
        pauses = np.clip(talk.pauses / LONG_PAUSE, 0, 1)
        odds += (pauses - np.median(pauses)) * np.where(talk.sizes, 0.5, 3)
    return best_starts(talk, 0.5 + 0.5 * np.tanh(odds / 2), WEIGHTS["prior"])


def log_odds(inputs: np.ndarray, net: Mapping[str, np.ndarray]) -> np.ndarray:
    """That a chapter starts at each line."""
    return (inputs @ net["hidden"] + net["bias"]).clip(0) @ net["out"] + net["base"]


def wording(talk: Talk, probe: np.ndarray) -> np.ndarray:
    """How the last line, this one and the next read: as the end of a subject, and as an opening."""
    scores = np.pad(talk.meanings @ probe, ((1, 1), (0, 0)))
    return np.hstack([scores[:-2], scores[1:-1], scores[2:]])


def cues(talk: Talk) -> np.ndarray:
    """A row for each line. Its times count talk alone."""
    seconds, turn = talk.ends - talk.starts, np.cumsum(talk.new_turns)
    clock = np.cumsum(seconds) - seconds
    lengths, asked = (np.pad(np.bincount(turn, x), 2) for x in (seconds, talk.questions))
    near, into = turn[:, None] + np.arange(5), clock - clock[turn.searchsorted(turn)]
    times = [seconds, into, lengths[turn + 2] - into, lengths[near], clock, clock[-1] - clock]
    talked, asks = (np.bincount(talk.speakers, x) for x in (seconds, talk.questions))
    voices = talk.speakers[:, None] == np.argsort(-talked)[:MOST_SPEAKERS]
    # What the whole recording is about tells little, except that it keeps to one subject.
    meanings = talk.meanings - 0.7 * talk.meanings.mean(axis=0)
    shares = [x[talk.speakers] / (x.sum() + 1) for x in (talked, asks)]
    flags = [talk.new_turns, talk.back_channels, talk.questions, asked[near] > 0, talk.sizes > 0]
    alike = [_likenesses(x, clock, seconds) for x in (voices, meanings)]
    logs = [np.log1p(x.clip(0, 300)) for x in times]
    return np.column_stack([*logs, *shares, *flags, talk.meanings.any(axis=1), *alike])


def _likenesses(vectors: np.ndarray, clock: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The cosines among each line, what led up to it and what follows, at each reach."""
    weighted = np.pad(vectors * np.sqrt(seconds, dtype=np.float32)[:, None], ((1, 0), (0, 0)))
    sums = weighted.cumsum(axis=0)
    edges = clock.searchsorted(clock[:, None] + np.outer([-1, 1], REACHES).ravel())
    sides = sums[np.column_stack([edges, np.arange(1, len(sums))])]
    sides -= sums[:-1, None]
    products = sides @ sides.mT
    sizes = np.sqrt(products.diagonal(axis1=1, axis2=2)) + 1e-3
    one, other = np.triu_indices(sides.shape[1], 1)
    return np.asarray(products[:, one, other] / (sizes[:, one] * sizes[:, other]))


def best_starts(talk: Talk, chances: np.ndarray, prior: np.ndarray) -> list[float]:
    """Those that have the most chance within `SHORTEST` of them, less the cost of their lengths.

    A chapter of m minutes costs `prior` · (1 / m, 1, m²). A jingle outweighs any line.
    """
    duration = talk.evidence.duration
    likely = np.argsort(-chances)[: len(chances) // 3 + 1]
    places = {talk.before(x): chances[x] / 5 for x in likely} | dict.fromkeys(_jingles(talk), 2)
    times = np.array([0, *sorted(x for x in places if 0 < x < duration), duration])
    sums = np.append(0, chances.cumsum())
    first, end = (sums[talk.starts.searchsorted(times + x)] for x in (-SHORTEST, SHORTEST))
    end[-1] = first[-1]
    totals, paths = np.zeros(len(times)), [[0.0]]
    for at, time in enumerate(times[1:].tolist(), 1):
        last = slice(max(0, at - MOST_PLACES_IN_A_CHAPTER), at)
        minutes = (time - times[last]) / 60
        cost = prior[0] / minutes + prior[1] + prior[2] * minutes**2
        gains = totals[last] + end[at] - np.maximum(first[at], end[last]) - cost
        gains[minutes < SHORTEST / 60] = -np.inf
        totals[at] = gains.max() + places.get(time, 0)
        paths.append([*paths[last.start + gains.argmax()], time])
    return paths[-1][1:-1]


def _jingles(talk: Talk) -> Iterator[float]:
    """Music on its own starts a chapter. After a whole piece, the talk starts another."""
    for alone in subtract_spans(talk.music, (line.span for line in talk.lines)):
        # A gap between the lines of a song, or in talk over a bed, is no jingle.
        opens = alone.start - last_begun(talk.music, alone.start).start < LONG_PAUSE
        if alone.duration >= (SHORTEST_JINGLE if opens else SHORTEST / 2):
            yield alone.start
        if alone.duration >= SHORTEST:
            yield alone.end
