"""The frozen Whisper encoder: ten seconds of audio in, a feature vector every 100 ms out."""

import base64
import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE
from detection.core.runtime import Runtime
from detection.features.fine_structure import (
    FINE_FEATURES,
    PITCH_FEATURES,
    TEXTURE_FEATURES,
    fine_spectrum,
    pitch,
    texture,
)
from detection.whisper.hub import cached_session, fetch

# The model that detectors are fitted on.
NAME = "openai/whisper-tiny"
REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
ENCODER = f"{NAME}@{REVISION}"
# SHA-256 of the encoder's tensors in order of name, in the half precision of Whisper's release.
# So any faithful copy matches, however it was saved.
ENCODER_SHA256 = "4355186dc0212b006bcbf2f9c4b7041a2afcbeb98e077061bdf3da77319cc881"
WIDTH = 384
MEL_BANDS = 80

HOP = 0.1
FRAME_SAMPLES = round(HOP * SAMPLE_RATE)
WINDOW_FRAMES = 100
WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES
FFT_SIZE = 400
MEL_HOP = 160
# In log10 power: where a window's loud frames are put, the most gain allowed, Whisper's range.
TARGET_LEVEL = 1.0
MAX_GAIN = 6.5
DYNAMIC_RANGE = 8.0
GRAPH_VERSION = 2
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
        spectral = 3 * MEL_BANDS + FINE_FEATURES + TEXTURE_FEATURES + self.pitch * PITCH_FEATURES
        return WIDTH * (len(self.layer_steps) + 1) + spectral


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
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        build = partial(_graph, runtime, features, quantise)
        self._session = cached_session(path, build, options, [*gpus, "CPUExecutionProvider"])
        filters = base64.b64decode(self._session.get_modelmeta().description)
        self._mel_filters = np.frombuffer(filters, "<f4").reshape(-1, MEL_BANDS)

    def encode(self, samples: np.ndarray) -> np.ndarray:
        """Up to one window of audio -> (frames, features)."""
        window = np.pad(samples, (0, WINDOW_SAMPLES - len(samples)))
        mel, gain = self.log_mel(window)
        (encoded,) = self._session.run(None, {"mel": mel})
        by_frame = mel.reshape(WINDOW_FRAMES, -1, mel.shape[1])
        bands = [by_frame.mean(axis=1), by_frame.std(axis=1), _floor(mel)]
        levelled = window * gain
        details = [part(levelled, mel, WINDOW_FRAMES) for part in (fine_spectrum, texture)]
        if self.features.pitch:
            details.append(pitch(levelled, WINDOW_FRAMES))
        features = np.hstack([encoded[0], *bands, *details])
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


def _floor(mel: np.ndarray) -> np.ndarray:
    """The quietest 50 ms of each band within 0.7 s: what is left of the sound between syllables."""
    lows = mel.reshape(WINDOW_FRAMES, 2, -1, mel.shape[1]).mean(axis=2).min(axis=1)
    return sliding_window_view(np.pad(lows, ((7, 7), (0, 0)), "edge"), 15, axis=0).min(axis=2)


def _graph(runtime: Runtime, features: FeatureSet, quantise: bool) -> bytes:
    """With the mel filters as its description, which spares later runs the import of librosa."""
    # Both are slow to import, and needed this once.
    import librosa

    from detection.whisper.graph import build_encoder, read_encoder

    revision = REVISION if runtime.encoder == NAME else None
    path = fetch(runtime.encoder, ["model.safetensors"], runtime, revision) / "model.safetensors"
    weights = read_encoder(path)
    halved = b"".join(weights[name].astype(np.float16).tobytes() for name in sorted(weights))
    if hashlib.sha256(halved).hexdigest() != ENCODER_SHA256:
        raise ModelError(f"{path} is not {NAME}, which the detector was fitted on.")
    model = build_encoder(weights, features.layer_steps, quantise, features.exact_stem)
    filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=MEL_BANDS)
    model.doc_string = base64.b64encode(filters.T.astype("<f4").tobytes()).decode()
    return model.SerializeToString()
