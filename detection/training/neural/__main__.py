"""Fits the built-in neural detector: `python -m detection.training.neural CORPUS`.

A trial head is fitted on three quarters of the speakers and sources, and the rules are chosen on
the rest. The fit then goes on with all of them, and ends with more of the hard sounds. Each stage
is kept in the cache, so a run that was stopped goes on where it was.
"""

import argparse
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from platformdirs import user_cache_path

from detection.core.archive import written_whole
from detection.core.events import BACKGROUNDS, TOKEN
from detection.core.rules import LabelRule, Rules
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines import builtin_path
from detection.engines.neural.needs import NEWEST
from detection.training.corpus import Corpus
from detection.training.neural.data import Part, hard_shows, two_parts
from detection.training.neural.head import (
    Network,
    fit_network,
    in_precision,
    layer_arrays,
    standardised,
)
from detection.training.neural.shards import SOUNDS, Shard
from detection.training.neural.voices import VoiceNetwork, fit_voices
from detection.training.thresholds import Trial, choose_rule
from detection.whisper.encoder import HOP, Encoder

Module = TypeVar("Module", bound=torch.nn.Module)

# Hours of each kind of programme, from the trial's part and from the part that is held out.
SHOW_HOURS, VOICE_HOURS, LIFELIKE_HOURS = (36, 14), (14, 5), 5
TRIAL_STEPS, WHOLE_STEPS, HARD_STEPS, VOICE_STEPS = 4000, 10000, 7500, 6000
CHIME_HOURS, CHIME_STEPS, CHIME_RATE = 2, 2000, 1e-3
# Generous, because words or a held vowel must still confirm a token. On the held-out part, a word
# of the lexicon was right down to this score.
TOKEN_CANDIDATES = LabelRule(0.1, hold=0.5, smoothing=0.3, max_gap=0.2, min_length=0.3, sure=0.5)
# Mixup keeps even a plain sound's score near 0.8, and one of a new kind scores less.
HIGHEST_THRESHOLD = 0.6
# Lower, since the three share one sound's score and the room-tone rules guard plain talk.
HIGHEST_FOR_BACKGROUNDS = 0.5
# With less talk over it, a sound that never stops is what was recorded, and no room tone.
LEAST_TALK = 0.2


def fit(seen: Part, held: Part, cache: Path, seed: int) -> Weights:
    def stage(name: str, network: Module, fit: Callable, shards: list[Shard], steps: int) -> Module:
        path = cache / f"{name}-{seed}.pt"
        if not path.exists():
            fit(network, shards, steps=steps, rng=np.random.default_rng([seed, steps]))
            with written_whole(path) as file:
                torch.save(network.state_dict(), file)
        network.load_state_dict(torch.load(path))
        # Whether a stage was fitted or read must not change the next.
        torch.manual_seed(seed)
        return network.eval()

    torch.manual_seed(seed)
    shows = seen.shows(SHOW_HOURS[0])
    head = stage("trial", Network(), fit_network, shows, TRIAL_STEPS)
    rules = choose_rules(head, held.lifelike(LIFELIKE_HOURS))
    shows += held.shows(SHOW_HOURS[1])
    head = stage("head", head, fit_network, shows, WHOLE_STEPS)
    hard = hard_shows(seen, held, cache)
    head = stage("hard", head, fit_network, [*shows, *hard, *hard], HARD_STEPS)
    with_chimes = [*shows, *hard, *hard, *seen.chimes(CHIME_HOURS)]
    head = stage("chimes", head, partial(fit_network, rate=CHIME_RATE), with_chimes, CHIME_STEPS)
    talk = [*shows, *seen.voices(VOICE_HOURS[0]), *held.voices(VOICE_HOURS[1])]
    voices = stage("voices", VoiceNetwork(), fit_voices, talk, VOICE_STEPS)
    arrays = seen.shards.scale | layer_arrays(head.layers() | voices.layers())
    return Weights("neural", arrays, rules, asdict(NEWEST), name="neural")


def choose_rules(network: Network, unseen: list[Shard]) -> Rules:
    with torch.no_grad(), in_precision():
        logits = torch.cat([network(standardised(list(shard.features))) for shard in unseen])
    scores, targets = logits.sigmoid().numpy(), np.concatenate([x.targets for x in unseen])
    rules = {}
    for index, label in enumerate(SOUNDS):
        trial = Trial.of(label, HOP, scores[..., index], targets[..., index])
        if label in BACKGROUNDS:
            rule = choose_rule(trial, HIGHEST_FOR_BACKGROUNDS)
            rules[label] = replace(rule, least_talk=LEAST_TALK)
        else:
            rules[label] = (
                TOKEN_CANDIDATES if label == TOKEN else choose_rule(trial, HIGHEST_THRESHOLD)
            )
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
        help="takes 10 GB; empty it after changing the corpus, the mixer or the encoder",
    )
    options = parser.parse_args()
    # One thread gives the same sums on any number of cores.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    corpus = Corpus.load(options.corpus, options.cache / "clips")
    encoder = Encoder(Runtime(), NEWEST.feature_set)
    parts = two_parts(corpus, encoder, options.cache, options.seed)
    fit(*parts, options.cache, options.seed).save(options.out)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
