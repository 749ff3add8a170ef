"""Fits what passages are chosen by: `python -m recipes.passages CORPUS`.

One logistic regression tells the lines that an editor picked from the rest. A few hundred picks
are too few to weigh every dimension of an embedding, so it sees only some directions: one for each
kind of sentence in `passages.toml`, and the one in which other episodes' picks lie. A second
regression tells housekeeping from talk.
"""

import argparse
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from detection.core.runtime import Runtime
from detection.core.transcript import EMBEDDING_SIZE
from detection.interpret.passages import (
    THOUGHT,
    TOP_SCORE,
    WEIGHTS_FILE,
    around,
    cues,
    find_passages,
)
from detection.speech.embeddings import embed
from recipes.corpus import FOLDS
from recipes.episodes import Episode, episodes

WRITTEN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
# Neighbouring lines are much alike, so only one in this many stands for the ordinary ones.
EVERY = 6
# A written example of housekeeping counts for this many from the corpus, which has two shows.
WRITTEN_WEIGHT = 8
# The scores of an episode's median line and of its best, on the scale of hot spots.
FILLER, BEST = 0.17, 0.66
# Someone listens to this many seconds of passages, best first.
LISTENED = 300


@dataclass(frozen=True, eq=False)
class Lines:
    """The mean cues around an episode's picked lines and some others, and its picks' meaning."""

    cues: np.ndarray
    picked: np.ndarray
    weights: np.ndarray
    direction: np.ndarray

    @classmethod
    def of(cls, episode: Episode) -> "Lines":
        talk = episode.talk
        rows, middles, seconds = cues(talk), (talk.starts + talk.ends) / 2, talk.ends - talk.starts
        inside = [seconds * (x.start < middles) * (middles < x.end) for x in episode.picks]
        # A long pick counts no more than a short one, nor a long teaser in proportion.
        shares = np.sum([x / x.sum() for x in inside if x.any()], axis=0) / np.sqrt(len(inside))
        picks, others = np.flatnonzero(shares), np.arange(0, len(rows), EVERY)
        weights = np.concatenate([shares[picks], 20 * seconds[others] / seconds[others].sum()])
        # A teaser's lines by the host are questions and praise, which stand for no passage.
        guest, meanings = rows[:, 1] > 0.8, rows[:, -EMBEDDING_SIZE:]
        usual = np.average(meanings, 0, seconds * guest)
        return cls(
            around(talk, rows, THOUGHT)[np.concatenate([picks, others])],
            np.arange(len(weights)) < len(picks),
            weights,
            (shares * guest) @ (meanings - usual),
        )


def meanings_of(sentences: str) -> np.ndarray:
    vectors = embed(sentences.strip().splitlines(), Runtime(threads=1)).astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def fit_merit(lines: Sequence[Lines], kinds: np.ndarray) -> np.ndarray:
    """A weight for each of `cues`, of which the first is constant."""
    picked = np.sum([x.direction for x in lines], axis=0)
    rows = []
    for x in lines:
        plain, meanings = np.hsplit(x.cues[:, 1:], [-EMBEDDING_SIZE])
        rows.append(np.column_stack([plain, meanings @ kinds.T, meanings @ (picked - x.direction)]))
    table = np.vstack(rows)
    model = LogisticRegression(C=0.03).fit(
        (table - table.mean(axis=0)) / table.std(axis=0),
        np.concatenate([x.picked for x in lines]),
        np.concatenate([x.weights for x in lines]),
    )
    plain, directions = np.split(model.coef_[0] / table.std(axis=0), [-len(kinds) - 1])
    weights = np.concatenate([[0], plain, directions @ np.vstack([kinds, picked])])
    merits = [x.cues[~x.picked] @ weights for x in lines]
    median, best = np.median([np.quantile(x, [0.5, 0.99]) for x in merits], axis=0)
    low, high = logit(np.array([FILLER, BEST]) / TOP_SCORE)
    weights[0] = low * (best - median) / (high - low) - median
    return np.asarray(weights * (high - low) / (best - median), np.float32)


def fit_housekeeping(shows: Sequence[Episode]) -> dict[str, np.ndarray]:
    """Kind 0 is talk."""
    kinds = list(WRITTEN["housekeeping"].values())
    patterns = [re.compile(kind["pattern"]) for kind in kinds]
    rows, labels, weights = [], [], []
    for label, kind in enumerate(kinds, 1):
        rows.append(meanings_of(kind["sentences"]))
        labels += [label] * len(rows[-1])
        weights += [WRITTEN_WEIGHT] * len(rows[-1])
    for talk in (episode.talk for episode in shows):
        texts = [line.text.lower() for line in talk.lines]
        found = np.array(
            [next((n for n, x in enumerate(patterns, 1) if x.search(text)), 0) for text in texts]
        )
        used = (found > 0) | (np.arange(len(found)) % EVERY == 0)
        rows.append(talk.meanings[used])
        labels += found[used].tolist()
        weights += [1] * used.sum()
    model = LogisticRegression(C=3, max_iter=300).fit(np.vstack(rows), labels, weights)
    return {
        "kinds": model.coef_.T.astype(np.float32),
        "offsets": model.intercept_.astype(np.float32),
    }


def recall(episode: Episode, weights: dict[str, np.ndarray]) -> float:
    """The share of its picks of which a passage that is listened to holds half, or 20 s."""
    left, found = float(LISTENED), set()
    for span in (x.span for x in find_passages(episode.talk, weights=weights)):
        end = min(span.end, span.start + left)
        for pick in episode.picks:
            if min(pick.end, end) - max(pick.start, span.start) >= min(20, pick.duration / 2):
                found.add(pick)
        left -= span.duration
    return len(found) / len(episode.picks)


def fit(picked: Sequence[Episode], others: Sequence[Episode]) -> dict[str, np.ndarray]:
    weights = fit_housekeeping([*picked, *others])
    lines = [Lines.of(x) for x in picked]
    kinds = np.array([meanings_of(x).mean(axis=0) for x in WRITTEN["kinds"].values()])
    recalls = []
    for fold in range(FOLDS):
        merit = fit_merit([x for at, x in enumerate(lines) if at % FOLDS != fold], kinds)
        recalls += [recall(x, weights | {"merit": merit}) for x in picked[fold::FOLDS]]
    error = np.std(recalls) / np.sqrt(len(recalls))
    print(f"Cross-validated recall {np.mean(recalls):.3f} ± {error:.3f} in {len(recalls)} episodes")
    return weights | {"merit": fit_merit(lines, kinds)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m recipes.passages", description="Fit passages.")
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    arguments = parser.parse_args()
    weights = fit(*(list(episodes(arguments.corpus, x)) for x in ("picks", "chapters")))
    np.savez(arguments.out, allow_pickle=False, **weights)
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
