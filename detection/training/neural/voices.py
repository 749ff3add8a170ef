"""Fits the head's voice embedding, by telling some thousands of voices apart.

Each voice is heard through many channels, and each channel carries several voices, so the
embedding cannot lean on the channel.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detection.engines.neural.head import VOICE_SIZE, VOICE_WIDTH
from detection.training.neural.head import FEATURES, descend, in_precision, standardised
from detection.training.neural.shards import UNKNOWN, Shard

PIECES, PIECE_FRAMES = 192, 16
# Of the additive-margin softmax.
SHARPNESS, MARGIN = 24.0, 0.15
DROPOUT = 0.1


class VoiceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(FEATURES, VOICE_WIDTH)
        self.output = nn.Linear(VOICE_WIDTH, VOICE_SIZE)

    def forward(self, standard: Tensor) -> Tensor:
        """(pieces, frames, features) -> the mean of each piece's vectors."""
        return self.output(self.input(standard).relu().mean(dim=1)).float()

    def layers(self) -> dict[str, nn.Module]:
        return {"voice_input": self.input, "voice_output": self.output}


def fit_voices(
    network: nn.Module, shards: Sequence[Shard], *, steps: int, rng: np.random.Generator
) -> None:
    turns = list(_turns(shards))
    _, people, counts = np.unique([x[0] for x in turns], return_inverse=True, return_counts=True)
    # The talkative must not drown out the rest.
    chances = np.array([len(frames) for *_, frames in turns]) / np.sqrt(counts[people])
    centres = nn.Linear(VOICE_SIZE, len(counts), bias=False)

    def losses() -> Iterator[Tensor]:
        for chosen in rng.choice(len(turns), (steps, PIECES), p=chances / chances.sum()):
            pieces = [_piece(turns[index][1], turns[index][2], rng) for index in chosen]
            with in_precision():
                vectors = functional.normalize(network(standardised(pieces, DROPOUT)))
            truth = torch.from_numpy(people[chosen])
            likeness = vectors @ functional.normalize(centres.weight).T
            likeness[torch.arange(PIECES), truth] -= MARGIN
            yield functional.cross_entropy(SHARPNESS * likeness, truth)

    descend(nn.ModuleList([network, centres]), losses(), steps, 3e-3, "Fitting the voices")


def _turns(shards: Sequence[Shard]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each voice of each programme, with the features and the frames where it speaks alone."""
    for shard in shards:
        for features, voices, kind in zip(shard.features, shard.voices, shard.kinds, strict=True):
            # The real meeting is left out, to choose the clustering on.
            for voice in np.unique(voices[voices != UNKNOWN]) if kind != "excerpts" else []:
                if len(frames := np.flatnonzero(voices == voice)) >= PIECE_FRAMES:
                    yield voice, np.asarray(features), frames


def _piece(features: np.ndarray, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return features[frames[rng.integers(len(frames) - PIECE_FRAMES + 1) :][:PIECE_FRAMES]]
