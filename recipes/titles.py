"""Fits the models that rank phrases as titles and sentences for a summary.

Each starts from a regression on the words that a phrase shares with the publisher's heading. That
knows nothing of what reads well, so it is refitted on `titles_labels.json`: which of the phrases
that it ranked first could stay as they are. Those are model-labelled, and stored as checksums.
"""

import argparse
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from detection.core.events import Span
from detection.interpret import titles
from detection.interpret.titles import candidates, cues
from recipes.episodes import Episode, episodes

WEIGHTS = Path(titles.__file__).with_suffix(".npz")
LABELS = Path(__file__).with_name("titles_labels.json")
PASSAGE = 60.0
# Only so many episodes with picks have labels.
LABELLED_EPISODES = 50


@dataclass(frozen=True)
class Stretch:
    """`texts` and the rows of `cues` are its candidates."""

    episode: str
    start: float
    heading: str
    texts: list[str]
    cues: np.ndarray

    def checksum(self, text: str) -> str:
        key = f"{self.episode} {self.start:.0f} {text.lower().rstrip('.?!')}"
        return f"{zlib.crc32(key.encode()):08x}"


def stretches(found: Iterable[Episode], use: str, striking: np.ndarray) -> Iterator[Stretch]:
    for episode in found:
        talk, starts = episode.talk, sorted(episode.chapters)
        headings = " ".join(episode.chapters.values())
        spans = {
            "chapter": map(Span, starts, [*starts[1:], talk.evidence.duration]),
            "clip": (Span(x.middle - PASSAGE / 2, x.middle + PASSAGE / 2) for x in episode.picks),
            "summary": [Span(0, talk.evidence.duration)],
        }
        for span in spans[use]:
            chosen = candidates(talk, span, use)
            heading = headings if use == "summary" else episode.chapters.get(span.start, "")
            if len(chosen):
                texts = [talk.phrases.text(index) for index in chosen]
                values = cues(talk, span, chosen, striking)
                yield Stretch(episode.name, span.start, heading, texts, values)


def likeness(text: str, heading: str) -> float:
    """The Dice coefficient of their longer words' stems."""
    one, other = ({x[:5] for x in re.findall(r"\w{4,}", y.lower())} for y in (text, heading))
    return 2 * len(one & other) / max(1, len(one) + len(other))


def fit_headings(found: list[Stretch]) -> np.ndarray:
    """Weights whose scores have a standard deviation of 1."""
    headed = [x for x in found if x.heading]
    values = np.vstack([x.cues - x.cues.mean(axis=0) for x in headed])
    target = [likeness(text, x.heading) for x in headed for text in x.texts]
    weights = Ridge(100).fit(values, target).coef_
    return np.asarray(weights / (values @ weights).std())


def fit_labels(found: list[Stretch], prior: np.ndarray, labels: dict[str, str]) -> np.ndarray:
    kept = {x: name == "kept" for name, checksums in labels.items() for x in checksums.split()}
    rows = [
        (values, kept[checksum], x.episode, number)
        for number, x in enumerate(found)
        for checksum, values in zip(map(x.checksum, x.texts), x.cues, strict=True)
        if checksum in kept
    ]
    values, target, groups, numbers = map(np.array, zip(*rows, strict=True))
    model = LogisticRegression(C=0.15, fit_intercept=False, max_iter=500)
    values = np.column_stack([values, values @ prior])
    folds = GroupKFold(5).split(values, groups=groups)
    scores = cross_val_predict(model, values, target, cv=folds, method="predict_proba")[:, 1]
    firsts = [target[numbers == x][scores[numbers == x].argmax()] for x in set(numbers)]
    print(f"{target.mean():.2f} of {len(target)} kept; held out, {np.mean(firsts):.2f} of the best")
    weights = model.fit(values, target).coef_[0]
    return np.asarray(weights[:-1] + weights[-1] * prior)


def fit_striking(picked: list[Episode]) -> np.ndarray:
    """The direction in which the meanings of the editors' picks differ from the talk around."""
    differences = []
    for episode in picked:
        talk = episode.talk
        for pick in episode.picks:
            away = abs((talk.starts + talk.ends) / 2 - pick.middle) - pick.duration / 2
            inside, around = ((away < x) & (talk.sizes > 4) for x in (0, 2 * PASSAGE))
            if inside.any():
                differences.append(talk.meanings[inside].mean(0) - talk.meanings[around].mean(0))
    mean = np.mean(differences, axis=0)
    return np.asarray(mean / np.linalg.norm(mean))


def fit(chaptered: list[Episode], picked: list[Episode]) -> dict[str, np.ndarray]:
    labels, striking = json.loads(LABELS.read_bytes()), fit_striking(picked)
    found = {use: list(stretches(chaptered + picked, use, striking)) for use in labels}
    chapter = fit_labels(found["chapter"], fit_headings(found["chapter"]), labels["chapter"])
    clip = fit_labels(found["clip"], chapter, labels["clip"])
    summary = fit_labels(found["summary"], fit_headings(found["summary"]), labels["summary"])
    return {"striking": striking, "chapter": chapter, "clip": clip, "summary": summary}


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m recipes.titles", description=__doc__)
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    corpus = parser.parse_args().corpus
    picked = list(islice(episodes(corpus, "picks"), LABELLED_EPISODES))
    np.savez(WEIGHTS, allow_pickle=False, **fit(list(episodes(corpus, "chapters")), picked))
    print(f"Wrote {WEIGHTS}")
