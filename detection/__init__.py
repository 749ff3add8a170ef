"""Audio event detection as a library: no Django, no Celery, no settings. See docs/python.md."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime reports its use to its maker, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from detection.adaptation import TrainedDetector  # noqa: F401
    from detection.core.errors import DetectionError  # noqa: F401
    from detection.evaluation.evaluate import Scorecard, evaluate  # noqa: F401
    from detection.interface import analyze, load_detector, read_annotations, train  # noqa: F401
    from detection.result import Result  # noqa: F401

# Imported on first use: every command imports this package, and most need no decoder or model.
_HOMES = {"DetectionError": "core.errors", "Result": "result", "TrainedDetector": "adaptation"}
_HOMES |= dict.fromkeys(["Scorecard", "evaluate"], "evaluation.evaluate")
_HOMES |= dict.fromkeys(["analyze", "load_detector", "read_annotations", "train"], "interface")
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
