"""The engines by name. Each is imported on first use, to keep start-up quick."""

from importlib import import_module
from pathlib import Path

from detection.core.errors import ModelError
from detection.core.runtime import Runtime
from detection.core.weights import Weights
from detection.engines.base import Engine

ENGINES = ("neural", "svm", "bic")
DEFAULT_ENGINE = "neural"


def builtin_path(engine: str) -> Path:
    return Path(__file__).parent / engine / "weights.npz"


def builtin_weights(engine: str) -> Weights:
    return Weights.load(builtin_path(engine))


def load_engine(weights: Weights, runtime: Runtime) -> Engine:
    if weights.engine not in ENGINES:
        raise ModelError(f"This detector needs an engine that aedweb lacks: {weights.engine}.")
    engine: Engine = import_module(f"{__name__}.{weights.engine}").load(weights, runtime)
    return engine
