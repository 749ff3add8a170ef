"""Fits the built-in neural detector: `python -m detection.training.neural CORPUS`.

A first fit leaves out one fold of speakers and sources, on which the rules are then chosen.
A second, gentler one goes on with all of the train split, since some labels have few sources.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from platformdirs import user_cache_path

from detection.engines import builtin_path
from detection.events import TOKEN
from detection.rules import LabelRule, Rules
from detection.runtime import Runtime
from detection.training.corpus import Corpus
from detection.training.neural_data import SOUNDS, Shard, load_shard
from detection.training.neural_head import Network, disturbed, feature_scale, fit_network
from detection.training.neural_voices import fit_voices
from detection.training.thresholds import Trial, choose_rule
from detection.weights import Weights
from detection.whisper.encoder import HOP, Encoder

# The fold with the most even share of the scarce labels.
HELD_OUT_FOLD = 1
# Each hour of programmes is mixed from its own number.
FIRST_HOURS = range(100, 120)
HELD_OUT_HOURS = range(4)
LIFELIKE_HOURS = range(10, 15)
FINAL_HOURS = range(200, 216)
# Generous, because words or a held vowel must still confirm a token. On the held-out fold, a word
# of the lexicon was right down to this score.
TOKEN_CANDIDATES = LabelRule(0.1, hold=0.5, smoothing=0.3, max_gap=0.2, min_length=0.3)


def fit(corpus: Corpus, encoder: Encoder, cache: Path, seed: int) -> Weights:
    def hours(clips: Corpus, numbers: range, lifelike: bool = False) -> list[Shard]:
        return [
            load_shard(clips, encoder, cache, 1000 * seed + x, lifelike=lifelike) for x in numbers
        ]

    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    rest, held_out = corpus.split(HELD_OUT_FOLD)
    shards = hours(rest, FIRST_HOURS)
    network, scale = Network(), feature_scale(shards)
    fit_network(network, shards, scale, epochs=7, rate=5e-3, rng=rng)
    lifelike = hours(held_out.with_talkative_voices(), LIFELIKE_HOURS, lifelike=True)
    rules = _choose_rules(network, scale, lifelike)
    shards += hours(held_out, HELD_OUT_HOURS) + hours(corpus, FINAL_HOURS)
    fit_network(network, shards, scale, epochs=5, rate=3e-3, rng=rng)
    voices = fit_voices(shards, scale, steps=1000, rng=rng)
    return Weights("neural", scale | network.arrays() | voices, rules, name="neural")


def _choose_rules(network: Network, scale: dict[str, np.ndarray], shards: Sequence[Shard]) -> Rules:
    network.eval()
    with torch.no_grad():
        logits = [network(disturbed(np.array(shard.features), scale, 0)) for shard in shards]
    network.train()
    scores = torch.cat(logits).sigmoid().numpy()
    targets = np.concatenate([shard.targets for shard in shards])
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
        help="takes 9 GB; empty it after changing the corpus, the mixer or the encoder",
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
