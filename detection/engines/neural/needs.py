"""What a neural detector needs in order to run: an encoder, a set of features and a head."""

from dataclasses import asdict, dataclass

from detection.core.errors import ModelError
from detection.core.weights import Weights
from detection.whisper import tiny
from detection.whisper.encoder import FEATURE_SETS, FeatureSet

ENCODER = f"{tiny.NAME}@{tiny.REVISION}"
KNOWN: dict[str, list] = {"encoder": [ENCODER], "features": list(FEATURE_SETS), "head": [1, 2]}


@dataclass(frozen=True)
class Needs:
    """Kept in a detector's `settings`. The defaults are those of format 1, which did not say.

    Head 2 adds outputs for singing, coughs and overlapping speech, and a second voice embedding.
    """

    encoder: str = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
    features: int = 1
    head: int = 1

    @classmethod
    def of(cls, weights: Weights) -> "Needs":
        needs = cls(**{part: weights.settings[part] for part in KNOWN if part in weights.settings})
        for part, value in asdict(needs).items():
            if value not in KNOWN[part]:
                raise ModelError(
                    f"This detector needs {part} “{value!s:.80}”, which this aedweb lacks. "
                    "Upgrade to use it."
                )
        return needs

    @property
    def feature_set(self) -> FeatureSet:
        return FEATURE_SETS[self.features]


NEWEST = Needs(ENCODER, features=2, head=2)
