"""What sentences mean, as vectors that lie close for like meanings in some fifty languages."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np

from detection.core.errors import ModelError
from detection.core.onnx_graph import WEIGHTS_FILE, Checkpoint, Graph
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.transcript import EMBEDDING_SIZE, SentenceEmbeddings, Transcript
from detection.speech.sentences import sentences

NO_EMBEDDINGS = "Passages and chapters are chosen without regard to meaning."
_FILES = ("model.safetensors", "sentencepiece.bpe.model")
_LAYERS, _HEADS, _MOST_TOKENS = 12, 12, 126
_START, _END, _UNKNOWN = 0, 2, 3
# The first pieces: three marks, and one of text, without which a tokenizer does not load.
_BARE = 4
# Each thread that has loaded the model keeps some of that memory, so only one does.
_QUERIES = ThreadPoolExecutor(1)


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


def embed_query(text: str, runtime: Runtime) -> np.ndarray:
    """At unit length. For a request: the model must be at hand, and is not kept in memory."""
    at_hand = replace(runtime, may_download=False)
    vector = _QUERIES.submit(lambda: Encoder(at_hand, query=text).encode(text)).result()
    return np.asarray(vector / np.linalg.norm(vector))


class Encoder:
    """For a single `query`, it builds nothing and loads no more than that needs."""

    def __init__(self, runtime: Runtime, query: str = "") -> None:
        from sentencepiece import SentencePieceProcessor

        from detection.whisper.hub import built, fetch, session

        checkpoint = fetch(runtime.embedder, _FILES, runtime)
        folder = built(checkpoint, runtime.cache / "embedder", None if query else _build)
        self._session = session(folder / "encoder.onnx", shared=bool(query))
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        tokenizer, self._ids = (checkpoint / _FILES[1]).read_bytes(), np.arange(len(self._tokens))
        if query:
            tokenizer, self._ids = _tokenizer_for(query, folder)
        self._tokenizer = SentencePieceProcessor(model_proto=tokenizer)

    def encode(self, text: str) -> np.ndarray:
        pieces = self._tokenizer.encode(text)[:_MOST_TOKENS]
        # The model's numbers are one higher than SentencePiece's, as in XLM-R.
        ids = [self._ids[x] + 1 if x else _UNKNOWN for x in pieces]
        tokens = self._tokens[[_START, *ids, _END]].astype(np.float32)
        return np.asarray(self._session.run(None, {"tokens": tokens})[0][0].mean(axis=0))


_encoder = lru_cache(maxsize=1)(Encoder)


def _tokenizer_for(text: str, folder: Path) -> tuple[bytes, np.ndarray]:
    """One with only the text's pieces, and their ids. All 250,000 take 0.3 s and 50 MB to load."""
    from sentencepiece import SentencePieceProcessor
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    bare, pieces = (folder / "bare.model").read_bytes(), np.load(folder / "pieces.npy", "r")
    normal = SentencePieceProcessor(model_proto=bare).normalize(text)
    found = np.flatnonzero(np.strings.find(normal, pieces["piece"][_BARE:]) >= 0) + _BARE
    more = ModelProto(pieces=[{"piece": x, "score": score} for x, score in pieces[found].tolist()])
    return bare + more.SerializeToString(), np.r_[:_BARE, found]


def _build(checkpoint: Path, folder: Path) -> None:
    """BERT's layers as an ONNX graph. Its weights, tokens and pieces are mapped from files."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    tokenizer = ModelProto.FromString((checkpoint / _FILES[1]).read_bytes())
    pieces = [(x.piece, x.score) for x in tokenizer.pieces]
    np.save(folder / "pieces.npy", np.array(pieces, [("piece", "U16"), ("score", "f4")]))
    del tokenizer.pieces[_BARE:]
    (folder / "bare.model").write_bytes(tokenizer.SerializeToString())
    graph = Graph(Checkpoint(checkpoint), file=(mapped := BytesIO()))
    linear = graph.linear

    def normalised_sum(x: str, y: str, name: str) -> str:
        return graph.normalised(graph.op("Add", x, y), f"{name}.LayerNorm", epsilon=1e-12)

    tables = (f"embeddings.{x}_embeddings.weight" for x in ("word", "position", "token_type"))
    tokens, places, kinds = (graph[name] for name in tables)
    length = graph.op("Shape", "tokens", end=1)
    offsets = graph.slice((places + kinds[0])[None], 1, 0, length)
    state = normalised_sum("tokens", offsets, "embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(_LAYERS)):
        parts = [linear(state, f"{layer}.attention.self.{x}") for x in ("query", "key", "value")]
        attended = linear(graph.attention(_HEADS, *parts), f"{layer}.attention.output.dense")
        state = normalised_sum(state, attended, f"{layer}.attention.output")
        wide = graph.gelu(linear(state, f"{layer}.intermediate.dense"))
        state = normalised_sum(state, linear(wide, f"{layer}.output.dense"), f"{layer}.output")
    model = graph.model({"tokens": ["length", EMBEDDING_SIZE]}, {"states": state})
    (folder / "encoder.onnx").write_bytes(model)
    (folder / WEIGHTS_FILE).write_bytes(mapped.getvalue())
    np.save(folder / "tokens.npy", tokens.astype(np.float16))
