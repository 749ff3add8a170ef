"""Timed words with NVIDIA's Parakeet TDT, on ONNX graphs that are built from its safetensors.

The encoder is a FastConformer (Rekesh et al., 2023), and the decoder a token-and-duration
transducer (Xu et al., 2023).
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.onnx_graph import END, WEIGHTS_FILE, Checkpoint, Graph
from detection.core.runtime import Runtime
from detection.whisper.hub import built, session

FFT_SIZE, _WINDOW, _HOP = 512, 400, 160
# The encoder takes this many steps, of `_STEP` seconds.
MOST_STEPS, _STEP = 400, 0.08
_MOST_TOKENS_A_STEP = 10
_TAPER = np.pad(np.hanning(_WINDOW), (FFT_SIZE - _WINDOW) // 2).astype(np.float32)


class Parakeet:
    """It tells the language by itself, and takes no prompt."""

    def __init__(self, checkpoint: Path, runtime: Runtime) -> None:
        folder = built(checkpoint, runtime.cache, _build)
        self._encoder = session(folder / "encoder.onnx", threads=runtime.threads, shared=True)
        self._predictor = session(folder / "predictor.onnx")
        self._joint = session(folder / "joint.onnx")
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))

    def transcribe(self, samples: np.ndarray, language: str, *, careful: bool) -> list[Word]:
        """The tokens, which are words or parts of them."""
        (encoded,) = self._encoder.run(None, {"power": _power(samples)})
        return [
            Word(Span(first * _STEP, end * _STEP), text.replace("▁", " "))
            for token, first, end in self._decode(encoded[0])
            if not (text := self._tokenizer.id_to_token(token) or "").startswith("<")
        ]

    def _decode(self, encoded: np.ndarray) -> Iterator[tuple[int, int, int]]:
        """Greedily. With each token or blank, the model says how many steps to move on."""
        blank = len(self._embeddings) - 1
        state = np.zeros(self._predictor.get_inputs()[1].shape, np.float32)
        predicted, state = self._predict(blank, state)
        step = stays = 0
        while step < len(encoded):
            scores = self._joint.run(None, {"sum": encoded[step] + predicted})[0][0]
            token, moves = int(scores[: blank + 1].argmax()), int(scores[blank + 1 :].argmax())
            if token != blank:
                yield token, step, step + max(moves, 1)
                predicted, state = self._predict(token, state)
            stays = 0 if moves else stays + 1
            if not moves and (token == blank or stays >= _MOST_TOKENS_A_STEP):
                moves, stays = 1, 0
            step += moves

    def _predict(self, token: int, state: np.ndarray) -> list[np.ndarray]:
        embedding = np.array(self._embeddings[token : token + 1])
        return list(self._predictor.run(None, {"embedding": embedding, "state": state}))


def _power(samples: np.ndarray) -> np.ndarray:
    emphasised = np.append(samples[:1], samples[1:] - 0.97 * samples[:-1])
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(emphasised, FFT_SIZE // 2), FFT_SIZE)
    return np.abs(np.fft.rfft(frames[::_HOP] * _TAPER)).astype(np.float32) ** 2


def _build(checkpoint: Path, folder: Path) -> None:
    """Writes the `encoder`, the `predictor` of the next token, and their `joint`."""
    tensors, config = Checkpoint(checkpoint), json.loads((checkpoint / "config.json").read_bytes())
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for part in (_Graph.encoder, _Graph.predictor, _Graph.joint):
            (folder / f"{part.__name__}.onnx").write_bytes(part(_Graph(tensors, file=file), config))
    np.save(folder / "embeddings.npy", tensors["decoder.embedding.weight"])


class _Graph(Graph):
    def encoder(self, config: dict) -> bytes:
        """A `power` spectrum every 10 ms gives `encoded`, with a step every 80 ms."""
        sizes = config["encoder_config"]
        mel = self._mel("power", sizes["num_mel_bins"])
        x = self._subsampled(mel, sizes["subsampling_conv_channels"])
        steps = self.op("Shape", x, start=1, end=2)
        for index in range(sizes["num_hidden_layers"]):
            name = f"encoder.layers.{index}"
            x = self.op("Add", x, self._feed_forward(x, name, 1))
            x = self.op("Add", x, self._attention(x, name, steps))
            x = self.op("Add", x, self._convolution(x, name))
            x = self.op("Add", x, self._feed_forward(x, name, 2))
            x = self.normalised(x, f"{name}.norm_out")
        encoded = self.linear(x, "encoder_projector", exact=True)
        return self.model({"power": ["frames", FFT_SIZE // 2 + 1]}, {"encoded": encoded})

    def predictor(self, config: dict) -> bytes:
        """A token's `embedding` and the LSTM's `state` give `predicted` and the `next_state`."""
        x, state, width = "embedding", [], config["decoder_hidden_size"]
        layers = range(config["num_decoder_layers"])
        for layer in layers:
            hidden, cell = (self.slice("state", 0, n, n + 1) for n in (2 * layer, 2 * layer + 1))
            matrices, biases = (
                [self[f"decoder.lstm.{kind}_{side}_l{layer}"] for side in ("ih", "hh")]
                for kind in ("weight", "bias")
            )
            sides = map(self.affine, (x, hidden), (matrix.T for matrix in matrices), biases)
            gates = self.op("Add", *sides)
            enter, forget, new, leave = (
                self.op(kind, self.slice(gates, 1, index * width, (index + 1) * width))
                for index, kind in enumerate(("Sigmoid", "Sigmoid", "Tanh", "Sigmoid"))
            )
            cell = self.op("Add", self.op("Mul", forget, cell), self.op("Mul", enter, new))
            x = self.op("Mul", leave, self.op("Tanh", cell))
            state += [x, cell]
        predicted = self.linear(x, "decoder.decoder_projector")
        outputs = {"predicted": predicted, "next_state": self.op("Concat", *state, axis=0)}
        return self.model({"embedding": [1, width], "state": [2 * len(layers), width]}, outputs)

    def joint(self, config: dict) -> bytes:
        """The `sum` of an encoded step and a prediction gives `scores` of tokens and durations."""
        scores = self.linear(self.op("Relu", "sum"), "joint.head")
        return self.model({"sum": [1, config["decoder_hidden_size"]]}, {"scores": scores})

    def _mel(self, power: str, bands: int) -> str:
        """Each band is standardised over the piece."""
        from librosa.filters import mel

        filters = mel(sr=SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=bands)
        x = self.op("Log", self.affine(power, filters.T, np.array([2**-24], "f4"), exact=True))
        x = self.op("Sub", x, self.op("ReduceMean", x, axes=[0]))
        variance = self.op("ReduceMean", self.op("Mul", x, x), axes=[0])
        return self.op("Div", x, self.op("Add", self.op("Sqrt", variance), np.array([1e-5], "f4")))

    def _subsampled(self, mel: str, channels: int) -> str:
        x = self.op("Unsqueeze", mel, np.array([0, 1]))
        halving: dict = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
        depthwise = halving | {"group": channels}
        for index, options in {0: halving, 2: depthwise, 3: {}, 5: depthwise, 6: {}}.items():
            kernel = (self[f"encoder.subsampling.layers.{index}.{x}"] for x in ("weight", "bias"))
            x = self.op("Conv", x, *kernel, **options)
            x = x if options is depthwise else self.op("Relu", x)
        x = self.op("Reshape", self.op("Transpose", x, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))
        return self.linear(x, "encoder.subsampling.linear", exact=True)

    def _feed_forward(self, x: str, layer: str, number: int) -> str:
        name = f"{layer}.feed_forward{number}"
        x = self.normalised(x, f"{layer}.norm_feed_forward{number}")
        x = self._swish(self.affine(x, self[f"{name}.linear1.weight"].T))
        return self.affine(x, self[f"{name}.linear2.weight"].T / 2)

    def _attention(self, x: str, layer: str, steps: str) -> str:
        name, x = f"{layer}.self_attn", self.normalised(x, f"{layer}.norm_self_att")
        content, place = self[f"{name}.bias_u"], self[f"{name}.bias_v"]
        heads, width = content.shape
        query = self.affine(x, self[f"{name}.q_proj.weight"].T, content.ravel())
        key, value = (self.affine(x, self[f"{name}.{part}_proj.weight"].T) for part in "kv")
        # The keys of every distance from MOST_STEPS down are worked out once, here.
        rates = 10_000 ** (-np.arange(0, content.size, 2) / content.size)
        angles = np.outer(np.arange(MOST_STEPS, -MOST_STEPS, -1), rates)
        codes = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(angles), -1)
        keys = codes.astype(np.float32) @ self[f"{name}.relative_k_proj.weight"].T / width**0.5
        first, end = (self.op(kind, np.array([MOST_STEPS]), steps) for kind in ("Sub", "Add"))
        near = self.slice(keys.reshape(-1, heads, width).transpose(1, 2, 0), 2, first, end)
        by_head = self.op("Reshape", query, np.array([-1, heads, width]))
        by_head = self.op("Add", by_head, place - content)
        by_distance = self.op("MatMul", self.op("Transpose", by_head, perm=[1, 0, 2]), near)
        # Rows that are one shorter move each query's distances under their keys.
        flat = self.slice(self.op("Flatten", by_distance), 1, steps, END)
        shape = self.op("Concat", np.array([1, heads]), steps, np.array([-1]), axis=0)
        bias = self.slice(self.op("Reshape", flat, shape), 3, 0, steps)
        mixed = self.attention(heads, query, key, value, "", "", bias)
        return self.affine(mixed, self[f"{name}.o_proj.weight"].T)

    def _convolution(self, x: str, layer: str) -> str:
        name, x = f"{layer}.conv", self.normalised(x, f"{layer}.norm_conv")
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

    def _swish(self, x: str) -> str:
        return self.op("QuickGelu", x, alpha=1.0, domain="com.microsoft")
