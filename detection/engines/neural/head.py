"""The small network over the encoder's features.

Features are standardised and projected, pass through residual dilated convolutions, and give
one logit a label. Halfway, a gated mean lets each frame draw on the pauses around it, where music
and backgrounds show. An adapted detector adds a linear term for the labels that it learned.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from detection.core.detector import Weights
from detection.core.errors import ModelError
from detection.core.events import APPLAUSE, BACKGROUNDS, FEMALE, LAUGHTER, MUSIC, SPEECH
from detection.core.evidence import moving_average
from detection.core.onnx_graph import END, Graph
from detection.core.runtime import Runtime
from detection.engines import checked_array
from detection.whisper.encoder import ENCODER, FEATURE_SETS, WINDOW_FRAMES, FeatureSet
from detection.whisper.hub import cached_session

KNOWN: dict[str, list] = {"encoder": [ENCODER], "features": list(FEATURE_SETS), "head": [1, 2, 3]}

SINGING, COUGH, OVERLAP = "singing", "cough", "overlap"
SOUND_FRAMES, SONG_FRAMES = 101, 301
# Each rival's weight, and the frames of its mean. Real singers sound more like speech than those
# of the corpus, so singing has the most of both that costs under 0.005 of held-out speech's recall.
RIVALS = (
    ({SPEECH: 1, SINGING: 8}, SONG_FRAMES),
    ({LAUGHTER: 1, COUGH: 1}, SOUND_FRAMES),
    (dict.fromkeys(BACKGROUNDS, 1), SOUND_FRAMES),
)

WIDTH = 128
DILATIONS = (1, 2, 4, 8, 16, 1)
POOL_AFTER_BLOCK = 2
POOL_REACH = 60
POOL_LAYERS = ("pool_gate", "pool_input", "pool_output")
VOICE_WIDTH = 384
VOICE_SIZE = 96
# Since head 2, this much of a vector is `Evidence.voices`; the rest is the session embedding.
PERSON_SIZE = 56
ADAPTER_FRAMES = 7
# The outputs after those of the labels, for each version of the head.
EXTRAS = {1: (FEMALE,), **dict.fromkeys((2, 3), (SINGING, COUGH, OVERLAP, FEMALE))}
# The frames on each side that a score depends on.
REACH = sum(DILATIONS) + POOL_REACH + SONG_FRAMES // 2
LEAST_DOUBT = 1e-5
# Features are fitted as bytes, with this many steps to a standard deviation, and head 3 runs on
# them. A fixed scale makes no score depend on its chunk.
BYTE_STEPS = 16
BYTES = np.array(1 / BYTE_STEPS, "f4"), np.array(128, "u1")


@dataclass(frozen=True)
class ModelSpec:
    """What a detector needs to run, from its `settings`. Format 1 did not say, and has defaults.

    Head 2 adds outputs for singing, coughs and overlapping speech, and a second voice embedding.
    In head 3, two networks that were fitted apart share the output layer, and so err less.
    """

    encoder: str = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
    features: int = 1
    head: int = 1

    @classmethod
    def of(cls, weights: Weights) -> "ModelSpec":
        spec = cls(**{part: weights.settings[part] for part in KNOWN if part in weights.settings})
        for part, value in asdict(spec).items():
            if value not in KNOWN[part]:
                raise ModelError(
                    f"This detector needs {part} “{value!s:.80}”, which this aedweb lacks. "
                    "Upgrade to use it."
                )
        return spec

    @property
    def feature_set(self) -> FeatureSet:
        return FEATURE_SETS[self.features]

    @property
    def members(self) -> tuple[str, ...]:
        """What the names of each network's layers start with."""
        return ("", "second_") if self.head == 3 else ("",)


