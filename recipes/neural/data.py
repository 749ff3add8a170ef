"""The hours of programmes that the neural detector is fitted and judged on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detection.whisper.encoder import FeatureEncoder
from recipes.corpus import Corpus
from recipes.mixing.augmentation import augmented
from recipes.neural.shards import LIFELIKE, SHOWS, VOICES, Recipe, Shard, Shards

HELD_OUT_ONE_IN = 4


@dataclass(frozen=True)
class Partition:
    """Speakers and sources that the other part lacks. Each hour is mixed when first asked for."""

    name: str
    corpus: Corpus
    shards: Shards
    seed: int

    def shows(self, hours: int) -> list[Shard]:
        return self._load("shows", SHOWS, hours)

    def voices(self, hours: int) -> list[Shard]:
        return self._load("voices", VOICES, hours)

    def lifelike(self, hours: int) -> list[Shard]:
        return self._load("lifelike", LIFELIKE, hours)

    def _load(self, kind: str, recipe: Recipe, hours: int) -> list[Shard]:
        return self.shards.load(f"{self.name}-{kind}", self.corpus, recipe, hours, self.seed)


def two_parts(
    corpus: Corpus, encoder: FeatureEncoder, cache: Path, seed: int, scale: dict[str, np.ndarray]
) -> tuple[Partition, Partition]:
    """The part that the trial is fitted on, and the part that is held out from it."""
    seen, held = (
        augmented(part, cache / f"added-{seed}-{index}.npz", np.random.default_rng([seed, index]))
        for index, part in enumerate(corpus.hold_out(HELD_OUT_ONE_IN))
    )
    shards = Shards(seen, encoder, cache / "features", scale)
    return Partition("seen", seen, shards, seed), Partition("held", held, shards, seed)
