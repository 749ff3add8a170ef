"""What sentences mean, as vectors that lie close for like meanings in some fifty languages."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from detection.core.errors import ModelError
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.transcript import EMBEDDING_SIZE, SentenceEmbeddings, Transcript
from detection.speech.sentences import sentences

NO_EMBEDDINGS = "Passages and chapters are chosen without regard to meaning."
_FILES = ("model.safetensors", "sentencepiece.bpe.model")
_LAYERS, _HEADS, _MOST_TOKENS = 12, 12, 126
_START, _END, _UNKNOWN = 0, 2, 3


def with_embeddings(transcript: Transcript, runtime: Runtime) -> Transcript:
    """Or with a warning, since passages and chapters can do without them."""
    try:
        return replace(transcript, embeddings=embed_sentences(transcript, runtime))
    except ModelError as error:
        return replace(transcript, warnings=(*transcript.warnings, f"{NO_EMBEDDINGS} {error}"))


def embed_sentences(
    transcript: Transcript, runtime: Runtime, progress: Progress = no_progress
) -> SentenceEmbeddings:
    """Of the sentences that the words alone make, which no edit of speakers or events moves."""
    said = sentences(transcript.words)
    vectors = embed([sentence.text for sentence in said], runtime, progress)
    middles = np.array([sentence.span.middle for sentence in said], np.float32)
    return SentenceEmbeddings(middles, vectors)


def embed(texts: list[str], runtime: Runtime, progress: Progress = no_progress) -> np.ndarray:
    """A row of int8 for each text. Only its direction counts."""
    vectors = np.zeros((len(texts), EMBEDDING_SIZE), np.int8)
    for index, text in enumerate(texts):
        progress(index / len(texts))
        # One at a time, since in int8 a batch's other sentences would change the result.
        vector = _encoder(runtime).encode(text)
        vectors[index] = np.rint(vector * 127 / np.abs(vector).max())
    return vectors


class _Encoder:
    def __init__(self, runtime: Runtime) -> None:
        from onnxruntime import InferenceSession, SessionOptions
        from sentencepiece import SentencePieceProcessor

        from detection.whisper.hub import built, fetch

        checkpoint = fetch(runtime.embedder, _FILES, runtime)
        folder, options = built(checkpoint, runtime.cache, _build), SessionOptions()
        options.intra_op_num_threads = 1
        self._session = InferenceSession(folder / "encoder.onnx", options, ["CPUExecutionProvider"])
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._tokenizer = SentencePieceProcessor(model_proto=(checkpoint / _FILES[1]).read_bytes())

    def encode(self, text: str) -> np.ndarray:
        # The model's numbers are one higher than SentencePiece's, as in XLM-R.
        ids = [x + 1 if x else _UNKNOWN for x in self._tokenizer.encode(text)[:_MOST_TOKENS]]
        tokens = self._tokens[[_START, *ids, _END]].astype(np.float32)
        return np.asarray(self._session.run(None, {"tokens": tokens})[0][0].mean(axis=0))


_encoder = lru_cache(maxsize=1)(_Encoder)


def _build(checkpoint: Path, folder: Path) -> None:
    """BERT's layers as an ONNX graph. The table of tokens is mapped from a file of its own."""
    from safetensors.numpy import load_file

    from detection.core.onnx_graph import Graph

    weights, graph = load_file(checkpoint / _FILES[0]), Graph()

    def linear(x: str, name: str) -> str:
        return graph.affine(x, weights[f"{name}.weight"].T, weights[f"{name}.bias"])

    def normalised_sum(x: str, y: str, name: str) -> str:
        scale, shift = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return graph.op("LayerNormalization", graph.op("Add", x, y), scale, shift, epsilon=1e-12)

    tokens, places, kinds = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    length = graph.op("Shape", "tokens", end=1)
    offsets = graph.op("Slice", (places + kinds[0])[None], np.array([0]), length, np.array([1]))
    state = normalised_sum("tokens", offsets, "embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(_LAYERS)):
        parts = [linear(state, f"{layer}.attention.self.{x}") for x in ("query", "key", "value")]
        mixed = graph.op("MultiHeadAttention", *parts, num_heads=_HEADS, domain="com.microsoft")
        attended = linear(mixed, f"{layer}.attention.output.dense")
        state = normalised_sum(state, attended, f"{layer}.attention.output")
        wide = graph.op(
            "Gelu", linear(state, f"{layer}.intermediate.dense"), domain="com.microsoft"
        )
        state = normalised_sum(state, linear(wide, f"{layer}.output.dense"), f"{layer}.output")
    model = graph.model({"tokens": ["length", EMBEDDING_SIZE]}, {"states": state})
    (folder / "encoder.onnx").write_bytes(model.SerializeToString())
    np.save(folder / "tokens.npy", tokens.astype(np.float16))
