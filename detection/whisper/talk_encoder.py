"""The transcriber's encoder on ONNX Runtime, which runs it twice as fast as CTranslate2 does."""

from pathlib import Path

import numpy as np
import onnxruntime

from detection.whisper.hub import cached_session

_GRAPH_VERSION = 1


class TalkEncoder:
    def __init__(self, checkpoint: Path, converted: Path, threads: int) -> None:
        """The graph is built from `checkpoint` on first use, and kept in the `converted` folder."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning threads would take the cores from the decoder.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = converted / f"encoder-{_GRAPH_VERSION}.onnx"
        self._session = cached_session(path, lambda: _build(checkpoint), options)

    def __call__(self, mel: np.ndarray) -> np.ndarray:
        """(bands, frames) -> (1, frames / 2, width)."""
        (encoded,) = self._session.run(None, {"mel": np.ascontiguousarray(mel.T)})
        return np.asarray(encoded)


def _build(checkpoint: Path) -> bytes:
    # Slow to import, and needed this once.
    from detection.whisper.graph import build_whole_encoder

    return bytes(build_whole_encoder(checkpoint).SerializeToString())
