"""Refuses a detector file that would fail or mislead once it is used. Downloads nothing."""

import re
from dataclasses import astuple
from pathlib import Path

from detection.core.errors import ModelError
from detection.core.events import SPEECH
from detection.core.rules import LabelRule, Rules
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines import load_engine

MOST_LABELS = 100
LARGEST_AMOUNT = 600
_PLAIN_LABEL = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,500}")


def check_weights(weights: Weights) -> None:
    _check_rules(weights.rules)
    if weights.engine == "neural":
        from detection.engines.neural.head import Head

        Head(weights)
    else:
        load_engine(weights, Runtime(cache=Path()))


def _check_rules(rules: Rules) -> None:
    damaged = "This detector file is damaged:"
    if SPEECH not in rules.labels or len(rules.labels) > MOST_LABELS:
        raise ModelError(f"{damaged} it must have speech, and at most {MOST_LABELS} labels.")
    if not all(map(_PLAIN_LABEL.fullmatch, rules.labels)):
        raise ModelError(f"{damaged} a label is empty, too long or not plain text.")
    known = all(isinstance(label, str) and label in rules.labels for label in rules.exclusive)
    if not known or rules.speaker_count is not None or not all(map(_sane, rules.labels.values())):
        raise ModelError(f"{damaged} its rules are out of range.")


def _sane(rule: LabelRule) -> bool:
    shares, amounts = (rule.threshold, rule.hold), astuple(rule)
    return all(0 < x <= 1 for x in shares) and all(0 <= x <= LARGEST_AMOUNT for x in amounts)
