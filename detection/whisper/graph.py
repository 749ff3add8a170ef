"""Builds Whisper's encoder as an ONNX graph, straight from its safetensors."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

from detection.core.errors import ModelError

# Ten seconds, as mel frames and as frames of features.
MEL_FRAMES, FRAMES = 1000, 100
# Seven-bit weights cannot overflow AVX2's 16-bit sums, so every CPU gives the same features.
WEIGHT_LIMIT = 63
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
    return graph.model(features, [MEL_FRAMES, graph.bands], [1, FRAMES, graph.width * len(pooled)])


def build_whole_encoder(checkpoint: Path) -> ModelProto:
    """`mel` (up to 3,000 frames, bands) -> `features`: what the decoder attends to. Any size."""
    graph = _StepScaledGraph(read_encoder(checkpoint), quantise=True)
    state = graph.stem("mel", exact=True)
    for layer in range(sum(name.endswith("fc1.weight") for name in graph.weights)):
        state = graph.layer(state, f"layers.{layer}")
    features = graph.normalise(state, "layer_norm")
    return graph.model(features, ["frames", "bands"], [1, "steps", graph.width])


def read_encoder(checkpoint: Path) -> dict[str, np.ndarray]:
    try:
        with safe_open(checkpoint, "numpy") as file:
            names = [name for name in file.keys() if "encoder." in name]  # noqa: SIM118
            return {x.partition("encoder.")[2]: file.get_tensor(x).astype("f4") for x in names}
    except SafetensorError as error:
        raise ModelError(f"{checkpoint} is damaged ({error}). Delete or replace it.") from error


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray], quantise: bool) -> None:
        self.weights = weights
        self.quantise = quantise
        self.width, self.bands, _ = weights["conv1.weight"].shape
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def model(
        self, output: str, mel_shape: list[int | str], output_shape: list[int | str]
    ) -> ModelProto:
        nodes = [*self.nodes, helper.make_node("Identity", [output], ["features"])]
        mel = helper.make_tensor_value_info("mel", TensorProto.FLOAT, mel_shape)
        features = helper.make_tensor_value_info("features", TensorProto.FLOAT, output_shape)
        return helper.make_model(
            helper.make_graph(nodes, "whisper_encoder", [mel], [features], self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self.constant(name) for name in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def affine(self, x: str, matrix: np.ndarray, bias: np.ndarray, *, exact: bool = False) -> str:
        if exact or not self.quantise:
            return self.op("Add", self.op("MatMul", x, matrix), bias)
        scale = np.abs(matrix).max(axis=0) / WEIGHT_LIMIT
        rounded = np.round(matrix / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, rounded, scale, "", bias, domain="com.microsoft")

    def linear(self, x: str, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].T
        bias = self.weights.get(f"{name}.bias", np.zeros(matrix.shape[1], np.float32))
        return self.affine(x, matrix, bias)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain="com.microsoft")

    def normalise(self, x: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, scale, shift)

    def convolve(self, x: str, name: str, *, stride: int, exact: bool) -> str:
        """A three-tap convolution as a matrix product, which has the fast integer kernel."""
        padded = self.op("Pad", x, np.array([1, 0, 1, 0]))
        taps = [
            self.op("Slice", padded, *np.array([[first], [end], [0], [stride]]))
            for first, end in ((0, -2), (1, -1), (2, np.iinfo(np.int32).max))
        ]
        stacked = self.op("Concat", *taps, axis=1)
        matrix = self.weights[f"{name}.weight"].transpose(2, 1, 0).reshape(-1, self.width)
        return self.gelu(self.affine(stacked, matrix, self.weights[f"{name}.bias"], exact=exact))

    def stem(self, mel: str, *, exact: bool) -> str:
        x = self.convolve(mel, "conv1", stride=1, exact=exact)
        x = self.convolve(x, "conv2", stride=2, exact=False)
        positions, steps = self.weights["embed_positions.weight"][None], self.op("Shape", x, end=1)
        return self.op("Add", x, self.op("Slice", positions, np.array([0]), steps, np.array([1])))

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
        ticks = np.arange(before * after)
        shares = np.zeros((after, before), np.float32)
        np.add.at(shares, (ticks // before, ticks // after), 1 / before)
        grouped = self.op("Reshape", x, np.array([groups, before, self.width]))
        means = self.op("MatMul", shares, grouped)
        return self.op("Reshape", means, np.array([1, steps, self.width]))


class _StepScaledGraph(_Graph):
    """Quantises each step on its own scale: a few steps have values that would drown the rest."""

    def affine(self, x: str, matrix: np.ndarray, bias: np.ndarray, *, exact: bool = False) -> str:
        if exact:
            return super().affine(x, matrix, bias, exact=True)
        peaks = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
        product = super().affine(self.op("Div", x, peaks), matrix, np.zeros_like(bias))
        return self.op("Add", self.op("Mul", product, peaks), bias)
