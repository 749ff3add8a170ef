"""Fits the head's two voice embeddings, which share a hidden layer.

The first tells some thousands of voices apart, each heard through many channels, so it cannot lean
on the channel. The second only tells apart the voices of one programme, where a person's
microphone and seat are good evidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detection.engines.neural.head import PERSON_SIZE, VOICE_SIZE, VOICE_WIDTH
from recipes.neural.head import FEATURES, descend, in_precision, standardised
from recipes.neural.shards import UNKNOWN, Shard

PIECE_FRAMES = 14
# A batch has several pieces from each of some shows, and lone pieces from anywhere.
SHOWS, PIECES_A_SHOW, LONE_PIECES = 12, 8, 96
DROPOUT = 0.1
PERSON_SHARPNESS, PERSON_MARGIN = 24.0, 0.15
SHOW_SHARPNESS, SAME_SHOW_WEIGHT, SHOW_LOSS_WEIGHT = 10.0, 10.0, 2.0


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


@dataclass(frozen=True, eq=False)
class _Piece:
    """Frames of a programme's `features` in which one voice speaks alone."""

    features: np.ndarray
    frames: np.ndarray
    voice: int


def fit_voices(
    network: nn.Module, shards: Sequence[Shard], *, steps: int, rng: np.random.Generator
) -> None:
    programmes = list(_programmes(shards))
    shows = [pieces for pieces in programmes if len(pieces) >= PIECES_A_SHOW]
    pieces = [piece for programme in programmes for piece in programme]
    voices, people, counts = np.unique(
        [piece.voice for piece in pieces], return_inverse=True, return_counts=True
    )
    # The talkative must not drown out the rest.
    chances = counts[people] ** -0.5
    centres = nn.Linear(PERSON_SIZE, len(voices), bias=False)

    def losses() -> Iterator[Tensor]:
        for lone in rng.choice(len(pieces), (steps, LONE_PIECES), p=chances / chances.sum()):
            batch = [
                shows[show][index]
                for show in rng.choice(len(shows), SHOWS, replace=False)
                for index in rng.choice(len(shows[show]), PIECES_A_SHOW, replace=False)
            ] + [pieces[index] for index in lone]
            with in_precision():
                vectors = network(standardised([x.features[x.frames] for x in batch], DROPOUT))
            truth = torch.from_numpy(np.searchsorted(voices, [piece.voice for piece in batch]))
            in_shows = _show_loss(vectors[:-LONE_PIECES, PERSON_SIZE:], truth[:-LONE_PIECES])
            anywhere = _person_loss(vectors[:, :PERSON_SIZE], truth, centres.weight)
            yield anywhere + SHOW_LOSS_WEIGHT * in_shows

    descend(nn.ModuleList([network, centres]), losses(), steps, 3e-3, "Fitting the voices")


def _programmes(shards: Sequence[Shard]) -> Iterator[list[_Piece]]:
    for shard in shards:
        for features, voices, kind in zip(shard.features, shard.voices, shard.kinds, strict=True):
            # The real meeting is left out, to choose the clustering on.
            if kind != "excerpts":
                yield list(_pieces(np.asarray(features), voices))


def _pieces(features: np.ndarray, voices: np.ndarray) -> Iterator[_Piece]:
    for voice in np.unique(voices[voices != UNKNOWN]):
        frames = np.flatnonzero(voices == voice)
        whole = frames[: len(frames) // PIECE_FRAMES * PIECE_FRAMES]
        yield from (_Piece(features, part, voice) for part in whole.reshape(-1, PIECE_FRAMES))


def _person_loss(vectors: Tensor, truth: Tensor, centres: Tensor) -> Tensor:
    """A softmax over all voices, with an additive margin."""
    likeness = functional.normalize(vectors) @ functional.normalize(centres).T
    likeness[torch.arange(len(truth)), truth] -= PERSON_MARGIN
    return functional.cross_entropy(PERSON_SHARPNESS * likeness, truth)


def _show_loss(vectors: Tensor, truth: Tensor) -> Tensor:
    """Each pair of one voice in one show must be closer than the pairs of different voices."""
    show = torch.arange(len(truth)) // PIECES_A_SHOW
    same_show, same_voice = show[:, None] == show, truth[:, None] == truth
    vectors = functional.normalize(vectors)
    logits = SHOW_SHARPNESS * vectors @ vectors.T
    weights = torch.where(same_show, SAME_SHOW_WEIGHT, 1.0) * ~same_voice
    rivals = (weights * logits.exp()).sum(dim=1, keepdim=True).log()
    pairs = same_show & same_voice & ~torch.eye(len(truth), dtype=torch.bool)
    return functional.softplus(rivals - logits)[pairs].mean()
