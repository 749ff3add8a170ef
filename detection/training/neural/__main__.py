"""Fits the built-in neural detector: `python -m detection.training.neural CORPUS`.

Some labels have so few sources that no single fold could choose their rules. So a trial head is
fitted on each half of the sources and scored on the other, and the shipped head on all of them.
"""

import argparse
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from platformdirs import user_cache_path

from detection.core.events import TOKEN
from detection.core.rules import LabelRule, Rules
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines import builtin_path
from detection.training.corpus import Corpus
from detection.training.neural.shards import SOUNDS, Shard, load_shard
from detection.training.neural.head import disturbed, feature_scale, fit_network
from detection.training.neural.voices import fit_voices
from detection.training.thresholds import Trial, choose_rule
from detection.whisper.encoder import HOP, Encoder

# Hours of programmes: from each half to fit on, from each half to score on, and from the whole.
HALF_HOURS, LIFELIKE_HOURS, WHOLE_HOURS = 12, 4, 30
TRIAL_STEPS, FINAL_STEPS, VOICE_STEPS = 3000, 11000, 1500
# Generous, because words or a held vowel must still confirm a token. On the held-out fold, a word
# of the lexicon was right down to this score.
TOKEN_CANDIDATES = LabelRule(0.1, hold=0.5, smoothing=0.3, max_gap=0.2, min_length=0.3)


def fit(corpus: Corpus, encoder: Encoder, cache: Path, seed: int) -> Weights:
    # Each hour is mixed from its own number.
    numbers = count(1000 * seed)

    def mix(clips: Corpus, hours: int, lifelike: bool = False) -> list[Shard]:
        return [
            load_shard(clips, encoder, cache, number, lifelike=lifelike)
            for number in islice(numbers, hours)
        ]

    halves = [mix(half, HALF_HOURS) for half in corpus.halves()]
    lifelike = [mix(x.with_talkative_voices(), LIFELIKE_HOURS, True) for x in corpus.halves()]
    shards = [*halves[0], *halves[1], *mix(corpus, WHOLE_HOURS)]
    scale = feature_scale(shards)
    rules = _choose_rules(zip(halves, lifelike[::-1], strict=True), scale, _seeded(seed))
    voices = fit_voices(shards, scale, steps=VOICE_STEPS, rng=_seeded(seed))
    network = fit_network(shards, scale, steps=FINAL_STEPS, rng=_seeded(seed))
    return Weights("neural", scale | network.arrays() | voices, rules, name="neural")


def _seeded(seed: int) -> np.random.Generator:
    """Each stage starts afresh, so that changing one leaves the others' results alone."""
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def _choose_rules(
    trials: Iterable[tuple[list[Shard], list[Shard]]],
    scale: dict[str, np.ndarray],
    rng: np.random.Generator,
) -> Rules:
    """Each trial has the shards to fit on and those to score on."""
    logits, truths = [], []
    for seen, unseen in trials:
        network = fit_network(seen, scale, steps=TRIAL_STEPS, rng=rng)
        with torch.no_grad():
            logits += [network(disturbed(list(shard.features), scale, 0)) for shard in unseen]
        truths += [shard.targets for shard in unseen]
    scores, targets = torch.cat(logits).sigmoid().numpy(), np.concatenate(truths)
    rules = {}
    for index, label in enumerate(SOUNDS):
        trial = Trial.of(label, HOP, scores[..., index], targets[..., index])
        rules[label] = TOKEN_CANDIDATES if label == TOKEN else choose_rule(trial)
        segments, _ = trial.counts(rules[label])
        figures = f"precision {segments.precision or 0:.3f}, recall {segments.recall or 0:.3f}"
        print(f"{label}: held-out {figures} with {rules[label]}", flush=True)
    return Rules(rules)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the built-in neural detector.")
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=builtin_path("neural"))
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache_path("aedweb") / "training",
        help="takes 12 GB; empty it after changing the corpus, the mixer or the encoder",
    )
    options = parser.parse_args()
    # One thread gives the same sums on any number of cores.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    corpus = Corpus.load(options.corpus, options.cache / "clips")
    encoder = Encoder(Runtime(options.cache / "models"))
    fit(corpus, encoder, options.cache / "features", options.seed).save(options.out)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
