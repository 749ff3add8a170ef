"""The small network over the encoder's features, in NumPy.

Features are standardised and projected, pass through residual dilated convolutions, and give
one logit a label. Halfway, a gated mean lets each frame draw on the pauses around it, where music
and backgrounds show. An adapted detector adds a linear term for the labels that it learned.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from detection.core.events import FEMALE
from detection.core.scores import moving_average
from detection.core.weights import Weights
from detection.engines.arrays import checked_array
from detection.engines.neural.needs import Needs
from detection.engines.neural.rivals import COUGH, SINGING, SONG_FRAMES, settled
from detection.whisper.encoder import WINDOW_FRAMES

WIDTH = 128
DILATIONS = (1, 2, 4, 8, 16, 1)
POOL_AFTER_BLOCK = 2
POOL_REACH = 60
POOL_LAYERS = ("pool_gate", "pool_input", "pool_output")
VOICE_WIDTH = 384
VOICE_SIZE = 96
# Since head 2, this much of a vector is `Evidence.voices`, and the rest is `Evidence.timbres`.
PERSON_SIZE = 56
ADAPTER_FRAMES = 7
# The outputs after those of the labels, for each version of the head.
OVERLAP = "overlap"
EXTRAS = {1: (FEMALE,), 2: (SINGING, COUGH, OVERLAP, FEMALE)}
# The frames on each side that a score depends on.
REACH = sum(DILATIONS) + POOL_REACH + SONG_FRAMES // 2
LEAST_DOUBT = 1e-5


def array_shapes(needs: Needs, labels: int) -> dict[str, tuple[int, ...]]:
    features, outputs = needs.feature_set.size, labels + len(EXTRAS[needs.head])
    layers = {
        "input": (features, WIDTH),
        **{f"block{index}": (3 * WIDTH, WIDTH) for index in range(len(DILATIONS))},
        **dict.fromkeys(POOL_LAYERS, (WIDTH, WIDTH)),
        "output": (WIDTH, outputs),
        "voice_input": (features, VOICE_WIDTH),
        "voice_output": (VOICE_WIDTH, VOICE_SIZE),
    }
    biases = {f"{name}_bias": shape[1:] for name, shape in layers.items()}
    return {"mean": (WINDOW_FRAMES, features), **layers, **biases}


class Head:
    """Gives a logit for each label in order, and then for each of its `EXTRAS`."""

    def __init__(self, weights: Weights) -> None:
        self.needs = Needs.of(weights)
        self.names = (*weights.labels, *EXTRAS[self.needs.head])
        shapes = array_shapes(self.needs, len(weights.labels))
        (features, _), (_, outputs) = shapes["input"], shapes["output"]
        if "adapter" in weights.arrays:
            shapes["adapter"] = (features + WIDTH, outputs)
        self.arrays = {name: checked_array(weights, name, shape) for name, shape in shapes.items()}
        self.arrays["deviation"] = checked_array(weights, "deviation", (features,), least=1e-4)

    def standardise(self, features: np.ndarray) -> np.ndarray:
        """Of one window. Each place in it has its own mean, since Whisper marks the position."""
        return (features - self.arrays["mean"][: len(features)]) / self.arrays["deviation"]

    def hidden(self, standard: np.ndarray) -> np.ndarray:
        state = self._affine(standard, "input")
        for index, step in enumerate(DILATIONS):
            padded = np.pad(_activate(state), ((step, step), (0, 0)))
            taps = np.hstack([padded[tap * step :][: len(state)] for tap in range(3)])
            state = state + self._affine(taps, f"block{index}")
            if index == POOL_AFTER_BLOCK:
                state = state + self._pooled(_activate(state))
        return _activate(state)

    def fitted_logits(self, hidden: np.ndarray) -> np.ndarray:
        return self._affine(hidden, "output")

    def logits(self, standard: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """The adapter comes last, so that what a person teaches can overrule a rival."""
        logits = self.fitted_logits(hidden)
        if self.needs.head > 1:
            scores = settled(sigmoid(logits), self.names).clip(LEAST_DOUBT, 1 - LEAST_DOUBT)
            logits = np.log(scores / (1 - scores))
        if "adapter" in self.arrays:
            logits += adapter_inputs(standard, hidden) @ self.arrays["adapter"]
        return logits

    def voices(self, standard: np.ndarray) -> np.ndarray:
        """Vectors whose sum over a stretch of speech points towards its speaker."""
        return self._affine(np.maximum(self._affine(standard, "voice_input"), 0), "voice_output")

    def _pooled(self, active: np.ndarray) -> np.ndarray:
        gate = sigmoid(self._affine(active, "pool_gate"))
        total = _sums_around(gate * self._affine(active, "pool_input"))
        return self._affine(total / (_sums_around(gate) + 1), "pool_output")

    def _affine(self, x: np.ndarray, name: str) -> np.ndarray:
        product = x @ self.arrays[name]
        product += self.arrays[f"{name}_bias"]
        return product


def adapter_inputs(standard: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    return moving_average(np.hstack([standard, hidden]), ADAPTER_FRAMES)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _sums_around(rows: np.ndarray) -> np.ndarray:
    width = 2 * POOL_REACH + 1
    return uniform_filter1d(rows, width, axis=0, mode="constant") * width


def _activate(state: np.ndarray) -> np.ndarray:
    """Layer normalisation, then a rectifier."""
    centred = state - state.mean(axis=1, keepdims=True)
    variance = np.einsum("ij,ij->i", centred, centred)[:, None] / WIDTH
    centred /= np.sqrt(variance + 1e-5)
    return np.maximum(centred, 0, out=centred)
