"""Chapters: the whole recording, cut where the topic, the speakers or a jingle say so."""

import math
import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from detection.core.events import Chapter, Span, subtract_spans
from detection.interpret.talk import Talk
from detection.interpret.topics import TERM, rarity, stem
from detection.speech.lexicon import ACKNOWLEDGING, OPENING, bare

# All in seconds.
SHORTEST = 30.0
SHORTEST_JINGLE = 2.0
LONG_PAUSE = 5.0
LEAST_STRENGTH, CLEAR_STRENGTH, JINGLE_STRENGTH = 0.55, 1.2, 3.0
LONGEST_TITLE = 60
OPENING_LINES = 2
LEAST_SUBJECT_RARITY = 0.7
# About two uses of a fairly rare word.
LEAST_TITLE_WEIGHT = 0.9
# So many speakers, those who talk most, are told apart when comparing who speaks.
MOST_SPEAKERS = 12


def find_chapters(talk: Talk, starts: Iterable[float] | None = None) -> list[Chapter]:
    """In order, from 0 to the end without a gap. Titles are drafts.

    With `starts`, the chapters start there and at 0, and only their titles are found.
    """
    duration = talk.evidence.duration
    if duration <= 0:
        return []
    cuts = _cuts(talk) if starts is None else sorted({x for x in starts if 0 < x < duration})
    edges = [0.0, *cuts, round(duration, 3)]
    used: set[int] = set()
    return [
        Chapter(span, _title(talk, span, used) or _plain_title(talk, span, number))
        for number, span in enumerate((Span(*pair) for pair in pairwise(edges)), 1)
    ]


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


def _title(talk: Talk, span: Span, used: set[int]) -> str:
    """Its question, or the phrases that it says most and the others least; `used` has theirs."""
    topics = talk.topics
    first, end = talk.starts.searchsorted([span.start, span.end]).tolist()
    if question := _opening_question(talk, first, end):
        return question
    uses = topics.uses(first, end)
    stems = topics.stems[uses]
    here = np.bincount(stems)[stems]
    # Said once, a rare word is as likely misheard as telling.
    weights = topics.weights[uses] * np.sqrt(here / topics.counts[stems]) * (here > 1)
    if talk.language == "en":
        # Verbs and adverbs name no subject.
        weights *= [0.3 if topics.terms[use].endswith(("ed", "ly")) else 1 for use in uses]
    phrases: list[str] = []
    covered: set[str] = set()
    for use in topics.strongest(uses, weights, LEAST_TITLE_WEIGHT)[:12]:
        if topics.stems[use] in used or stem(topics.terms[use]) in covered:
            continue
        phrase = _phrase(talk, uses[stems == topics.stems[use]][:12])
        words = {stem(term) for term in TERM.findall(phrase.lower())}
        if words & covered or len(", ".join([*phrases, phrase])) > LONGEST_TITLE:
            continue
        if not phrases:
            used.add(int(topics.stems[use]))
        phrases.append(phrase)
        covered |= words
        if len(phrases) == 3:
            break
    if len(phrases) < 2:
        return _first_words(talk, first, end)
    title = ", ".join(phrases)
    return title[0].upper() + title[1:]


def _opening_question(talk: Talk, first: int, end: int) -> str:
    """An interviewer's question says what follows, if it is brief and names a subject."""
    for index in range(first, min(first + OPENING_LINES, end)):
        weights = talk.topics.weights[talk.topics.uses(index, index + 1)]
        if talk.asks[index] and weights.max(initial=0) >= LEAST_SUBJECT_RARITY:
            question = _first_words(talk, index, index + 1)
            return question if question.endswith(("?", "？")) else ""
    return ""


def _phrase(talk: Talk, uses: np.ndarray) -> str:
    """A word with the neighbour that it usually has, as in "mechanical engineering"."""
    topics = talk.topics
    pairs: dict[str, list[str]] = {}
    for use in uses.tolist():
        term, text = re.escape(topics.terms[use]), topics.texts[topics.lines[use]]
        for pattern in (rf"\b([^\W\d]+) {term}\b", rf"\b{term} ([^\W\d]+)\b(?!['’])"):
            if found := re.search(pattern, text, re.IGNORECASE):
                named = found.start() > 0 and found[0].istitle() and len(found[1]) > 2
                if named or rarity(found[1].lower(), talk.language) > 0.1:
                    pairs.setdefault(found[0].lower(), []).extend([found[0]] * (1 + named))
    usual = max(pairs.values(), key=len, default=[])
    return usual[0] if len(usual) >= max(2, len(uses) / 3) else topics.spelling(uses[0])


def _first_words(talk: Talk, first: int, end: int) -> str:
    """The start of the first sentence that says something."""
    said = [line for line in talk.lines[first:end] if line.words]
    if not said:
        return ""
    words = [x.text for x in next((x for x in said if len(x.words) >= 5), said[0]).words]
    while len(words) > 1 and bare(words[0]) in OPENING | ACKNOWLEDGING:
        words.pop(0)
    whole = len(words)
    while len(words) > 1 and len("".join(words)) > LONGEST_TITLE:
        words.pop()
    title = "".join(words).strip(" .,。、")[:LONGEST_TITLE] + "…" * (len(words) < whole)
    return title[:1].upper() + title[1:]


def _plain_title(talk: Talk, span: Span, number: int) -> str:
    spoken = talk.seconds_in(span)
    played = sum(music.overlap(span) for music in talk.music)
    return "Music" if played > 2 * spoken else f"Part {number}"
