"""A fitted detector as data: which engine runs it, its arrays and its default rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.errors import ModelError
from detection.core.rules import Rules

FORMAT_VERSION = 1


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

    def save(self, file: File) -> None:
        header = {
            "engine": self.engine,
            "rules": self.rules.to_json(),
            "settings": dict(self.settings),
            "name": self.name,
            "trained_on": self.trained_on,
        }
        write_archive(file, "detector", FORMAT_VERSION, header, self.arrays)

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
