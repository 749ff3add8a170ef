"""Sumi et al.'s detector: BIC segments under a switching penalty, classified by mixtures."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from detection.core.runtime import Progress, Runtime
from detection.core.weights import Weights
from detection.engines.base import Example, ScoreChunk
from detection.engines.bic.adaptation import adapt
from detection.engines.bic.model import Model, class_fits, classify, segment_stream
from detection.features.cepstra import cepstral_stream


class BicEngine:
    """The setting `penalty` replaces the switching penalty weight by a constant one."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._model = Model.of(weights)

    def score(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoreChunk]:
        model = self._model
        normalised = map(model.normalise, cepstral_stream(blocks))
        chunks = ((groups, class_fits(model.mixtures, groups)) for groups in normalised)
        start = 0
        for segments in segment_stream(chunks, model.penalties):
            reading = classify(segments, model.slopes, model.offsets, start)
            start += len(reading.scores)
            yield reading

    def adapt(self, examples: Sequence[Example], progress: Progress) -> Weights:
        return adapt(self.weights, examples, progress)


def load(weights: Weights, runtime: Runtime) -> BicEngine:
    return BicEngine(weights)
