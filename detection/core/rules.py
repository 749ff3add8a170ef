"""How scores become events. Changing rules never needs a model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any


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
        return {
            "labels": labels,
            "exclusive": list(self.exclusive),
            "speaker_count": self.speaker_count,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Rules":
        labels = {
            str(row["label"]): LabelRule(**{k: float(v) for k, v in row.items() if k != "label"})
            for row in data["labels"]
        }
        return cls(labels, tuple(data["exclusive"]), data["speaker_count"])
