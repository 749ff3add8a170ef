"""A fitted detector as data: its engine, its arrays, and the rules that make scores events."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.errors import ModelError

# Since 2, a neural detector's `settings` name the encoder, features and head that it needs.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class LabelRule:
    """An event needs a score of `threshold`, and lasts while it stays above `hold` times that.

    Scores are first averaged over `smoothing` seconds. Then pauses up to `max_gap` are bridged
    and events under `min_length` dropped.

    An event lies under talk if that fills `least_talk` of its time. Its score must then be `margin`
    over the threshold. A background must also lift the recording's noise floor by `floor_rise`
    decibels, unless its score lies `steady` of the way from the threshold to 1.

    A token lasts up to `longest`, and from a score of `sure` it needs no word. With `spoken`, an
    interjection needs only that share of the threshold, or else a new voice.

    A sound over `faintest` decibels under its own label nearby is left out, as talk in the next
    room is, unless it stands `clear` decibels out of the noise, as a quiet guest does.
    """

    threshold: float = 0.5
    hold: float = 1.0
    smoothing: float = 0.0
    max_gap: float = 0.0
    min_length: float = 0.0
    floor_rise: float = 3.0
    least_talk: float = 0.0
    sure: float = 2.0
    faintest: float = 0.0
    steady: float = 0.5
    margin: float = 0.0
    longest: float = 2.0
    spoken: float = 0.0
    clear: float = 200.0


@dataclass(frozen=True)
class Rules:
    """Of the `exclusive` labels that pass in a frame, only the highest-scoring one is kept.

    `speaker_count` is a hint; without it the number of speakers is found automatically.
    """

    labels: Mapping[str, LabelRule] = field(default_factory=dict)
    exclusive: tuple[str, ...] = ()
    speaker_count: int | None = None

    @property
    def thresholds(self) -> dict[str, float]:
        return {label: rule.threshold for label, rule in self.labels.items()}

    def with_thresholds(self, thresholds: Mapping[str, float]) -> "Rules":
        """Labels that these rules lack are ignored."""
        labels = {
            label: replace(rule, threshold=thresholds.get(label, rule.threshold))
            for label, rule in self.labels.items()
        }
        return replace(self, labels=labels)

    def to_json(self) -> dict[str, Any]:
        # A list, because PostgreSQL's JSON does not keep the order of keys.
        labels = [{"label": label, **asdict(rule)} for label, rule in self.labels.items()]
        return vars(self) | {"labels": labels, "exclusive": list(self.exclusive)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Rules":
        labels = {
            str(row["label"]): LabelRule(**{k: float(v) for k, v in row.items() if k != "label"})
            for row in data["labels"]
        }
        return cls(labels, tuple(data["exclusive"]), data["speaker_count"])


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
