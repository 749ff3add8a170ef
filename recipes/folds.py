"""Programmes for cross-validation, and the command line that fits a paper's engine on them."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from detection.core.detector import Weights
from detection.engines import builtin_path
from recipes.corpus import FOLDS, Corpus
from recipes.mixing.programmes import Programme, mix_programme

SECONDS = 40
# One programme in this many goes through a random room and channel.
HARSH_EVERY = 4
# The kinds of programme that the papers are about; decisions are tuned on these.
BROADCASTS = ("talk", "news")


def fold_programmes(corpus: Corpus, per_fold: int, seed: int) -> Iterator[tuple[int, Programme]]:
    """Each is mixed from one fold alone, so no speaker or artist is heard in two folds."""
    for fold in range(FOLDS):
        _, clips = corpus.split(fold)
        for index in range(per_fold):
            rng = np.random.default_rng([seed, fold, index])
            yield fold, mix_programme(clips, rng, SECONDS, harsh=index % HARSH_EVERY == 0)


def fit_from_command_line(engine: str, fit: Callable[[Corpus, int], Weights]) -> None:
    parser = argparse.ArgumentParser(
        f"python -m recipes.{engine}", description=f"Fit the built-in {engine} detector."
    )
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=builtin_path(engine))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        fit(Corpus.load(arguments.corpus, Path(cache)), arguments.seed).save(arguments.out)
    print(f"Wrote {arguments.out}")
