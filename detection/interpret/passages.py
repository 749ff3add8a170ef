"""Passages: stretches of talk that stand alone, for shows where nobody laughs."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence

import numpy as np

from detection.core.events import PASSAGE, TOKEN, HotSpot, Span, merge_spans
from detection.core.evidence import LEVEL_HOP
from detection.interpret.talk import Talk
from detection.speech.lexicon import TURNING

# All in seconds.
SHORTEST, USUAL_LENGTH, LONGEST = 20.0, 60.0, 120.0
LONGEST_PAUSE = 8.0
TALK_FOR_EACH = 180.0
STORY = 90.0
TOPIC_REACH = 60.0
FEWEST, MOST = 5, 100
# How many lines at most are tried as the end of a passage.
MOST_LINES = 80
WEIGHTS = {"start": 0.35, "central": 0.3, "animated": 0.15, "listener": 0.2}


def find_passages(
    talk: Talk,
    hot_spots: Iterable[HotSpot] = (),
    *,
    length: float = USUAL_LENGTH,
    kept: Iterable[Span] = (),
) -> list[HotSpot]:
    """Best first, near `length` seconds, in talk that has words.

    They overlap neither each other, the `kept` spans, nor hot spots with laughter or applause.
    """
    check_length(length)
    if not talk.sizes.any():
        return []
    laughs = [spot.span for spot in hot_spots if any(x.label != TOKEN for x in spot.reactions)]
    cues = _Cues(talk, length, merge_spans(laughs))
    taken = merge_spans(kept)
    most = min(MOST, max(FEWEST, round(talk.evidence.duration / TALK_FOR_EACH)))
    passages: list[HotSpot] = []
    for index in np.argsort(-cues.scores, kind="stable").tolist():
        span = cues.span(index)
        place = bisect_left(taken, span)
        if not any(other.overlap(span) > 0.5 for other in taken[max(0, place - 1) : place + 1]):
            span = _clear_of(span, taken[max(0, place - 1) : place + 1])
            insort(taken, span)
            passages.append(cues.passage(index, span))
            if len(passages) == most:
                break
    return passages


def check_length(length: float) -> None:
    if not SHORTEST <= length <= LONGEST:
        raise ValueError(f"A passage's length must be from {SHORTEST:.0f} to {LONGEST:.0f} s.")


def _clear_of(span: Span, neighbours: Sequence[Span]) -> Span:
    """Two neighbours may both want the pause between them."""
    for other in neighbours:
        if other.start < span.start:
            span = Span(max(span.start, other.end), span.end)
        else:
            span = Span(span.start, min(span.end, other.start))
    return span


class _Cues:
    """The best passage that starts at each line, and its cues, each from 0 to 1."""

    def __init__(self, talk: Talk, length: float, laughs: list[Span]) -> None:
        self.talk, self.laughs = talk, laughs
        shifts = talk.topics.shifts(TOPIC_REACH)
        closings = _closings(talk, shifts)
        openings = _openings(talk, shifts)
        self.firsts, self.lasts, fit = _stretches(talk, openings, closings, length, laughs)
        seconds = talk.ends[self.lasts] - talk.starts[self.firsts]
        durations = talk.ends - talk.starts
        central = talk.topics.centrality()
        self.central = self._sum(central) / self._sum(talk.sizes) / _mean(central, talk.sizes)
        self.animation = self._sum(_animation(talk) * durations) / self._sum(durations)
        self.responses = self._responses()
        self.cues = {
            "start": openings[self.firsts],
            "central": self.central**2 / (1 + self.central**2),
            "animated": 0.5 + 0.5 * np.tanh(self.animation * 1.5),
            "listener": 1 - np.exp(-self.responses / seconds * 30),
        }
        spoken = np.minimum(1, self._sum(durations) / seconds / 0.7)
        self.scores = fit * spoken * sum(WEIGHTS[name] * cue for name, cue in self.cues.items())

    def _sum(self, values: np.ndarray) -> np.ndarray:
        sums = np.concatenate([[0], np.cumsum(values)])
        return np.asarray(sums[self.lasts + 1] - sums[self.firsts])

    def _responses(self) -> np.ndarray:
        """Back-channels and tokens, also one that comes right after the end."""
        talk = self.talk
        # "Yes." after a question is an answer, and from a lone speaker it is no response.
        listening = talk.back_channels & ~talk.answers & (talk.speakers.max() > 0)
        said = [talk.lines[index].span for index in np.flatnonzero(listening)]
        tokens = [event.span for event in talk.reactions if event.label == TOKEN]
        times = np.array([span.start for span in merge_spans([*said, *tokens])])
        first = times.searchsorted(talk.ends[self.firsts])
        return np.asarray(times.searchsorted(talk.ends[self.lasts] + 2) - first)

    def span(self, index: int) -> Span:
        span = Span(self.talk.before(self.firsts[index]), self.talk.after(self.lasts[index]))
        place = bisect_left(self.laughs, span)
        return _clear_of(span, self.laughs[max(0, place - 1) : place + 1])

    def passage(self, index: int, span: Span) -> HotSpot:
        return HotSpot(
            span,
            reactions=(),
            score=round(float(self.scores[index]), 3),
            text=self.talk.text(span),
            speaker=self.talk.main_speaker(span),
            kind=PASSAGE,
            reason=self._reason(index),
        )

    def _reason(self, index: int) -> str:
        talk, first = self.talk, self.firsts[index]
        if talk.asks[first]:
            reasons = ["A question and its answer"]
        elif talk.answers[first] and talk.new_turns[first]:
            reasons = ["A long answer, from its start"]
        elif talk.questions[first]:
            reasons = ["Opens with a question"]
        elif self.cues["start"][index] >= 0.6:
            reasons = ["Starts a new thought"]
        else:
            reasons = ["Whole sentences"]
        if self.central[index] >= 1 and (words := self._key_words(index)):
            reasons.append(f"on what the episode keeps returning to ({', '.join(words)})")
        if self.animation[index] >= 0.15:
            reasons.append("louder or quicker than the speaker usually is")
        if count := int(self.responses[index]):
            times = {1: "once", 2: "twice"}.get(count, f"{count} times")
            reasons.append(f"the listener responds {times}")
        return "; ".join(reasons) + "."

    def _key_words(self, index: int) -> list[str]:
        topics = self.talk.topics
        uses = topics.uses(self.firsts[index], self.lasts[index] + 1)
        weights = topics.weights[uses] * np.log(topics.counts[topics.stems[uses]])
        return [topics.spelling(use) for use in topics.strongest(uses, weights)[:3]]


def _stretches(
    talk: Talk, openings: np.ndarray, closings: np.ndarray, length: float, laughs: list[Span]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """First lines, the last line that suits each best, and how near that is to one whole thing."""
    following = np.searchsorted([span.end for span in laughs], talk.starts, "right")
    laughed = np.array([*(span.start for span in laughs), np.inf])[following] < talk.ends
    barred = laughed | (talk.sizes == 0) | talk.sung
    section = np.cumsum(
        barred | (talk.pauses > LONGEST_PAUSE) | (np.diff(following, prepend=0) > 0)
    )
    firsts = np.flatnonzero(~barred & ~talk.back_channels & (openings >= 0.3))
    # The breaths at both ends must fit too.
    shortest, longest = max(SHORTEST, length / 2), min(LONGEST - 1, length * 2)
    earliest = talk.ends.searchsorted(talk.starts[firsts] + shortest)
    latest = np.minimum(
        talk.ends.searchsorted(talk.starts[firsts] + longest),
        section.searchsorted(section[firsts], "right"),
    )
    firsts, earliest, latest = (x[earliest < latest] for x in (firsts, earliest, latest))
    tried = np.arange(min(MOST_LINES, (latest - earliest).max(initial=1)))
    lasts = np.minimum(earliest[:, None] + tried, latest[:, None] - 1)
    seconds = talk.ends[lasts] - talk.starts[firsts, None]
    asked = np.cumsum(talk.asks)
    # A further question starts something else.
    fit = np.exp(-0.6 * np.log(seconds / length) ** 2 - 0.1 * (asked[lasts] - asked[firsts, None]))
    fit *= np.where(closings > 0, 0.3 + 0.7 * closings, 0)[lasts]
    rows = np.flatnonzero(fit.any(axis=1))
    best = rows, fit[rows].argmax(axis=1)
    return firsts[rows], lasts[best], fit[best]


def _openings(talk: Talk, shifts: np.ndarray) -> np.ndarray:
    """An answer that leaves no room for its question is a story, and can start by itself."""
    firsts = np.flatnonzero(talk.new_turns)
    seconds = np.diff(talk.starts[firsts], append=talk.ends[-1])
    stories = firsts[(seconds > STORY) & (talk.sizes[firsts] > 0) & talk.answers[firsts]]
    openings = talk.openings + 0.3 * shifts
    openings[talk.in_conversation & ~talk.new_turns & ~talk.asks] *= 0.7
    openings[stories] = np.maximum(openings[stories], 0.9)
    return np.asarray(np.minimum(openings, 1))


def _closings(talk: Talk, shifts: np.ndarray) -> np.ndarray:
    """How well a passage ends with each line: best where something new starts after it."""
    fresh = (
        0.2
        + 0.25 * talk.breaks
        + 0.1 * talk.starts_with(TURNING)
        + 0.45 * talk.new_turns
        + 0.3 * talk.asks
        + 0.4 * shifts
        - 0.2 * (talk.leaning & ~talk.new_turns)
        - 0.5 * talk.answers
        - 0.15 * talk.run_in
        - 0.3 * np.array([line.guessed for line in talk.lines])
    )
    # A listener's "Got it." goes with the start of their next turn.
    for index in np.flatnonzero(talk.back_channels[:-1])[::-1]:
        fresh[index] = max(fresh[index], fresh[index + 1])
    # A recording that stops with its last word may have been cut anywhere.
    last = 0.9 if talk.evidence.duration - talk.ends[-1] > 0.5 else 0.3
    begins = talk.new_turns | talk.starts_with(TURNING)
    closings = np.append(fresh[1:], last) - 0.25 * begins - 0.1 * talk.back_channels
    # In a conversation, an answer is whole when the other speaker takes over.
    turn, spoken = np.cumsum(talk.new_turns), np.flatnonzero(~talk.back_channels)
    goes_on = spoken[:-1][(np.diff(turn[spoken]) == 0) & talk.in_conversation[spoken[:-1]]]
    closings[goes_on] *= 0.5
    return np.asarray(np.clip(closings, 0.01, 1) * talk.finished * ~talk.questions)


def _animation(talk: Talk) -> np.ndarray:
    """Each line's level and pace against its speaker's own, in standard deviations."""
    power = np.concatenate([[0], np.cumsum(10 ** (talk.evidence.loudness.astype(float) / 10))])
    first, end = (np.round(x / LEVEL_HOP).astype(int) for x in (talk.starts, talk.ends))
    first, end = first.clip(max=len(power) - 1), end.clip(max=len(power) - 1)
    levels = 10 * np.log10((power[end] - power[first]) / np.maximum(end - first, 1) + 1e-12)
    seconds = np.maximum(talk.ends - talk.starts, LEVEL_HOP)
    paces = np.array([len(line.text) for line in talk.lines]) / seconds
    weights = seconds * (talk.sizes > 0) + 1e-9

    def against_own(values: np.ndarray, least_spread: float) -> np.ndarray:
        totals = np.bincount(talk.speakers, weights)
        off = values - (np.bincount(talk.speakers, values * weights) / totals)[talk.speakers]
        spreads = np.sqrt(np.bincount(talk.speakers, off**2 * weights) / totals)
        return np.asarray(np.clip(off / np.maximum(spreads, least_spread)[talk.speakers], -3, 3))

    return 0.6 * against_own(levels, 1.0) + 0.4 * against_own(paces, 1.0)


def _mean(values: np.ndarray, sizes: np.ndarray) -> float:
    return max(float(values.sum() / sizes.sum()), 1e-9)
