"""Everything that was measured on a recording; events and hot spots follow from it."""

from dataclasses import dataclass

import numpy as np

from detection.core.archive import File, read_archive, write_archive
from detection.core.scores import Scores

# Version 1 also held words, which an upgrade copies to the recording.
FORMAT_VERSION = 2
LEVEL_HOP = 0.1
VOICE_HOP = 0.5
_CURVES = ("scores", "features")
_ARRAYS = ("loudness", "held_vowels", "female", "voices", "timbres")


@dataclass(frozen=True)
class Outline:
    """What an undamaged evidence file says of itself, without its megabytes of arrays."""

    features: tuple[str, ...]
    change_points: tuple[float, ...]

    @classmethod
    def load(cls, file: File) -> "Outline":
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
    - `timbres`: the same, but for this recording alone, since it also hears microphone and seat.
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
    timbres: np.ndarray | None = None

    def save(self, file: File) -> None:
        curves = {name: curve for name in _CURVES if (curve := getattr(self, name)) is not None}
        arrays = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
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
            loudness=arrays["loudness"],
            held_vowels=arrays.get("held_vowels"),
            female=arrays.get("female"),
            voices=arrays.get("voices"),
            timbres=arrays.get("timbres"),
            features=curves.get("features"),
            change_points=tuple(header["change_points"]),
            warnings=tuple(header["warnings"]),
        )
