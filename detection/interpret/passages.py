"""Passages: stretches of talk that an editor might pick. `recipes.passages` fits the weights."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from detection.core.events import PASSAGE, TOKEN, HotSpot, Span, merge_spans, subtract_spans
from detection.core.evidence import LEVEL_HOP
from detection.features.loudness import level_over
from detection.interpret.talk import BREATH_AFTER, BREATH_BEFORE, Talk
from detection.speech.lexicon import LEANING, bare

WEIGHTS_FILE = Path(__file__).with_suffix(".npz")
WEIGHTS = dict(np.load(WEIGHTS_FILE))
# All in seconds.
SHORTEST, USUAL_LENGTH, LONGEST = 20.0, 60.0, 120.0
LONGEST_PAUSE, TALK_FOR_EACH, HOUR = 8.0, 180.0, 3600.0
CONTEXT, THOUGHT, ANNOUNCEMENT, LONGEST_ADVERTISEMENT = 8.0, 20.0, 60.0, 150.0
# Stored edges are rounded, and may reach this far into a neighbour's words.
BLUR = 0.05
FEWEST, MOST, MOST_ENDS_TRIED, OPENING_WORDS = 5, 100, 40, 6
# No words outrank the biggest laughs.
TOP_SCORE = 0.8


def find_passages(
    talk: Talk,
    hot_spots: Iterable[HotSpot] = (),
    *,
    length: float = USUAL_LENGTH,
    kept: Iterable[Span] = (),
    weights: Mapping[str, np.ndarray] = WEIGHTS,
) -> list[HotSpot]:
    """Best first, within a third of `length` seconds, in talk that has words.

    They overlap neither each other, the `kept` spans, nor hot spots with laughter or applause.
    """
    check_length(length)
    if not talk.sizes.any():
        return []
    laughs = [spot.span for spot in hot_spots if any(x.label != TOKEN for x in spot.reactions)]
    taken = merge_spans([*laughs, *kept])
    firsts, lasts, edges = _stretches(talk, length, housekeeping(talk, weights).max(0), taken)
    starts, ends = talk.starts[firsts], talk.ends[lasts]
    # Spreading a line's merit keeps a strong one away from the edges.
    merits = around(talk, cues(talk) @ weights["merit"], CONTEXT)
    merit, emphasis = _mean(talk, np.column_stack([merits, _emphasis(talk)]), firsts, lasts + 1).T
    responses = _responses(talk, starts, ends)
    # The editors' episodes come without sound, so what it adds is not fitted.
    odds = np.exp(merit + edges + 0.6 * np.tanh(emphasis / 4) + 0.4 * np.tanh(responses / 2))
    passages: list[HotSpot] = []
    most = min(MOST, max(FEWEST, round(talk.evidence.duration / TALK_FOR_EACH)))
    while len(passages) < most and odds.any():
        best = odds.argmax()
        span = Span(talk.before(firsts[best]), talk.after(lasts[best]))
        span = max(subtract_spans([span], taken), key=lambda part: part.duration)
        score = round(float(TOP_SCORE * odds[best] / (1 + odds[best])), 3)
        reason = _reason(talk, firsts[best], lasts[best], emphasis[best], responses[best])
        text, speaker = talk.text(span), talk.main_speaker(span)
        passages.append(HotSpot(span, (), score, text, speaker, kind=PASSAGE, reason=reason))
        taken = merge_spans([*taken, span])
        odds[(starts < span.end - BLUR) & (ends > span.start + BLUR)] = 0
    return passages


def check_length(length: float) -> None:
    if not SHORTEST <= length <= LONGEST:
        raise ValueError(f"A passage's length must be from {SHORTEST:.0f} to {LONGEST:.0f} s.")


def cues(talk: Talk) -> np.ndarray:
    """A row for each line. It ends with the line's meaning, less the recording's own subject."""
    seconds = np.maximum(talk.ends - talk.starts, LEVEL_HOP)
    talked = np.bincount(talk.speakers, seconds)
    meanings = talk.meanings - np.average(talk.meanings, 0, seconds).astype(np.float32)
    share, place = (talked / talked.max())[talk.speakers], talk.starts / max(talk.ends[-1], HOUR)
    turns = talk.new_turns / np.maximum(seconds, 1)
    return np.column_stack([np.ones(len(seconds)), share, place, turns, meanings])


def around(talk: Talk, values: np.ndarray, reach: float) -> np.ndarray:
    """For each line, the mean within `reach` seconds of it."""
    firsts = talk.ends.searchsorted(talk.starts - reach)
    return _mean(talk, values, firsts, talk.starts.searchsorted(talk.ends + reach))


def _mean(talk: Talk, values: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    seconds = np.maximum(talk.ends - talk.starts, LEVEL_HOP)
    sums, times = (np.insert(x.cumsum(-1), 0, 0, -1) for x in (values.T * seconds, seconds))
    return np.asarray((sums[..., ends] - sums[..., firsts]) / (times[ends] - times[firsts])).T


def housekeeping(talk: Talk, weights: Mapping = WEIGHTS, hints: np.ndarray | int = 0) -> np.ndarray:
    """Two rows: introductions, which also start at `hints`; advertisements, greetings, closings."""
    times = talk.starts
    kinds = (talk.meanings @ weights["kinds"] + weights["offsets"]).argmax(axis=1)
    sponsor, offer, introduction, _, closing = (kinds == kind for kind in range(1, 6))
    until_offer, until_turn = _until(times, offer), _until(times, np.roll(talk.new_turns, -1))
    reach, sponsored = _since(times, talk.new_turns).clip(max=ANNOUNCEMENT), _since(times, sponsor)
    introduced = _since(times, np.logical_or(introduction, hints)) <= reach
    rest = (
        ((kinds > 0) & ~introduction)
        | (sponsored <= reach)
        | ((until_offer <= np.minimum(ANNOUNCEMENT, until_turn)) & ~introduced)
        # Several voices may read one advertisement.
        | (sponsored < np.minimum(_since(times, offer), LONGEST_ADVERTISEMENT - until_offer))
        | (_since(times, closing & (times > 0.75 * times[-1])) < HOUR / 4)
    )
    return np.array([introduced, rest])


def _since(times: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """The time since the last flag, which is infinite before the first."""
    return np.asarray(times - np.maximum.accumulate(np.where(flags, times, -np.inf)))


def _until(times: np.ndarray, flags: np.ndarray) -> np.ndarray:
    return _since(-times[::-1], flags[::-1])[::-1]


def _stretches(
    talk: Talk, length: float, barred: np.ndarray, taken: Sequence[Span]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first and last lines of all that may be passages, and log odds for edges and length."""
    barred = barred | (talk.sizes == 0) | talk.sung
    section = np.cumsum(barred | (talk.pauses > LONGEST_PAUSE))
    # A sentence needs those before it if it is brief, soon points back, or winds up a turn.
    back = [any(bare(x.text) in LEANING for x in line.words[:OPENING_WORDS]) for line in talk.lines]
    winds_up = (_until(talk.starts, talk.new_turns) < CONTEXT) & ~talk.handing_over
    needy = ((talk.sizes <= OPENING_WORDS) | ((back | winds_up) & ~talk.new_turns)) & ~talk.asks
    firsts = np.flatnonzero(~barred & ~needy & (talk.openings >= 0.3))
    shortest = max(SHORTEST, length * 2 / 3) + 2 * BLUR
    longest = min(LONGEST, length * 4 / 3) - BREATH_BEFORE - BREATH_AFTER
    lasts = talk.ends.searchsorted(talk.starts[firsts] + shortest)[:, None] + range(MOST_ENDS_TRIED)
    firsts, lasts = np.repeat(firsts, MOST_ENDS_TRIED), np.minimum(lasts.ravel(), len(barred) - 1)
    starts, ends = talk.starts[firsts], talk.ends[lasts]
    following = np.searchsorted([span.end - BLUR for span in taken], starts, "right")
    free = ends <= np.array([*(span.start + BLUR for span in taken), np.inf])[following]
    closes = talk.finished & ~talk.questions & ~talk.back_channels
    whole = (section[firsts] == section[lasts]) & closes[lasts]
    fits = free & whole & (shortest <= ends - starts) & (ends - starts <= longest)
    firsts, lasts, seconds = firsts[fits], lasts[fits], (ends - starts)[fits]
    # It ends best where a turn does, and worst where one has only begun.
    begun = _since(talk.starts, talk.new_turns) < THOUGHT
    closings = np.append((talk.openings * ~needy - 0.3 * talk.answers)[1:], 0) - begun
    closings[np.append((talk.new_turns | talk.back_channels)[1:], True)] = 1
    edges = 0.5 * (talk.openings[firsts].clip(max=0.6) - 0.5) + 0.4 * (closings[lasts] - 0.5)
    return firsts, lasts, edges - 3 * np.log(seconds / length) ** 2


