"""Chooses the neural detector's rules on programmes that its head has not heard."""

from dataclasses import replace

import numpy as np
import torch

from detection.core.detector import LabelRule, Rules
from detection.core.events import BACKGROUNDS, LAUGHTER, MUSIC, SPEECH, TOKEN
from detection.engines.neural.head import resolve_confusions
from detection.whisper.encoder import HOP
from recipes.neural.head import Network, in_precision, standardised
from recipes.neural.shards import OUTPUTS, SOUNDS, Shard
from recipes.thresholds import RuleTrial, choose_rule

# Generous, because a word must confirm a token that is not sure. On the held-out part, a word of
# the lexicon was right down to this score.
TOKEN_CANDIDATES = LabelRule(
    0.1, hold=0.5, smoothing=0.3, max_gap=0.2, min_length=0.3, sure=0.5, spoken=0.2, longest=5.0
)
# Mixup keeps even a plain sound's score near 0.8, and one of a new kind scores less.
HIGHEST_THRESHOLD = 0.6
# Lower, so that a plain sound is found; the guards keep them out of talk.
HIGHEST_FOR_BACKGROUNDS = 0.5
# With less talk over it, a sound that never stops is what was recorded, and no room tone. Nearer
# to the threshold than the margin, held-out events under talk are wrong about as often as right.
# A background is mixed at least 10 dB over room tone, while an old disc's noise drifts by a few.
BACKGROUND = {"least_talk": 0.2, "margin": 0.1, "floor_rise": 6.0}
# What F1 on mixed programmes cannot choose.
GUARDS: dict[str, dict[str, float]] = {
    # A guest 35 dB down stands this clear of a studio's noise, and a murmur next door does not.
    SPEECH: {"faintest": 24.0, "clear": 15.0},
    MUSIC: {"least_talk": 0.2, "margin": 0.05},
    # At the same F1 as 0.5, a third as many held-out coughs and cries pass for a laugh.
    LAUGHTER: {"threshold": 0.6, "hold": 0.5},
    "water": BACKGROUND,
    # Rumble that never stops under talk is far more often a fan or a disc than a gale or a motor.
    "wind": BACKGROUND | {"steady": 0.8},
    "engine": BACKGROUND | {"steady": 0.8, "margin": 0.15},
}


def choose_rules(network: Network, unseen: list[Shard]) -> Rules:
    with torch.no_grad(), in_precision():
        logits = torch.cat([network(standardised(list(shard.features))) for shard in unseen])
    scores = np.array(
        [resolve_confusions(programme, OUTPUTS) for programme in logits.sigmoid().numpy()]
    )
    targets = np.concatenate([shard.targets for shard in unseen])
    rules = {}
    for index, label in enumerate(SOUNDS):
        trial = RuleTrial.of(label, HOP, scores[..., index], targets[..., index])
        highest = HIGHEST_FOR_BACKGROUNDS if label in BACKGROUNDS else HIGHEST_THRESHOLD
        rule = TOKEN_CANDIDATES if label == TOKEN else choose_rule(trial, highest)
        rules[label] = replace(rule, **GUARDS.get(label, {}))
        segments, _ = trial.counts(rules[label])
        figures = f"precision {segments.precision or 0:.3f}, recall {segments.recall or 0:.3f}"
        print(f"{label}: held-out {figures} with {rules[label]}", flush=True)
    return Rules(rules)
