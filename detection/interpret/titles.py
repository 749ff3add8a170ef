"""Draft titles and a summary, chosen and trimmed from what was said."""

import re
from collections.abc import Sequence

import numpy as np

from detection.core.events import HotSpot, Span
from detection.interpret.talk import Talk
from detection.interpret.topics import TERM, rarity, stem
from detection.speech.lexicon import ACKNOWLEDGING, OPENING, bare

LONGEST_TITLE = 60
OPENING_LINES = 2
LEAST_SUBJECT_RARITY = 0.7
# About two uses of a fairly rare word.
LEAST_TITLE_WEIGHT = 0.9


def chapter_titles(talk: Talk, spans: Sequence[Span]) -> list[str]:
    used: set[int] = set()
    numbered = enumerate(spans, 1)
    return [_title(talk, x, used) or _plain_title(talk, x, number) for number, x in numbered]


def clip_title(talk: Talk, spot: HotSpot) -> str:
    """Empty where it has no words."""
    return _first_words(talk, *talk.starts.searchsorted([spot.span.start, spot.span.end]))


def summary(talk: Talk, chapters: Sequence[Span]) -> str:
    return " ".join(
        _first_words(talk, *talk.starts.searchsorted([x.start, x.end])) for x in chapters
    )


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
