"""The frozen Whisper encoder: ten seconds of audio in, a feature vector every 100 ms out."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from detection.core.events import SAMPLE_RATE
from detection.core.runtime import Runtime
from detection.features.fine_spectrum import FINE_FEATURES, fine_spectrum
from detection.features.texture import TEXTURE_FEATURES, texture
from detection.whisper.hub import fetch
from detection.whisper.tiny import MEL_BANDS, WIDTH

HOP = 0.1
FRAME_SAMPLES = round(HOP * SAMPLE_RATE)
WINDOW_FRAMES = 100
WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES
# Whisper's own 500 steps a layer gain too little for their cost; the model card has the figures.
LAYER_STEPS = (250, 250, 100, 100)
# The features are the stem's and each layer's output; each mel band's mean, deviation and floor;
# the fine spectrum; and the texture.
FIRST_BAND = WIDTH * (len(LAYER_STEPS) + 1)
FIRST_FINE = FIRST_BAND + 3 * MEL_BANDS
FEATURES = FIRST_FINE + FINE_FEATURES + TEXTURE_FEATURES

FFT_SIZE = 400
MEL_HOP = 160
# In log10 power: where a window's loud frames are put, the most gain allowed, Whisper's range.
TARGET_LEVEL = 1.0
MAX_GAIN = 6.5
DYNAMIC_RANGE = 8.0
GRAPH_VERSION = 1
GPU_PROVIDERS = ("CUDAExecutionProvider", "DmlExecutionProvider", "ROCMExecutionProvider")
_TAPER = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)


class Encoder:
    """Runs on one thread a call, and may be called from several: that scales best on a CPU.

    Make it after any fork, since an inherited onnxruntime session hangs.
    """

    def __init__(self, runtime: Runtime) -> None:
        gpus = [name for name in GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
        # GPU providers have no kernel for dynamic int8.
        graph = _cached_graph(runtime, quantise=not gpus)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        providers = [*gpus, "CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(graph, options, providers=providers)
        self._mel_filters = np.load(graph.with_suffix(".npy"))

    def encode(self, samples: np.ndarray) -> np.ndarray:
        """Up to one window of audio -> (frames, FEATURES)."""
        window = np.pad(samples, (0, WINDOW_SAMPLES - len(samples)))
        mel, gain = self.log_mel(window)
        (encoded,) = self._session.run(None, {"mel": mel})
        by_frame = mel.reshape(WINDOW_FRAMES, -1, mel.shape[1])
        bands = [by_frame.mean(axis=1), by_frame.std(axis=1), _floor(mel)]
        levelled = window * gain
        details = [part(levelled, mel, WINDOW_FRAMES) for part in (fine_spectrum, texture)]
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


def _cached_graph(runtime: Runtime, *, quantise: bool) -> Path:
    recipe = f"{runtime.encoder} {GRAPH_VERSION} {quantise}"
    path = runtime.cache / f"encoder-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.onnx"
    if not path.exists():
        runtime.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _build(runtime, path, quantise)
    return path


def _build(runtime: Runtime, path: Path, quantise: bool) -> None:
    # Both are slow to import, and needed this once.
    import librosa

    from detection.whisper.graph import build_encoder

    checkpoint = fetch(runtime.encoder, ["model.safetensors"], runtime) / "model.safetensors"
    model = build_encoder(
        checkpoint, positions=LAYER_STEPS, mel_frames=WINDOW_SAMPLES // MEL_HOP, quantise=quantise
    )
    filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=MEL_BANDS)
    np.save(path.with_suffix(".npy"), np.ascontiguousarray(filters.T))
    unfinished = path.with_suffix(".part")
    unfinished.write_bytes(model.SerializeToString())
    unfinished.replace(path)
