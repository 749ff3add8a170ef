"""The sound classes, and the Gaussian mixture of each."""

from dataclasses import dataclass

import numpy as np

from detection.core.events import FEMALE, LAUGHTER, MALE, MUSIC, SILENCE, SPEECH, TOKEN
from detection.core.weights import Weights
from detection.engines.base import checked_array
from detection.features.cepstra import DIMENSIONS

# The sound classes that have a Gaussian mixture, and what each means in labels.


@dataclass(frozen=True)
class SoundClass:
    name: str
    labels: tuple[str, ...]
    gender: str = ""


# They choose the penalty weight.
COARSE = (
    SoundClass("speech", (SPEECH,)),
    SoundClass("music", (MUSIC,)),
    SoundClass("mix", (SPEECH, MUSIC)),
)
# Each segment is one of these. Without the last two, rain and applause would be music or laughs.
FINE = (
    SoundClass("male_speech", (SPEECH,), MALE),
    SoundClass("female_speech", (SPEECH,), FEMALE),
    SoundClass("male_mix", (SPEECH, MUSIC), MALE),
    SoundClass("female_mix", (SPEECH, MUSIC), FEMALE),
    SoundClass("music_alone", (MUSIC,)),
    SoundClass("laughter", (LAUGHTER,)),
    SoundClass("silence", (SILENCE,)),
    SoundClass("noise", ()),
    SoundClass("crowd", ()),
)
TOKEN_CLASS = SoundClass("reactive_token", (TOKEN,))
CLASSES = (*COARSE, *FINE, TOKEN_CLASS)

# Where each set lies along an axis of `CLASSES`.
COARSE_COLUMNS = slice(0, len(COARSE))
FINE_COLUMNS = slice(len(COARSE), len(COARSE) + len(FINE))
TOKEN_COLUMN = CLASSES.index(TOKEN_CLASS)

SCORED_LABELS = (SPEECH, MUSIC, LAUGHTER, TOKEN)


# A Gaussian mixture with diagonal covariances, as arrays.

MAX_COMPONENTS = 512
MIN_VARIANCE = 1e-3
# Smaller exponents give subnormal numbers, which are slow and add nothing.
_LOWEST_EXPONENT = -50.0


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, weights: Weights, name: str) -> "Mixture":
        sizes = range(1, MAX_COMPONENTS + 1)
        shares = checked_array(weights, f"{name}.shares", (sizes,), least=1e-30)
        shape = (len(shares), DIMENSIONS)
        return cls(
            shares,
            checked_array(weights, f"{name}.means", shape),
            checked_array(weights, f"{name}.variances", shape, least=MIN_VARIANCE / 2),
        )

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{part}": array.astype(np.float32) for part, array in vars(self).items()}

    def log_likelihood(self, frames: np.ndarray) -> np.ndarray:
        """Of each row of `frames`."""
        peak, densities = self._densities(frames)
        return peak + np.log(densities.sum(axis=0))

    def responsibilities(self, frames: np.ndarray) -> np.ndarray:
        """How much each frame belongs to each component, shaped (components, frames)."""
        _, densities = self._densities(frames)
        return densities / densities.sum(axis=0)

    def _densities(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log of each frame's highest weighted density, and all of them relative to it.

        scikit-learn's scoring gives the same, but is several times slower and slow to import.
        """
        precisions = 1 / self.variances
        constants = np.log(2 * np.pi * self.variances) + self.means**2 * precisions
        factors = np.hstack([self.means * precisions, -precisions / 2])
        logs = factors @ np.hstack([frames, frames**2]).T
        logs += (np.log(self.shares) - constants.sum(axis=1) / 2)[:, None]
        peak = logs.max(axis=0)
        logs -= peak
        return peak, np.exp(logs.clip(_LOWEST_EXPONENT, None, out=logs), out=logs)
