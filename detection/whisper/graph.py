"""Builds Whisper's encoder as an ONNX graph, straight from its safetensors."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import ModelProto
from safetensors import SafetensorError, safe_open

from detection.core.errors import ModelError
from detection.core.onnx_graph import Graph

# Ten seconds, as mel frames and as frames of features.
MEL_FRAMES, FRAMES = 1000, 100
# In every size of Whisper.
HEAD_WIDTH = 64


def build_encoder(
    weights: dict[str, np.ndarray], positions: Sequence[int], quantise: bool, exact_stem: bool
) -> ModelProto:
    """`mel` (MEL_FRAMES, bands) -> `features`: the stem's and each layer's output every 100 ms.

    Layer `i` sees its input averaged down to `positions[i]` steps.
    """
    graph = _Graph(weights, quantise)
    state, length = graph.stem("mel", exact=exact_stem), MEL_FRAMES // 2
    pooled = [graph.average(state, length, FRAMES)]
    for layer, steps in enumerate(positions):
        state, length = graph.layer(graph.average(state, length, steps), f"layers.{layer}"), steps
        pooled.append(graph.average(state, length, FRAMES))
    features = graph.op("Concat", *pooled, axis=2)
    return graph.model({"mel": [MEL_FRAMES, graph.bands]}, {"features": features})


def read_encoder(checkpoint: Path) -> dict[str, np.ndarray]:
    try:
        with safe_open(checkpoint, "numpy") as file:
            names = [name for name in file.keys() if "encoder." in name]  # noqa: SIM118
            return {x.partition("encoder.")[2]: file.get_tensor(x).astype("f4") for x in names}
    except SafetensorError as error:
        raise ModelError(f"{checkpoint} is damaged ({error}). Delete or replace it.") from error


class _Graph(Graph):
    def __init__(self, weights: dict[str, np.ndarray], quantise: bool) -> None:
        super().__init__(quantise)
        self.weights = weights
        self.width, self.bands, _ = weights["conv1.weight"].shape

    def linear(self, x: str, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].T
        bias = self.weights.get(f"{name}.bias", np.zeros(matrix.shape[1], np.float32))
        return self.affine(x, matrix, bias)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain="com.microsoft")

    def normalise(self, x: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, scale, shift)

    def stem(self, x: str, *, exact: bool) -> str:
        """Its convolutions run as matrix products, which have the fast integer kernel."""
        for name, stride, is_exact in ("conv1", 1, exact), ("conv2", 2, False):
            matrix = self.weights[f"{name}.weight"].transpose(2, 1, 0).reshape(-1, self.width)
            x = self.gelu(self.affine(x, matrix, self.weights[f"{name}.bias"], is_exact, 1, stride))
        return self.op("Add", x, self.weights["embed_positions.weight"][None, : MEL_FRAMES // 2])

    def layer(self, x: str, name: str) -> str:
        normalised = self.normalise(x, f"{name}.self_attn_layer_norm")
        projections = [self.linear(normalised, f"{name}.self_attn.{part}_proj") for part in "qkv"]
        heads = self.width // HEAD_WIDTH
        mixed = self.op("MultiHeadAttention", *projections, num_heads=heads, domain="com.microsoft")
        x = self.op("Add", x, self.linear(mixed, f"{name}.self_attn.out_proj"))
        hidden = self.linear(self.normalise(x, f"{name}.final_layer_norm"), f"{name}.fc1")
        return self.op("Add", x, self.linear(self.gelu(hidden), f"{name}.fc2"))

    def average(self, x: str, length: int, steps: int) -> str:
        """Resample `length` positions to `steps`, each the mean of the time that it covers."""
        if length == steps:
            return x
        groups = math.gcd(length, steps)
        before, after = length // groups, steps // groups
        ticks = np.eye(before, dtype=np.float32).repeat(after, axis=0)
        shares = ticks.reshape(after, before, before).mean(axis=1)
        grouped = self.op("Reshape", x, np.array([groups, before, self.width]))
        means = self.op("MatMul", shares, grouped)
        return self.op("Reshape", means, np.array([1, steps, self.width]))
