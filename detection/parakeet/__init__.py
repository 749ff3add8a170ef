"""Timed words with NVIDIA's Parakeet TDT, on ONNX Runtime."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer

from detection.core.events import Span, Word
from detection.core.runtime import Runtime
from detection.whisper.hub import built

FFT_SIZE, _WINDOW, _HOP = 512, 400, 160
# The encoder takes this many steps, of `_STEP` seconds.
MOST_STEPS, _STEP = 400, 0.08
_MOST_TOKENS_A_STEP = 10
_TAPER = np.pad(np.hanning(_WINDOW), (FFT_SIZE - _WINDOW) // 2).astype(np.float32)


class Parakeet:
    """It tells the language by itself, and takes no prompt."""

    def __init__(self, checkpoint: Path, runtime: Runtime) -> None:
        folder = built(checkpoint, runtime.cache, _build)
        self._encoder = _session(folder / "encoder.onnx", runtime.threads, shared=True)
        self._predictor, self._joint = (
            _session(folder / f"{x}.onnx", 1) for x in ("predictor", "joint")
        )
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


def _session(path: Path, threads: int, *, shared: bool = False) -> InferenceSession:
    options = SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Left as they lie in their file, the weights are in memory once for all processes.
    options.add_session_config_entry("session.disable_prepacking", str(int(shared)))
    return InferenceSession(path, options, ["CPUExecutionProvider"])


def _build(checkpoint: Path, folder: Path) -> None:
    from detection.parakeet.graph import build  # Slow to import.

    build(checkpoint, folder)
