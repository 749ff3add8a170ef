"""Fits the head's voice embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn
from torch.nn import functional

from detection.engines.neural.head import VOICE_SIZE, VOICE_WIDTH
from detection.features.fine_spectrum import LOW_BINS
from detection.training.neural.shards import UNKNOWN, Shard
from detection.training.neural.head import descend, layer_arrays
from detection.whisper.encoder import FEATURES, FIRST_BAND, FIRST_FINE, WINDOW_FRAMES
from detection.whisper.tiny import MEL_BANDS, WIDTH

PROGRAMMES = 24
PIECES = 8
PIECE_FRAMES = 12
SHARPNESS = 10.0
# Telling voices of one programme apart is the job; across programmes the room gives them away.
SAME_PROGRAMME_WEIGHT = 10.0
# Two embeddings side by side: one from the spectrum and the lowest layers, one from the middle.
# Both see the fine spectrum's pitch range.
# On the real meeting, either did as well as one from all features or better.
_PITCHES = np.s_[FIRST_FINE : FIRST_FINE + LOW_BINS]
BRANCH_INPUTS = (
    np.r_[: 3 * WIDTH, FIRST_BAND : FIRST_BAND + 2 * MEL_BANDS, _PITCHES],
    np.r_[WIDTH : 4 * WIDTH, _PITCHES],
)


def fit_voices(
    shards: Sequence[Shard], scale: dict[str, np.ndarray], *, steps: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The branches laid out as one network, so that the head need not know of them."""
    first, second = (_fit_branch(inputs, shards, scale, steps, rng) for inputs in BRANCH_INPUTS)
    arrays = {name: np.hstack([first[name], second[name]]) for name in first}
    return arrays | {"voice_output": block_diag(first["voice_output"], second["voice_output"])}


def _fit_branch(
    inputs: np.ndarray,
    shards: Sequence[Shard],
    scale: dict[str, np.ndarray],
    steps: int,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    width, size = VOICE_WIDTH // 2, VOICE_SIZE // 2
    network = nn.Sequential(nn.Linear(len(inputs), width), nn.ReLU(), nn.Linear(width, size))
    mean, deviation = (torch.from_numpy(scale[x][..., inputs]) for x in ("mean", "deviation"))
    programmes = [
        (shard.features[index], pieces)
        for shard in shards
        # A group without a stated gender may hold several people.
        for index, speakers in enumerate(shard.speakers * (shard.targets[..., -1] != UNKNOWN))
        # The real meeting is left out, to choose the clustering on.
        if shard.kinds[index] != "excerpts" and len(pieces := _pieces(speakers)) >= PIECES
    ]

    def embed_batch() -> tuple[Tensor, Tensor]:
        features, places, voices = [], [], []
        for index in rng.choice(len(programmes), PROGRAMMES, replace=False):
            encoded, pieces = programmes[index]
            for choice in rng.choice(len(pieces), PIECES, replace=False):
                voice, frames = pieces[choice]
                features.append(encoded[frames])
                places.append(frames % WINDOW_FRAMES)
                voices.append((index, voice))
        chosen = torch.from_numpy(np.stack(features)[..., inputs]).float()
        kept = functional.dropout(torch.ones(len(chosen), 1, len(inputs)), 0.1)
        standard = (chosen - mean[np.stack(places)]) * (kept / deviation)
        return network(standard).sum(dim=1), torch.tensor(voices)

    losses = (_contrastive_loss(*embed_batch()) for _ in range(steps))
    descend(network, losses, steps, 2e-3, "Fitting the voices")
    arrays = layer_arrays({"voice_input": network[0], "voice_output": network[2]})
    matrix = np.zeros((FEATURES, width), np.float16)
    matrix[inputs] = arrays["voice_input"]
    # Both branches get the same say.
    gain = PIECE_FRAMES / embed_batch()[0].norm(dim=1).median().item()
    outputs = {name: arrays[name] * gain for name in ("voice_output", "voice_output_bias")}
    return arrays | outputs | {"voice_input": matrix}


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
    vectors = functional.normalize(vectors)
    logits = SHARPNESS * vectors @ vectors.T
    weights = torch.where(same_programme, SAME_PROGRAMME_WEIGHT, 1.0) * ~same_voice
    rivals = (weights * logits.exp()).sum(dim=1, keepdim=True).log()
    pairs = same_voice & ~torch.eye(len(voices), dtype=torch.bool)
    return functional.softplus(rivals - logits)[pairs].mean()
