"""Builds Parakeet TDT as ONNX graphs, straight from its safetensors and one tensor at a time.

The encoder is a FastConformer (Rekesh et al., 2023), and the decoder a token-and-duration
transducer (Xu et al., 2023).
"""

import json
from pathlib import Path
from typing import IO

import numpy as np
from onnx import ModelProto
from safetensors import safe_open

from detection.core.events import SAMPLE_RATE
from detection.core.onnx_graph import WEIGHTS_FILE, Graph
from detection.parakeet import FFT_SIZE, MOST_STEPS

_END = np.iinfo(np.int32).max


def build(checkpoint: Path, folder: Path) -> None:
    """Writes the `encoder`, the `predictor` of the next token, and their `joint`."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for part in (_Parakeet.encoder, _Parakeet.predictor, _Parakeet.joint):
            model = part(_Parakeet(checkpoint / "model.safetensors", config, file))
            (folder / f"{part.__name__}.onnx").write_bytes(model.SerializeToString())
    embeddings = _Parakeet(checkpoint / "model.safetensors", config, None)[
        "decoder.embedding.weight"
    ]
    np.save(folder / "embeddings.npy", embeddings)


class _Parakeet(Graph):
    def __init__(self, path: Path, config: dict, weights: IO[bytes] | None) -> None:
        super().__init__(weights=weights)
        self._path, self._config, self._sizes = path, config, config["encoder_config"]

    def __getitem__(self, name: str) -> np.ndarray:
        # Mapped anew each time, or the whole file would end up in this process's memory.
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def encoder(self) -> ModelProto:
        """A `power` spectrum every 10 ms gives `encoded`, with a step every 80 ms."""
        x = self._subsampled(self._mel("power"))
        steps = self.op("Shape", x, start=1, end=2)
        for index in range(self._sizes["num_hidden_layers"]):
            name = f"encoder.layers.{index}"
            x = self.op("Add", x, self._feed_forward(x, name, 1))
            x = self.op("Add", x, self._attention(x, name, steps))
            x = self.op("Add", x, self._convolution(x, name))
            x = self.op("Add", x, self._feed_forward(x, name, 2))
            x = self._normalised(x, f"{name}.norm_out")
        encoded = self._linear(x, "encoder_projector", exact=True)
        return self.model({"power": ["frames", FFT_SIZE // 2 + 1]}, {"encoded": encoded})

    def predictor(self) -> ModelProto:
        """A token's `embedding` and the LSTM's `state` give `predicted` and the `next_state`."""
        x, state, width = "embedding", [], self._config["decoder_hidden_size"]
        layers = range(self._config["num_decoder_layers"])
        for layer in layers:
            hidden, cell = (
                self._slice("state", 0, row, row + 1) for row in (2 * layer, 2 * layer + 1)
            )
            matrices, biases = (
                [self[f"decoder.lstm.{kind}_{side}_l{layer}"] for side in ("ih", "hh")]
                for kind in ("weight", "bias")
            )
            sides = map(self.affine, (x, hidden), (matrix.T for matrix in matrices), biases)
            gates = self.op("Add", *sides)
            enter, forget, new, leave = (
                self.op(kind, self._slice(gates, 1, index * width, (index + 1) * width))
                for index, kind in enumerate(("Sigmoid", "Sigmoid", "Tanh", "Sigmoid"))
            )
            cell = self.op("Add", self.op("Mul", forget, cell), self.op("Mul", enter, new))
            x = self.op("Mul", leave, self.op("Tanh", cell))
            state += [x, cell]
        return self.model(
            {"embedding": [1, width], "state": [2 * len(layers), width]},
            {
                "predicted": self._linear(x, "decoder.decoder_projector"),
                "next_state": self.op("Concat", *state, axis=0),
            },
        )

    def joint(self) -> ModelProto:
        """The `sum` of an encoded step and a prediction gives `scores` of tokens and durations."""
        scores = self._linear(self.op("Relu", "sum"), "joint.head")
        return self.model({"sum": [1, self._config["decoder_hidden_size"]]}, {"scores": scores})

    def _mel(self, power: str) -> str:
        """Each band is standardised over the piece."""
        from librosa.filters import mel

        filters = mel(sr=SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=self._sizes["num_mel_bins"])
        x = self.op("Log", self.affine(power, filters.T, np.array([2**-24], "f4"), exact=True))
        x = self.op("Sub", x, self.op("ReduceMean", x, axes=[0]))
        variance = self.op("ReduceMean", self.op("Mul", x, x), axes=[0])
        return self.op("Div", x, self.op("Add", self.op("Sqrt", variance), np.array([1e-5], "f4")))

    def _subsampled(self, mel: str) -> str:
        x, channels = (
            self.op("Unsqueeze", mel, np.array([0, 1])),
            self._sizes["subsampling_conv_channels"],
        )
        halving = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
        depthwise = halving | {"group": channels}
        for index, options in {0: halving, 2: depthwise, 3: {}, 5: depthwise, 6: {}}.items():
            kernel = (self[f"encoder.subsampling.layers.{index}.{x}"] for x in ("weight", "bias"))
            x = self.op("Conv", x, *kernel, **options)
            x = x if options is depthwise else self.op("Relu", x)
        x = self.op("Reshape", self.op("Transpose", x, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))
        return self._linear(x, "encoder.subsampling.linear", exact=True)

    def _feed_forward(self, x: str, layer: str, number: int) -> str:
        name, x = (
            f"{layer}.feed_forward{number}",
            self._normalised(x, f"{layer}.norm_feed_forward{number}"),
        )
        x = self._swish(self.affine(x, self[f"{name}.linear1.weight"].T))
        return self.affine(x, self[f"{name}.linear2.weight"].T / 2)

    def _attention(self, x: str, layer: str, steps: str) -> str:
        name, x = f"{layer}.self_attn", self._normalised(x, f"{layer}.norm_self_att")
        content, place = self[f"{name}.bias_u"], self[f"{name}.bias_v"]
        heads, width = content.shape
        query = self.affine(x, self[f"{name}.q_proj.weight"].T, content.ravel())
        key, value = (self.affine(x, self[f"{name}.{part}_proj.weight"].T) for part in "kv")
        # The keys of every distance from MOST_STEPS down are worked out once, here.
        rates = 10_000 ** (-np.arange(0, content.size, 2) / content.size)
        angles = np.outer(np.arange(MOST_STEPS, -MOST_STEPS, -1), rates)
        codes = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(angles), -1)
        keys = codes.astype(np.float32) @ self[f"{name}.relative_k_proj.weight"].T / width**0.5
        reach = (self.op(kind, np.array([MOST_STEPS]), steps) for kind in ("Sub", "Add"))
        near = self.op(
            "Slice", keys.reshape(-1, heads, width).transpose(1, 2, 0), *reach, np.array([2])
        )
        by_head = self.op(
            "Add", self.op("Reshape", query, np.array([-1, heads, width])), place - content
        )
        by_distance = self.op("MatMul", self.op("Transpose", by_head, perm=[1, 0, 2]), near)
        # Rows that are one shorter move each query's distances under their keys.
        flat = self._slice(self.op("Flatten", by_distance), 1, steps, _END)
        shape = self.op("Concat", np.array([1, heads]), steps, np.array([-1]), axis=0)
        bias = self._slice(self.op("Reshape", flat, shape), 3, 0, steps)
        mixed = self.op(
            "MultiHeadAttention",
            query,
            key,
            value,
            "",
            "",
            bias,
            num_heads=heads,
            domain="com.microsoft",
        )
        return self.affine(mixed, self[f"{name}.o_proj.weight"].T)

    def _convolution(self, x: str, layer: str) -> str:
        name, x = f"{layer}.conv", self._normalised(x, f"{layer}.norm_conv")
        halves = np.split(self[f"{name}.pointwise_conv1.weight"][:, :, 0].T, 2, axis=1)
        x = self.op("Mul", self.affine(x, halves[0]), self.op("Sigmoid", self.affine(x, halves[1])))
        # The batch normalisation is folded into the kernel.
        gain = self[f"{name}.norm.weight"] / np.sqrt(self[f"{name}.norm.running_var"] + 1e-5)
        shift = self[f"{name}.norm.bias"] - gain * self[f"{name}.norm.running_mean"]
        kernel = (self[f"{name}.depthwise_conv.weight"] * gain[:, None, None])[:, :, None]
        x = self.op("Transpose", self.op("Unsqueeze", x, np.array([0])), perm=[0, 3, 1, 2])
        x = self.op("Conv", x, kernel, shift, group=len(kernel), auto_pad="SAME_UPPER")
        x = self.op("Squeeze", self.op("Transpose", x, perm=[0, 2, 3, 1]), np.array([0]))
        return self.affine(self._swish(x), self[f"{name}.pointwise_conv2.weight"][:, :, 0].T)

    def _linear(self, x: str, name: str, *, exact: bool = False) -> str:
        return self.affine(x, self[f"{name}.weight"].T, self[f"{name}.bias"], exact=exact)

    def _normalised(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, self[f"{name}.weight"], self[f"{name}.bias"])

    def _swish(self, x: str) -> str:
        return self.op("QuickGelu", x, alpha=1.0, domain="com.microsoft")

    def _slice(self, x: str, axis: int, start: int | str, end: int | str) -> str:
        edges = (np.array([edge]) if isinstance(edge, int) else edge for edge in (start, end, axis))
        return self.op("Slice", x, *edges)
