"""Neural weights made from a seed, so that reference values need no large file."""

import numpy as np

from detection.core.detector import LabelRule, Rules
from detection.core.events import BACKGROUNDS, REACTIONS

RULES = Rules(dict.fromkeys(("speech", "music", *REACTIONS, *BACKGROUNDS), LabelRule()))


def seeded(name, shape):
    """NumPy promises that `RandomState` never changes its stream."""
    values = np.random.RandomState(list(name.encode())).standard_normal(shape)
    return (values / np.sqrt(shape[0])).astype(np.float16)


def seeded_arrays(shapes):
    arrays = {name: seeded(name, shape) for name, shape in shapes.items()}
    return arrays | {"deviation": np.ones(shapes["mean"][1], np.float32)}
