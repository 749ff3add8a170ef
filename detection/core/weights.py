"""A fitted detector as data: which engine runs it, its arrays and its default rules."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.errors import ModelError
from detection.core.rules import LabelRule, Rules

# Since 2, a neural detector's `settings` name the encoder, features and head that it needs.
FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False)
class Weights:
    """`settings` is the engine's own JSON. `trained_on` holds the SHA-256 of users' recordings."""

    engine: str
    arrays: Mapping[str, np.ndarray]
    rules: Rules
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    trained_on: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.rules.labels)

    @cached_property
    def sha256(self) -> str:
        """Names this version: it covers all that decides a result, but not the name or packing."""
        labels = [[label, _unlike_default(rule)] for label, rule in self.rules.labels.items()]
        arrays = sorted(self.arrays.items())
        layout = [[name, array.dtype.str, array.shape] for name, array in arrays]
        header = [self.engine, labels, self.rules.exclusive, dict(self.settings), layout]
        digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
        for _, array in arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()

    def save(self, file: File | str) -> None:
        header = {
            "engine": self.engine,
            "rules": self.rules.to_json(),
            "settings": dict(self.settings),
            "name": self.name,
            "trained_on": self.trained_on,
        }
        target = Path(file) if isinstance(file, str) else file
        write_archive(target, "detector", FORMAT_VERSION, header, self.arrays)

    @classmethod
    def load(cls, file: File) -> "Weights":
        header, arrays = read_archive(file, "detector", FORMAT_VERSION)
        try:
            return cls(
                engine=str(header["engine"]),
                arrays=arrays,
                rules=Rules.from_json(header["rules"]),
                settings=dict(header["settings"]),
                name=str(header["name"]),
                trained_on=tuple(map(str, header["trained_on"])),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError("This detector file is damaged: its header is incomplete.") from error


def _unlike_default(rule: LabelRule) -> dict[str, float]:
    """Leaving defaults out lets rules gain a field without changing older hashes."""
    default = asdict(LabelRule())
    return {key: float(value) for key, value in asdict(rule).items() if value != default[key]}
