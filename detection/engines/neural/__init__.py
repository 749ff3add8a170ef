"""The default engine: the frozen Whisper encoder with a head of our own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from detection.core.events import SPEECH
from detection.core.evidence import VOICE_HOP, Scores
from detection.core.runtime import Progress, Runtime
from detection.core.streams import map_in_order, windows, windows_in_context
from detection.core.weights import Weights
from detection.engines.base import Example, ScoreChunk
from detection.engines.neural.head import PERSON_SIZE, REACH, VOICE_SIZE, Head, sigmoid
from detection.whisper.encoder import HOP, WINDOW_SAMPLES, FeatureEncoder

CHUNK_FRAMES = 1800
# Queued so that the encoder's threads have work while the head scores a chunk.
SPARE_WINDOWS = 16
# Embeddings are half of the head's work, and count for next to nothing under this speech score.
FAINTEST_VOICE = 0.05


def load(weights: Weights, runtime: Runtime) -> "NeuralEngine":
    head = Head(weights)
    return NeuralEngine(
        weights, head, FeatureEncoder(runtime, head.spec.feature_set), runtime.threads
    )


@dataclass(frozen=True)
class NeuralEngine:
    weights: Weights
    head: Head
    encoder: FeatureEncoder
    threads: int

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        for standard, inner in self.features(blocks):
            yield read(self.head, self.weights.labels, standard, inner)

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        # SciPy's optimiser is slow to import.
        from detection.engines.neural.adaptation import adapt

        return adapt(self.weights, self.features, examples, progress)

    def features(self, blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, slice]]:
        """Standardised features three minutes at a time, with the context that the head needs."""

        def encode(window: np.ndarray) -> np.ndarray:
            return self.head.standardise(self.encoder.encode(window))

        # Our threads fill the cores already; idle BLAS threads would spin on them.
        with threadpool_limits(1, "blas"):
            audio = windows(blocks, WINDOW_SAMPLES)
            encoded = map_in_order(encode, audio, self.threads, SPARE_WINDOWS)
            yield from windows_in_context(encoded, CHUNK_FRAMES, REACH)


def read(head: Head, labels: tuple[str, ...], standard: np.ndarray, inner: slice) -> ScoreChunk:
    outputs = sigmoid(head.logits(standard, head.hidden(standard))[inner])
    scores = Scores(labels, HOP, outputs[:, : len(labels)].astype(np.float16))
    speech, female = outputs[:, labels.index(SPEECH)], outputs[:, -1].astype(np.float16)
    if head.spec.head == 1:
        return ScoreChunk(scores, female, _voices(head, standard[inner], speech))
    alone = speech * (1 - outputs[:, -2])
    voices, session_embeddings = np.hsplit(_voices(head, standard[inner], alone), [PERSON_SIZE])
    return ScoreChunk(scores, female, voices, session_embeddings=session_embeddings)


def _voices(head: Head, standard: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """Summed over each `VOICE_HOP`, with each frame weighted by its `speech`."""
    heard = np.flatnonzero(speech > FAINTEST_VOICE)
    frames = np.zeros((len(speech), VOICE_SIZE), np.float32)
    frames[heard] = head.voices(standard[heard]) * speech[heard, None]
    voices = np.add.reduceat(frames, np.arange(0, len(frames), round(VOICE_HOP / HOP)))
    return voices.astype(np.float16)
