"""The frozen Whisper encoder: ten seconds of audio in, a feature vector every 100 ms out."""

import base64
import hashlib
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import SafetensorError, safe_open
from scipy.fft import rfft

from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE
from detection.core.onnx_graph import Graph
from detection.core.runtime import Runtime
from detection.features import fine_structure as fine
from detection.whisper.hub import cached_session, fetch

# The model that detectors are fitted on.
NAME = "openai/whisper-tiny"
REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
ENCODER = f"{NAME}@{REVISION}"
# SHA-256 of the encoder's tensors in order of name, in the half precision of Whisper's release.
# So any faithful copy matches, however it was saved.
ENCODER_SHA256 = "4355186dc0212b006bcbf2f9c4b7041a2afcbeb98e077061bdf3da77319cc881"
WIDTH, HEADS, MEL_BANDS = 384, 6, 80

HOP = 0.1
FRAME_SAMPLES = round(HOP * SAMPLE_RATE)
WINDOW_FRAMES = 100
WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES
FFT_SIZE = 400
MEL_HOP = 160
MEL_FRAMES = WINDOW_SAMPLES // MEL_HOP
# In log10 power: where a window's loud frames are put, the most gain allowed, Whisper's range.
TARGET_LEVEL = 1.0
MAX_GAIN = 6.5
DYNAMIC_RANGE = 8.0
GRAPH_VERSION = 3
GPU_PROVIDERS = ("CUDAExecutionProvider", "DmlExecutionProvider", "ROCMExecutionProvider")
_TAPER = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)


@dataclass(frozen=True)
class FeatureSet:
    """The stem's and each layer's output; each mel band's mean, deviation and floor; the fine
    spectrum; the texture; and, if wanted, the pitch.

    `layer_steps` holds the steps a window at which each of Whisper's first layers runs. Its own
    500 gain too little for their cost. Without `exact_stem`, the first convolution is int8 too.
    """

    layer_steps: tuple[int, ...]
    pitch: bool
    exact_stem: bool

    @property
    def size(self) -> int:
        details = fine.FINE_FEATURES + fine.TEXTURE_FEATURES + self.pitch * fine.PITCH_FEATURES
        return WIDTH * (len(self.layer_steps) + 1) + 3 * MEL_BANDS + details


# A detector file names its set, so a set that has been released never changes.
FEATURE_SETS = {
    1: FeatureSet((250, 250, 100, 100), pitch=False, exact_stem=True),
    2: FeatureSet((250, 100, 100), pitch=True, exact_stem=False),
}


