"""Everything that was measured on a recording; events and hot spots follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.events import LABELS, Event, Span, spans_of

# Version 1 also held words, which an upgrade copies to the recording.
FORMAT_VERSION = 2
LEVEL_HOP = 0.1
VOICE_HOP = 0.5
_USUAL_LEVEL = -23.0
_CURVES = ("scores", "features")
# Each array's name in the file.
_ARRAYS = {name: name for name in ("loudness", "held_vowels", "female", "voices")}
_ARRAYS["session_embeddings"] = "timbres"


@dataclass(frozen=True, eq=False)
class Scores:
    """`values[i, j]` holds for `labels[j]` from `i * hop` to `(i + 1) * hop` seconds."""

    labels: tuple[str, ...]
    hop: float
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, label: str) -> np.ndarray:
        return self.values[:, self.labels.index(label)]

    @classmethod
    def concatenate(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls(parts[0].labels, parts[0].hop, np.concatenate([part.values for part in parts]))


def frames_of(span: Span, hop: float) -> slice:
    """The frames nearest to a span; at least one."""
    first = max(0, round(span.start / hop))
    return slice(first, max(first + 1, round(span.end / hop)))


def activity(spans: Iterable[Span], hop: float, length: int) -> np.ndarray:
    """A flag for each of `length` frames: whether one of the spans covers it."""
    flags = np.zeros(length, bool)
    for span in spans:
        flags[frames_of(span, hop)] = True
    return flags


def runs(flags: np.ndarray) -> np.ndarray:
    """The first and past-the-last index of each run of true values, shaped (runs, 2)."""
    return np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0)).reshape(-1, 2)


def moving_average(values: np.ndarray, frames: int) -> np.ndarray:
    """The centred mean along the first axis, over the odd width nearest above `frames`."""
    reach = frames // 2
    if reach == 0:
        return values.astype(np.float32)
    sums = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=np.float64)
    index = np.arange(len(values))
    first, end = np.maximum(index - reach, 0), np.minimum(index + reach + 1, len(values))
    return ((sums[end] - sums[first]).T / (end - first)).T.astype(np.float32)


@dataclass(frozen=True)
class EvidenceHeader:
    """What an undamaged evidence file says of itself, without its megabytes of arrays."""

    features: tuple[str, ...]
    change_points: tuple[float, ...]

    @classmethod
    def load(cls, file: File) -> "EvidenceHeader":
        header, _ = read_archive(file, "evidence", FORMAT_VERSION, header_only=True)
        labels, _ = header["curves"].get("features", ((), 0))
        return cls(tuple(labels), tuple(header["change_points"]))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What an engine cannot measure is `None` or empty.

    - `loudness`: decibels below full scale, every `LEVEL_HOP`.
    - `held_vowels`: whether a vowel is held, every `LEVEL_HOP`; sought only near likely tokens.
    - `female`: the probability that the voice is female, at the hop of `scores`.
    - `voices`: a voice embedding every `VOICE_HOP`, shorter where there is less speech.
    - `session_embeddings`: the same for this recording alone; they also hold microphone and seat.
    - `features`: an engine's own features, for plotting.
    """

    duration: float
    scores: Scores
    loudness: np.ndarray
    held_vowels: np.ndarray | None = None
    female: np.ndarray | None = None
    voices: np.ndarray | None = None
    features: Scores | None = None
    change_points: tuple[float, ...] = ()
    warnings: tuple[str, ...] = ()
    session_embeddings: np.ndarray | None = None

    @classmethod
    def of_events(cls, events: Sequence[Event], duration: float) -> "Evidence":
        """A stand-in where nothing was measured."""
        frames = round(duration / LEVEL_HOP) + 1
        flags = [activity(spans_of(events, label), LEVEL_HOP, frames) for label in LABELS]
        scores = Scores(LABELS, LEVEL_HOP, np.array(flags, np.float32).T)
        return cls(duration, scores, np.full(frames, _USUAL_LEVEL, np.float32))

    def save(self, file: File) -> None:
        curves = {name: curve for name in _CURVES if (curve := getattr(self, name)) is not None}
        arrays = {key: x for name, key in _ARRAYS.items() if (x := getattr(self, name)) is not None}
        header = {
            "duration": self.duration,
            "curves": {name: [curve.labels, curve.hop] for name, curve in curves.items()},
            "change_points": self.change_points,
            "warnings": self.warnings,
        }
        arrays |= {name: curve.values for name, curve in curves.items()}
        write_archive(file, "evidence", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, file: File) -> "Evidence":
        header, arrays = read_archive(file, "evidence", FORMAT_VERSION)
        curves = {
            name: Scores(tuple(labels), hop, arrays[name])
            for name, (labels, hop) in header["curves"].items()
        }
        return cls(
            duration=header["duration"],
            scores=curves["scores"],
            features=curves.get("features"),
            change_points=tuple(header["change_points"]),
            warnings=tuple(header["warnings"]),
            **{name: arrays[key] for name, key in _ARRAYS.items() if key in arrays},
        )
