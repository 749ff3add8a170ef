"""Fits the head's detection layers with PyTorch; `detection.engines.neural.head` runs them."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import OneCycleLR
from tqdm import tqdm

from detection.engines.neural.head import (
    BYTE_STEPS,
    DILATIONS,
    EXTRAS,
    POOL_AFTER_BLOCK,
    POOL_LAYERS,
    POOL_REACH,
    WIDTH,
    ModelSpec,
)
from detection.whisper.encoder import ENCODER, WINDOW_FRAMES
from recipes.neural.shards import OUTPUTS, SOUNDS, UNKNOWN, Shard

NEWEST = ModelSpec(ENCODER, features=2, head=2)
FEATURES = NEWEST.feature_set.size
# The other outputs only guide the fit.
SHIPPED = [OUTPUTS.index(name) for name in (*SOUNDS, *EXTRAS[NEWEST.head])]
BATCH = 8
# Twice as fast where the processor has the instructions, and far slower where it has not.
PRECISION = torch.bfloat16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else torch.float32
DROPOUT = 0.3
LARGEST_BLEND = 0.35
# The share of batches that are cut into single windows or less, as short files are.
SHORT_SHARE = 0.2


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(FEATURES, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.pool = nn.ModuleDict({name: nn.Linear(WIDTH, WIDTH) for name in POOL_LAYERS})
        self.output = nn.Linear(WIDTH, len(OUTPUTS))
        nn.init.constant_(self.output.bias, -2.0)

    def forward(self, standard: Tensor, blend: Tensor | None = None) -> Tensor:
        """`blend` is the share of the programme before it that each one takes on."""
        state = self.input(standard)
        if blend is not None:
            state = torch.lerp(state, state.roll(1, 0), blend.to(state.dtype))
        for index, (block, step) in enumerate(zip(self.blocks, DILATIONS, strict=True)):
            padded = functional.pad(self._activate(state), (0, 0, step, step))
            taps = [padded[:, tap * step :][:, : state.shape[1]] for tap in range(3)]
            state = state + block(torch.cat(taps, dim=2))
            if index == POOL_AFTER_BLOCK:
                state = state + self._pooled(self._activate(state))
        return self.output(self._activate(state)).float()

    def _pooled(self, active: Tensor) -> Tensor:
        gate = self.pool["pool_gate"](active).sigmoid().float()
        total = _sums_around(gate * self.pool["pool_input"](active))
        return self.pool["pool_output"](total / (_sums_around(gate) + 1))

    def _activate(self, state: Tensor) -> Tensor:
        active = functional.relu(functional.layer_norm(state, [WIDTH]))
        return active * functional.dropout(
            active.new_ones(len(state), 1, WIDTH), 0.1, self.training
        )

    def layers(self) -> dict[str, nn.Module]:
        blocks = {f"block{index}": block for index, block in enumerate(self.blocks)}
        output = nn.Linear(WIDTH, len(SHIPPED))
        output.load_state_dict({name: x[SHIPPED] for name, x in self.output.state_dict().items()})
        return {"input": self.input, **blocks, **self.pool, "output": output}


def _sums_around(rows: Tensor) -> Tensor:
    running = functional.pad(rows, (0, 0, POOL_REACH + 1, POOL_REACH)).cumsum(dim=1)
    return running[:, 2 * POOL_REACH + 1 :] - running[:, : rows.shape[1]]


def layer_arrays(layers: dict[str, nn.Module]) -> dict[str, np.ndarray]:
    return {
        f"{name}{suffix}": np.ascontiguousarray(layer.state_dict()[part].half().numpy().T)
        for name, layer in layers.items()
        for suffix, part in (("", "weight"), ("_bias", "bias"))
    }


def in_precision() -> torch.autocast:
    """Networks take `standardised` features within this."""
    return torch.autocast("cpu", enabled=torch.bfloat16 == PRECISION)


def standardised(stored: Sequence[np.ndarray], dropout: float = 0.0) -> Tensor:
    """From shards' bytes. Each row loses a random part of its features."""
    batch = torch.empty(len(stored), *stored[0].shape, dtype=PRECISION)
    gains = functional.dropout(torch.ones(len(stored), batch.shape[-1]), dropout) / BYTE_STEPS
    # One at a time, so that the work stays in the processor's cache.
    for row, features, gain in zip(batch, stored, gains.to(PRECISION), strict=True):
        row.copy_(torch.from_numpy(np.array(features))).mul_(gain)
    return batch


def descend(
    network: nn.Module, losses: Iterator[Tensor], steps: int, rate: float, title: str
) -> None:
    """Muon for the large matrices: on held-out sources it beats AdamW for every label."""
    large = [x for x in network.parameters() if x.ndim == 2 and len(x) > len(OUTPUTS)]
    rest = [x for x in network.parameters() if all(x is not matrix for matrix in large)]
    optimisers = [
        torch.optim.Muon(large, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, weight_decay=0),
    ]
    schedules = [
        OneCycleLR(x, rate, steps, pct_start=0.1, cycle_momentum=False) for x in optimisers
    ]
    network.train()
    for _ in tqdm(range(steps), title, mininterval=10):
        network.zero_grad()
        next(losses).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
    network.eval()


def _blended_loss(network: Network, standard: Tensor, targets: Tensor) -> Tensor:
    """Mixup: blending each programme with another keeps the head from memorising scarce clips."""
    share = torch.rand(len(standard), 1, 1) * LARGEST_BLEND
    with in_precision():
        logits = network(standard, share)
    own, other = (
        functional.binary_cross_entropy_with_logits(
            logits, truth.clamp(min=0).float(), (truth != UNKNOWN) * weight
        )
        for truth, weight in ((targets, 1 - share), (targets.roll(1, 0), share))
    )
    return own + other


def fit_network(
    network: Network, shards: Sequence[Shard], *, steps: int, rng: np.random.Generator
) -> None:
    programmes = [(shard, index) for shard in shards for index in range(len(shard.targets))]

    def losses() -> Iterator[Tensor]:
        while True:
            for batch in np.array_split(rng.permutation(len(programmes)), len(programmes) // BATCH):
                chosen = [programmes[index] for index in batch]
                standard = standardised([shard.features[i] for shard, i in chosen], DROPOUT)
                targets = torch.from_numpy(np.stack([shard.targets[i] for shard, i in chosen]))
                if rng.random() < SHORT_SHARE:
                    frames = int(rng.integers(WINDOW_FRAMES // 4, WINDOW_FRAMES + 1))
                    standard, targets = (_windows(x, frames) for x in (standard, targets))
                yield _blended_loss(network, standard, targets)

    descend(network, losses(), steps, 5e-3, "Fitting the head")


def _windows(programmes: Tensor, frames: int) -> Tensor:
    """The start of each window. Neighbours come from different programmes, for the mixup."""
    windows = programmes.unflatten(1, (-1, WINDOW_FRAMES))[:, :, :frames]
    return windows.transpose(0, 1).flatten(end_dim=1)