class FeatureEncoder:
    """Runs on one thread a call, and may be called from several: that scales best on a CPU.

    Make it after any fork, since an inherited onnxruntime session hangs.
    """

    def __init__(self, runtime: Runtime, features: FeatureSet) -> None:
        self.features = features
        gpus = [name for name in GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
        # GPU providers have no kernel for dynamic int8.
        quantise = not gpus
        recipe = f"{runtime.encoder} {GRAPH_VERSION} {features} {quantise}"
        path = runtime.cache / f"encoder-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.onnx"
        build = partial(_graph, runtime, features, quantise)
        self._session = cached_session(path, build, gpus)
        filters = base64.b64decode(self._session.get_modelmeta().description)
        self._mel_filters = np.frombuffer(filters, "<f4").reshape(-1, MEL_BANDS)

    def encode(self, samples: np.ndarray) -> np.ndarray:
        """Audio -> (frames, features). Taking each step for a few windows in turn is quickest."""
        windows = np.pad(samples, (0, -len(samples) % WINDOW_SAMPLES)).reshape(-1, WINDOW_SAMPLES)
        mels, gains = zip(*map(self.log_mel, windows), strict=True)
        windows *= np.array(gains, windows.dtype)[:, None]
        frames = [WINDOW_FRAMES] * len(windows)
        steps = [map(_band_statistics, mels), map(fine.fine_spectrum, windows, mels, frames)]
        steps += [map(fine.impulses, windows, frames), map(fine.specks, mels, frames)]
        if self.features.pitch:
            steps.append(map(fine.pitch, windows, frames))
        encoded = (self._session.run(None, {"mel": mel})[0][0] for mel in mels)
        features = np.block([[*row] for row in zip(*map(list, (encoded, *steps)), strict=True)])
        return features[: -(-len(samples) // FRAME_SAMPLES)]

    def log_mel(self, samples: np.ndarray) -> tuple[np.ndarray, float]:
        """Whisper's input at a fixed level, so that a quieter copy scores alike, and the gain."""
        padded = np.pad(samples, FFT_SIZE // 2, mode="reflect")
        spectrum = rfft(sliding_window_view(padded, FFT_SIZE)[:-1:MEL_HOP] * _TAPER)
        power = (spectrum.real**2 + spectrum.imag**2) @ self._mel_filters
        level = np.log10(np.maximum(power, 1e-20))
        loud = float(np.quantile(level.max(axis=1), 0.98))
        lift = min(TARGET_LEVEL - loud, MAX_GAIN)
        return (np.maximum(level + lift, TARGET_LEVEL - DYNAMIC_RANGE) + 4) / 4, 10 ** (lift / 2)


def _band_statistics(mel: np.ndarray) -> np.ndarray:
    """The floor is a band's quietest 50 ms within 0.7 s: what is left between syllables."""
    halves = np.einsum("fhsb->hfb", mel.reshape(WINDOW_FRAMES, 2, 5, -1)) / 5
    mean = (halves[0] + halves[1]) / 2
    varying = mel.reshape(WINDOW_FRAMES, 10, -1) - mean[:, None]
    floor = fine.centred(np.minimum(*halves), 15, 1).transpose(1, 0, 2).min(axis=0)
    return np.hstack([mean, np.sqrt(np.einsum("fsb,fsb->fb", varying, varying) / 10), floor])


def _graph(runtime: Runtime, features: FeatureSet, quantise: bool) -> bytes:
    """With the mel filters as its description, which spares later runs the import of librosa."""
    import librosa

    revision = REVISION if runtime.encoder == NAME else None
    path = fetch(runtime.encoder, ["model.safetensors"], runtime, revision) / "model.safetensors"
    weights = _read_encoder(path)
    halved = b"".join(weights[name].astype(np.float16).tobytes() for name in sorted(weights))
    if hashlib.sha256(halved).hexdigest() != ENCODER_SHA256:
        raise ModelError(f"{path} is not {NAME}, which the detector was fitted on.")
    filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=MEL_BANDS)
    graph, note = _Graph(weights, quantise), base64.b64encode(filters.T.astype("<f4").tobytes())
    encoded = graph.encoder(features)
    return graph.model({"mel": [MEL_FRAMES, MEL_BANDS]}, {"features": encoded}, note.decode())


def _read_encoder(checkpoint: Path) -> dict[str, np.ndarray]:
    try:
        with safe_open(checkpoint, "numpy") as file:
            names = [name for name in file.keys() if "encoder." in name]  # noqa: SIM118
            return {x.partition("encoder.")[2]: file.get_tensor(x).astype("f4") for x in names}
    except SafetensorError as error:
        raise ModelError(f"{checkpoint} is damaged ({error}). Delete or replace it.") from error


class _Graph(Graph):
    def encoder(self, features: FeatureSet) -> str:
        """From `mel`, the stem's and each layer's output every 100 ms."""
        state, length = self.stem("mel", exact=features.exact_stem), MEL_FRAMES // 2
        pooled = [self.average(state, length, WINDOW_FRAMES)]
        for layer, steps in enumerate(features.layer_steps):
            state, length = self.layer(self.average(state, length, steps), f"layers.{layer}"), steps
            pooled.append(self.average(state, length, WINDOW_FRAMES))
        return self.op("Concat", *pooled, axis=2)

    def stem(self, x: str, *, exact: bool) -> str:
        """Its convolutions run as matrix products, which have the fast integer kernel."""
        for name, stride, is_exact in ("conv1", 1, exact), ("conv2", 2, False):
            matrix = self[f"{name}.weight"].transpose(2, 1, 0).reshape(-1, WIDTH)
            x = self.gelu(self.affine(x, matrix, self[f"{name}.bias"], is_exact, 1, stride))
        return self.op("Add", x, self["embed_positions.weight"][None, : MEL_FRAMES // 2])

    def layer(self, x: str, name: str) -> str:
        y = self.normalised(x, f"{name}.self_attn_layer_norm")
        query, value = (self.linear(y, f"{name}.self_attn.{part}_proj") for part in "qv")
        key = self.affine(y, self[f"{name}.self_attn.k_proj.weight"].T, np.zeros(WIDTH, "f4"))
        mixed = self.attention(HEADS, query, key, value)
        x = self.op("Add", x, self.linear(mixed, f"{name}.self_attn.out_proj"))
        hidden = self.linear(self.normalised(x, f"{name}.final_layer_norm"), f"{name}.fc1")
        return self.op("Add", x, self.linear(self.gelu(hidden), f"{name}.fc2"))

    def average(self, x: str, length: int, steps: int) -> str:
        """Resample `length` positions to `steps`, each the mean of the time that it covers."""
        if length == steps:
            return x
        groups = math.gcd(length, steps)
        before, after = length // groups, steps // groups
        ticks = np.eye(before, dtype=np.float32).repeat(after, axis=0)
        shares = ticks.reshape(after, before, before).mean(axis=1)
        grouped = self.op("Reshape", x, np.array([groups, before, WIDTH]))
        means = self.op("MatMul", shares, grouped)
        return self.op("Reshape", means, np.array([1, steps, WIDTH]))