def resolve_confusions(scores: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Decide between sounds that the head takes for one another; scores are (time, ..., names).

    Rivals share their summed score, each by its own score times its mean over the seconds around
    it. So a song's half-spoken line is still song, and one burst in a fit of coughing is no laugh.
    """
    # A taught label may have the name of an output after it, which then counts.
    column = {name: index for index, name in enumerate(names)}
    scores = scores.copy()
    for weights, frames in RIVALS:
        columns = [column[name] for name in weights]
        own, priors = scores[..., columns], np.array([*weights.values()], np.float32)
        claims = own * moving_average(own, frames) * priors + 1e-12
        total = own.sum(axis=-1, keepdims=True).clip(max=1)
        scores[..., columns] = total * claims / claims.sum(axis=-1, keepdims=True)
    scores[..., column[MUSIC]] = scores[..., [column[MUSIC], column[SINGING]]].max(axis=-1)
    return scores


def array_shapes(spec: ModelSpec, labels: int) -> dict[str, tuple[int, ...]]:
    features, outputs = spec.feature_set.size, labels + len(EXTRAS[spec.head])
    network = {
        "input": (features, WIDTH),
        **{f"block{index}": (3 * WIDTH, WIDTH) for index in range(len(DILATIONS))},
        **dict.fromkeys(POOL_LAYERS, (WIDTH, WIDTH)),
    }
    layers = {
        **{member + name: shape for member in spec.members for name, shape in network.items()},
        "output": (WIDTH * len(spec.members), outputs),
        "voice_input": (features, VOICE_WIDTH),
        "voice_output": (VOICE_WIDTH, VOICE_SIZE),
    }
    biases = {f"{name}_bias": shape[1:] for name, shape in layers.items()}
    return {"mean": (WINDOW_FRAMES, features), **layers, **biases}


class Head:
    """Gives a logit for each label in order, and then for each of its `EXTRAS`."""

    def __init__(self, weights: Weights, runtime: Runtime | None = None) -> None:
        self.spec = ModelSpec.of(weights)
        self.names = (*weights.labels, *EXTRAS[self.spec.head])
        shapes = array_shapes(self.spec, len(weights.labels))
        (features, _), (hidden, outputs) = shapes["input"], shapes["output"]
        if "adapter" in weights.arrays:
            shapes["adapter"] = (features + hidden, outputs)
        self.arrays = {name: checked_array(weights, name, shape) for name, shape in shapes.items()}
        self.arrays["deviation"] = checked_array(weights, "deviation", (features,), least=1e-4)
        self._part = cache(partial(_session, runtime or Runtime(), self.spec, self.arrays))

    def standardise(self, features: np.ndarray) -> np.ndarray:
        """In place. Each place in a window has its own mean, since Whisper marks the position."""
        for window in np.split(features, range(WINDOW_FRAMES, len(features), WINDOW_FRAMES)):
            window -= self.arrays["mean"][: len(window)]
        return np.divide(features, self.arrays["deviation"], out=features)

    def hidden(self, standard: np.ndarray) -> np.ndarray:
        return self._part("hidden").run(None, {"standard": standard})[0]

    def logits(self, standard: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """The adapter comes last, so that what a person teaches can overrule a rival."""
        logits = hidden @ self.arrays["output"] + self.arrays["output_bias"]
        if self.spec.head > 1:
            scores = resolve_confusions(expit(logits), self.names)
            if self.spec.head == 3:
                # A hall's applause hisses like rain, and drowns any real background.
                quiet = 1 - scores[:, [self.names.index(APPLAUSE)]]
                scores[:, [self.names.index(label) for label in BACKGROUNDS]] *= quiet
            logits = logit(scores.clip(LEAST_DOUBT, 1 - LEAST_DOUBT))
        if "adapter" in self.arrays:
            # Fitted on averaged inputs, but averaged last here, when few columns are left.
            of_features, of_hidden = np.split(self.arrays["adapter"], [standard.shape[1]])
            terms = standard @ of_features + hidden @ of_hidden
            logits += moving_average(terms, ADAPTER_FRAMES)
        return logits

    def voices(self, standard: np.ndarray) -> np.ndarray:
        """Vectors whose sum over a stretch of speech points towards its speaker."""
        return self._part("voices").run(None, {"standard": standard})[0]


def _session(runtime: Runtime, spec: ModelSpec, arrays: dict[str, np.ndarray], part: str) -> Any:
    """Teaching changes none of the arrays that count here, so taught detectors share graphs."""
    own = (x.tobytes() for name, x in arrays.items() if not name.startswith(("output", "adapter")))
    name = f"{part}-{spec.head}-{hashlib.sha256(b''.join(own)).hexdigest()[:12]}.onnx"
    return cached_session(runtime.cache / name, partial(_graph, spec, arrays, part))


def _graph(spec: ModelSpec, arrays: dict[str, np.ndarray], part: str) -> bytes:
    graph = Graph(arrays, quantise=spec.head >= 3, fixed=BYTES)
    op, width = graph.op, 2 * POOL_REACH + 1

    def layer(x: str, name: str, *taps: int) -> str:
        """Only the features' products are int8: rounded blocks would double the scores' error."""
        return graph.affine(x, arrays[name], arrays[f"{name}_bias"], x != "standard", *taps)

    def active(state: str) -> str:
        return op("Relu", op("LayerNormalization", state, np.ones(WIDTH, "f4")))

    def pooled(x: str) -> str:
        sums = op("CumSum", op("Pad", x, np.array([POOL_REACH + 1, 0, POOL_REACH, 0])), np.array(0))
        return op("Sub", graph.slice(sums, 0, width, END), graph.slice(sums, 0, 0, -width))

    def network(member: str) -> str:
        state = layer("standard", f"{member}input")
        for index, step in enumerate(DILATIONS):
            state = op("Add", state, layer(active(state), f"{member}block{index}", step))
            if index == POOL_AFTER_BLOCK:
                gate = op("Sigmoid", layer(x := active(state), f"{member}pool_gate"))
                total = pooled(op("Mul", gate, layer(x, f"{member}pool_input")))
                mean = op("Div", total, op("Add", pooled(gate), np.ones(1, "f4")))
                state = op("Add", state, layer(mean, f"{member}pool_output"))
        return active(state)

    if part == "voices":
        result = layer(op("Relu", layer("standard", "voice_input")), "voice_output")
    else:
        result = op("Concat", *map(network, spec.members), axis=1)
    return graph.model({"standard": "tf"}, {part: result})
