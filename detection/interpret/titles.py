"""Draft titles and a summary: the phrases that linear models from `recipes.titles` rank first."""

from collections.abc import Container, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from detection.core.events import PASSAGE, HotSpot, Span
from detection.interpret.passages import housekeeping
from detection.interpret.phrases import CLASSES, KINDS, LAST_RESORT, SENTENCE
from detection.interpret.talk import Talk

WEIGHTS = dict(np.load(Path(__file__).with_suffix(".npz")))
WIDEST = {"chapter": 64, "clip": 64, "summary": 300}
OPENING_WORDS, FEWEST_SENTENCES, MOST_SENTENCES = 50, 2, 4
FOR_ANNOUNCING, FOR_CENTRAL, LEAST_LOG_ODDS = 3.0, 2.0, -1.0
# In seconds: a set-up with its punch line, and how late an introduction may start.
JOKE, OPENING = 12.0, 300.0


def chapter_titles(talk: Talk, spans: Sequence[Span]) -> list[str]:
    titles: dict[str, str] = {}
    for number, span in enumerate(spans, 1):
        played = sum(music.overlap(span) for music in talk.music) > 2 * talk.seconds_in(span)
        plain = ["Music", f"Music, part {number}"] if played else [f"Part {number}"]
        drafts = chain(map(talk.phrases.text, _ranked(talk, span, "chapter")[0]), plain)
        title = next((x for x in drafts if x.lower() not in titles), str(number))
        titles[title.lower()] = title
    return list(titles.values())


def clip_title(talk: Talk, spot: HotSpot, taken: Container[str] = ()) -> str:
    """From what earned a hot spot's longest reaction; a passage's is none that is `taken`."""
    longest = sorted((x.span for x in spot.reactions), key=lambda x: -x.duration)[:1]
    jokes = [Span(*np.maximum(spot.span.start, [x.start - JOKE, x.start])) for x in longest]
    spans, taken = ([spot.span], taken) if spot.kind == PASSAGE else ([*jokes, spot.span], ())
    best = (index for span in spans for index in _ranked(talk, span, "clip")[0])
    return next((x for x in map(talk.phrases.text, best) if x not in taken), "")


def summary(talk: Talk) -> str:
    """The introduction's best sentences or, if those are too few, a central one of each third."""
    phrases, whole = talk.phrases, Span(0, talk.evidence.duration)
    found, scores = _ranked(talk, whole, "summary")
    if not len(found):
        return ""
    lines, times = phrases.lines[found], talk.starts[phrases.lines[found]]
    words = list(map(slice, phrases.firsts[found], phrases.ends[found]))
    # It soon speaks of the episode, and has a word that is not a common one.
    tells = ["y" in phrases.letters[x][:5] and phrases.terms[0][1][x].any() for x in words]
    announces = (times < OPENING) & tells
    introduced, barred = housekeeping(talk, hints=np.bincount(lines, announces, len(talk.lines)))
    scores = np.where(barred[lines], -np.inf, scores + FOR_ANNOUNCING * announces)
    good = np.flatnonzero(introduced[lines] & (times < OPENING) & (scores > LEAST_LOG_ODDS))
    chosen = good[np.argsort(-scores[good])[:MOST_SENTENCES]]
    if len(chosen) < FEWEST_SENTENCES:
        scores += FOR_CENTRAL * talk.meanings[lines] @ talk.gist / (talk.gist @ talk.gist + 1e-9)
        verbless = np.array([set("xvq").isdisjoint(phrases.letters[x]) for x in words])
        # What comes before an early greeting is an advertisement or a teaser.
        hello = talk.starts[(barred & (talk.starts < min(OPENING, whole.middle))).argmax()]
        scores[(verbless & ~verbless.all()) | (times < hello)] = -np.inf
        order = np.argsort(-scores)[: np.isfinite(scores).sum()]
        chosen = np.append(chosen, order[np.unique(3 * times[order] // whole.end, True)[1]])
    return " ".join(dict.fromkeys(map(phrases.text, np.sort(found[chosen]))))


def _ranked(talk: Talk, span: Span, use: str) -> tuple[np.ndarray, np.ndarray]:
    """The phrases, best first, and the log-odds that a person would keep them."""
    chosen = candidates(talk, span, use)
    scores = cues(talk, span, chosen, WEIGHTS["striking"]) @ WEIGHTS[use] if len(chosen) else []
    return chosen[np.argsort(np.negative(scores), kind="stable")], np.sort(scores)[::-1]


def candidates(talk: Talk, span: Span, use: str) -> np.ndarray:
    phrases = talk.phrases
    # An edge may reach a little way into a neighbour's words.
    blur = min(0.3, span.duration / 4)
    lines = talk.ends.searchsorted(span.start + blur), talk.starts.searchsorted(span.end - blur)
    chosen = np.arange(*phrases.lines.searchsorted(lines))
    kinds = phrases.kinds[chosen]
    fits = ((kinds == SENTENCE) == (use == "summary")) & (phrases.widths[chosen] <= WIDEST[use])
    # Only the last place where it is said gets a phrase, so that no clip needs to know another's.
    better = fits & (kinds != LAST_RESORT) & ~(phrases.said_again[chosen] & (use == "clip"))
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
