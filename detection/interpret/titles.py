"""Draft titles and a summary: the phrases that linear models from `recipes.titles` rank first."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from detection.core.events import HotSpot, Span
from detection.interpret.phrases import CLASSES, KINDS, LAST_RESORT, SENTENCE
from detection.interpret.talk import Talk

WEIGHTS = dict(np.load(Path(__file__).with_suffix(".npz")))
WIDEST = {"chapter": 64, "clip": 64, "summary": 240}
OPENING_WORDS, MOST_SENTENCES, LEAST_LOG_ODDS = 50, 3, -0.6
# In seconds: a set-up with its punch line, and how far an advertisement goes on after a sign of it.
JOKE, ADVERTISEMENT = 12.0, 60.0


def chapter_titles(talk: Talk, spans: Sequence[Span]) -> list[str]:
    titles: dict[str, str] = {}
    for number, span in enumerate(spans, 1):
        played = sum(music.overlap(span) for music in talk.music) > 2 * talk.seconds_in(span)
        plain = ["Music", f"Music, part {number}"] if played else [f"Part {number}"]
        drafts = chain(map(talk.phrases.text, _ranked(talk, span, "chapter")), plain)
        title = next((x for x in drafts if x.lower() not in titles), str(number))
        titles[title.lower()] = title
    return list(titles.values())


def clip_title(talk: Talk, spot: HotSpot) -> str:
    """From what earned its longest reaction, if it has one. Empty where it has no words."""
    longest = sorted((x.span for x in spot.reactions), key=lambda x: -x.duration)[:1]
    jokes = [Span(*np.maximum(spot.span.start, [x.start - JOKE, x.start])) for x in longest]
    best = (index for span in [*jokes, spot.span] for index in _ranked(talk, span, "clip"))
    return next(map(talk.phrases.text, best), "")


def summary(talk: Talk) -> str:
    """The best sentence, and other good ones that say something else, in the order spoken."""
    chosen: dict[int, set[str]] = {}
    for index, score in _ranked(talk, Span(0, talk.evidence.duration), "summary").items():
        if len(chosen) == MOST_SENTENCES or (chosen and score < LEAST_LOG_ODDS):
            break
        words = set(talk.phrases.text(index).lower().split())
        if all(len(words & x) < 0.6 * min(len(words), len(x)) for x in chosen.values()):
            chosen[index] = words
    return " ".join(map(talk.phrases.text, sorted(chosen)))


def _ranked(talk: Talk, span: Span, use: str) -> dict[int, float]:
    """The phrases, best first, with the log-odds that a person would keep them."""
    chosen = candidates(talk, span, use)
    scores = cues(talk, span, chosen, WEIGHTS["striking"]) @ WEIGHTS[use] if len(chosen) else []
    return dict(sorted(zip(chosen.tolist(), scores, strict=True), key=lambda x: -x[1]))


def candidates(talk: Talk, span: Span, use: str) -> np.ndarray:
    phrases = talk.phrases
    # An edge may reach a little way into a neighbour's words.
    blur = min(0.3, span.duration / 4)
    lines = talk.ends.searchsorted(span.start + blur), talk.starts.searchsorted(span.end - blur)
    chosen = np.arange(*phrases.lines.searchsorted(lines))
    kinds, times = phrases.kinds[chosen], talk.starts[phrases.lines[chosen]]
    fits = ((kinds == SENTENCE) == (use == "summary")) & (phrases.widths[chosen] <= WIDEST[use])
    if use == "summary":
        signs = talk.starts[phrases.word_lines[phrases.classes == CLASSES.index("$")]]
        fits &= np.equal(*signs.searchsorted([times - ADVERTISEMENT, times + ADVERTISEMENT / 2]))
    better = fits & (kinds != LAST_RESORT)
    return np.asarray(chosen[better if better.any() else fits])


def cues(talk: Talk, span: Span, chosen: np.ndarray, striking: np.ndarray) -> np.ndarray:
    """A row for each phrase: what it is about, where it is said, and how it is built."""
    phrases, classes = talk.phrases, np.eye(len(CLASSES))
    lines, firsts, ends = phrases.lines[chosen], phrases.firsts[chosen], phrases.ends[chosen]
    words, keys = slice(firsts[0] - 1, ends.max()), []
    for terms, rarity, total in ([x[words] for x in table] for table in phrases.terms):
        here = np.bincount(terms)[terms]
        repeated, opening = rarity * np.log(here), np.isin(terms, terms[:OPENING_WORDS])
        keys += [rarity, repeated, repeated * here / total, repeated * opening]
        keys += [rarity * np.log(total / here), rarity * (total == 1)]
    sums = np.column_stack([*(x / max(x.max(), 1) for x in keys), classes[phrases.classes[words]]])
    through, before = sums.cumsum(axis=0)[np.array([ends, firsts]) - firsts[0]]
    telling, counts = np.hsplit(through - before, [len(keys)])
    meanings = talk.meanings[lines[0] : lines[-1] + 1]
    mean = meanings.mean(axis=0)
    likeness = meanings @ np.column_stack([mean, mean - talk.gist, striking])
    likeness = (likeness - likeness.mean(axis=0)) / (likeness.std(axis=0) + 0.01)
    since, width = np.maximum(0, talk.starts[lines] - span.start), phrases.widths[chosen] / 64
    early, speakers = np.exp(-since[:, None] / [25, 150]), talk.speakers[lines]
    edges = classes[phrases.classes[np.add.outer([firsts, ends], [-1, 0, 1])]]
    about = np.sqrt(telling), telling / (ends - firsts)[:, None], likeness[lines - lines[0]]
    where = early, early * talk.asks[lines, None], talk.questions[lines], speakers == speakers[0]
    built = width, np.log(width), ends - firsts == 2, np.eye(len(KINDS))[phrases.kinds[chosen]]
    worded = np.minimum(counts, 2), *edges.reshape(2, len(chosen), -1)
    return np.column_stack([*about, *where, *built, *worded])
