"""Fits the head's voice embedding, and chooses how its vectors are clustered."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detection.engines.neural.head import VOICE_SIZE, VOICE_WIDTH
from detection.training.neural_data import Shard
from detection.training.neural_head import descend, disturbed, layer_arrays
from detection.whisper.encoder import FEATURES

PROGRAMMES = 24
PIECES = 8
PIECE_FRAMES = 12
SHARPNESS = 10.0
# Telling voices of one programme apart is the job; across programmes the room gives them away.
SAME_PROGRAMME_WEIGHT = 10.0


def fit_voices(
    shards: Sequence[Shard], scale: dict[str, np.ndarray], *, steps: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    network = nn.Sequential(
        nn.Linear(FEATURES, VOICE_WIDTH), nn.ReLU(), nn.Linear(VOICE_WIDTH, VOICE_SIZE)
    )
    programmes = [
        (shard.features[index], pieces)
        for shard in shards
        for index, speakers in enumerate(shard.speakers)
        if len(pieces := _pieces(speakers)) >= PIECES
    ]

    def losses() -> Iterator[Tensor]:
        while True:
            features, voices = [], []
            for index in rng.choice(len(programmes), PROGRAMMES, replace=False):
                encoded, pieces = programmes[index]
                for choice in rng.choice(len(pieces), PIECES, replace=False):
                    features.append(encoded[pieces[choice][1]])
                    voices.append((index, pieces[choice][0]))
            vectors = network(disturbed(np.stack(features), scale, 0.1)).sum(dim=1)
            yield _contrastive_loss(functional.normalize(vectors), torch.tensor(voices))

    descend(network, losses(), steps, 2e-3, "Fitting the voices")
    return layer_arrays({"voice_input": network[0], "voice_output": network[2]})


def _pieces(speakers: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each voice with runs of `PIECE_FRAMES` frames in which it speaks alone."""
    pieces = []
    for voice in (1 << bit for bit in range(8)):
        frames = np.flatnonzero(speakers == voice)
        whole = frames[: len(frames) // PIECE_FRAMES * PIECE_FRAMES]
        pieces += [(voice, piece) for piece in whole.reshape(-1, PIECE_FRAMES)]
    return pieces


def _contrastive_loss(vectors: Tensor, voices: Tensor) -> Tensor:
    """Each pair of one voice must be closer than the pairs of different voices."""
    same_programme = voices[:, None, 0] == voices[:, 0]
    same_voice = same_programme & (voices[:, None, 1] == voices[:, 1])
    logits = SHARPNESS * vectors @ vectors.T
    weights = torch.where(same_programme, SAME_PROGRAMME_WEIGHT, 1.0) * ~same_voice
    rivals = (weights * logits.exp()).sum(dim=1, keepdim=True).log()
    pairs = same_voice & ~torch.eye(len(voices), dtype=torch.bool)
    return functional.softplus(rivals - logits)[pairs].mean()
