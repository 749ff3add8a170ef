"""Fits the built-in neural detector: `python -m recipes.neural CORPUS`.

A trial head is fitted on three quarters of the speakers and sources, and the rules are chosen on
the rest. The fit then goes on with all of them. Each stage is kept in the cache, so a run that was
stopped goes on where it was.

With `--earlier`, the head is paired with an earlier detector's, whose voice embeddings are kept:
with new ones, people who were named in old analyses are not recognised in new ones.
"""

import argparse
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from platformdirs import user_cache_path

from detection.core.detector import Weights
from detection.core.events import APPLAUSE, BACKGROUNDS
from detection.core.runtime import Runtime
from detection.engines import builtin_path
from detection.engines.neural.head import EXTRAS, array_shapes
from detection.whisper.encoder import FeatureEncoder
from recipes.corpus import Corpus
from recipes.files import written_whole
from recipes.neural.data import Partition, two_parts
from recipes.neural.head import NEWEST, Network, fit_network, layer_arrays
from recipes.neural.rules import choose_rules
from recipes.neural.shards import Shard
from recipes.neural.voices import VoiceNetwork, fit_voices

Module = TypeVar("Module", bound=torch.nn.Module)

# Hours of each kind of programme, from the trial's part and from the part that is held out.
SHOW_HOURS, VOICE_HOURS, LIFELIKE_HOURS = (60, 22), (12, 4), 6
TRIAL_STEPS, WHOLE_STEPS, VOICE_STEPS = 6000, 19000, 9000
# Added to the gender's logit. Held-out women and men are then mistaken equally often.
FEMALE_LEAN = 0.4
# The earlier head's share of a logit, where it is not half. It has heard few real audiences, and
# more backgrounds.
EARLIER_SHARES = {APPLAUSE: 0.0, **dict.fromkeys(BACKGROUNDS, 1.0)}


def fit(
    seen: Partition, held: Partition, cache: Path, seed: int, earlier: Weights | None
) -> Weights:
    def stage(name: str, network: Module, fit: Callable, shards: list[Shard], steps: int) -> Module:
        path = cache / f"{name}-{seed}.pt"
        if not path.exists():
            # Whether an earlier stage was fitted or read must not change this one.
            torch.manual_seed(seed)
            fit(network, shards, steps=steps, rng=np.random.default_rng([seed, steps]))
            with written_whole(path) as file:
                torch.save(network.state_dict(), file)
        network.load_state_dict(torch.load(path))
        return network.eval()

    torch.manual_seed(seed)
    head, trial_shows = Network(), seen.shows(SHOW_HOURS[0])
    stage("trial", head, fit_network, trial_shows, TRIAL_STEPS)
    rules = choose_rules(head, held.lifelike(LIFELIKE_HOURS))
    shows = trial_shows + held.shows(SHOW_HOURS[1])
    layers = stage("head", head, fit_network, shows, WHOLE_STEPS).layers()
    if not earlier:
        talk = [*shows, *seen.voices(VOICE_HOURS[0]), *held.voices(VOICE_HOURS[1])]
        layers |= stage("voices", VoiceNetwork(), fit_voices, talk, VOICE_STEPS).layers()
    arrays = seen.shards.scale | layer_arrays(layers)
    weights = Weights("neural", arrays, rules, asdict(NEWEST), name="neural")
    weights = paired(weights, earlier) if earlier else weights
    weights.arrays["output_bias"][-1] += FEMALE_LEAN
    return weights


def paired(new: Weights, earlier: Weights) -> Weights:
    """The mean of both heads' logits, but for the labels that one of them knows better."""
    spec = replace(NEWEST, head=3)
    names = (*new.labels, *EXTRAS[spec.head])
    share = np.array([EARLIER_SHARES.get(name, 0.5) for name in names], np.float16)
    arrays = {**earlier.arrays, **new.arrays}
    own, other = new.arrays, earlier.arrays
    arrays["output"] = np.vstack([own["output"] * (1 - share), other["output"] * share])
    arrays["output_bias"] = own["output_bias"] * (1 - share) + other["output_bias"] * share
    for name in array_shapes(spec, len(new.labels)).keys() - arrays.keys():
        arrays[name] = other[name.removeprefix(spec.members[1])]
    return replace(new, arrays=arrays, settings=asdict(spec))


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m recipes.neural", description="Fit the built-in neural detector."
    )
    parser.add_argument("corpus", type=Path, help="only its train split is read")
    parser.add_argument("--earlier", type=Path, help="a neural detector with one network")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=builtin_path("neural"))
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache_path("aedweb") / "training",
        help="takes 11 GB; empty it after changing the corpus, the mixer or the encoder",
    )
    options = parser.parse_args()
    # One thread gives the same sums on any number of cores.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    corpus = Corpus.load(options.corpus, options.cache / "clips")
    encoder = FeatureEncoder(Runtime(), NEWEST.feature_set)
    earlier = Weights.load(options.earlier) if options.earlier else None
    scale = {name: earlier.arrays[name] for name in ("mean", "deviation") if earlier}
    parts = two_parts(corpus, encoder, options.cache, options.seed, scale)
    fit(*parts, options.cache, options.seed, earlier).save(options.out)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
