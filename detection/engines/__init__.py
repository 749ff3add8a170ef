"""The engines by name. Each is imported on first use, to keep start-up quick."""

import re
from dataclasses import astuple
from importlib import import_module
from pathlib import Path

from detection.core.errors import ModelError
from detection.core.events import SPEECH
from detection.core.rules import LabelRule, Rules
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines.base import Engine

_CLASSES = {"neural": "NeuralEngine", "svm": "SvmEngine", "bic": "BicEngine"}
ENGINES = tuple(_CLASSES)
DEFAULT_ENGINE = "neural"
MOST_LABELS = 100
LARGEST_AMOUNT = 600
_PLAIN_LABEL = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,500}")


def builtin_path(engine: str) -> Path:
    return Path(__file__).parent / engine / "weights.npz"


def builtin_weights(engine: str) -> Weights:
    return Weights.load(builtin_path(engine))


def load_engine(weights: Weights, runtime: Runtime) -> Engine:
    if weights.engine not in ENGINES:
        raise ModelError(f"This detector needs an engine that aedweb lacks: {weights.engine}.")
    package = import_module(f"{__name__}.{weights.engine}")
    return getattr(package, _CLASSES[weights.engine])(weights, runtime)


def check_weights(weights: Weights) -> None:
    """Refuse a detector file that would fail or mislead once it is used. Downloads nothing."""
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