def _responses(talk: Talk, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many back-channels and reactions each stretch draws, also right after its end."""
    # "Yes." after a question is an answer, and from a lone speaker it is no response.
    listening = talk.back_channels & ~talk.answers & (talk.speakers != np.roll(talk.speakers, 1))
    heard = [talk.lines[x].span for x in np.flatnonzero(listening)]
    times = np.array([x.start for x in merge_spans([*heard, *(x.span for x in talk.reactions)])])
    return np.asarray(times.searchsorted(ends + 2) - times.searchsorted(starts + 2))


def _emphasis(talk: Talk) -> np.ndarray:
    """Each line's level over its speaker's usual one, in decibels."""
    levels = np.array([level_over(talk.evidence.loudness, line.span) for line in talk.lines])
    usual = [np.median(levels[talk.speakers == x]) for x in range(talk.speakers.max() + 1)]
    return np.asarray(levels - np.array(usual)[talk.speakers])


def _reason(talk: Talk, first: int, last: int, emphasis: float, responses: int) -> str:
    reason = "One speaker holds the floor"
    if talk.new_turns[first + 1 : last + 1].any():
        reason = "A question and its answer" if talk.asks[first] else "An exchange between speakers"
    if emphasis >= 1.5:
        reason += "; louder than the speaker usually is"
    times = {1: "once", 2: "twice"}.get(responses, f"{responses} times")
    return f"{reason}; the listener responds {times}." if responses else f"{reason}."
