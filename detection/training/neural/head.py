"""Fits the head's detection layers with PyTorch; `engines/neural/head.py` runs them."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import OneCycleLR
from tqdm import tqdm

from detection.engines.neural.head import (
    DILATIONS,
    POOL_AFTER_BLOCK,
    POOL_LAYERS,
    POOL_REACH,
    WIDTH,
)
from detection.training.neural.shards import OUTPUTS, UNKNOWN, Shard
from detection.whisper.encoder import FEATURES, WINDOW_FRAMES

BATCH = 8
# Twice as fast where the processor has the instructions, and far slower where it has not.
PRECISION = torch.bfloat16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else torch.float32
DROPOUT = 0.3
LARGEST_BLEND = 0.35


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
        with torch.autocast("cpu", enabled=torch.bfloat16 == PRECISION):
            state = self.input(standard)
            if blend is not None:
                state = torch.lerp(state, state.roll(1, 0), blend.to(state.dtype))
            return self._after_input(state).float()

    def _after_input(self, state: Tensor) -> Tensor:
        for index, (block, step) in enumerate(zip(self.blocks, DILATIONS, strict=True)):
            padded = functional.pad(self._activate(state), (0, 0, step, step))
            taps = [padded[:, tap * step :][:, : state.shape[1]] for tap in range(3)]
            state = state + block(torch.cat(taps, dim=2))
            if index == POOL_AFTER_BLOCK:
                state = state + self._pooled(self._activate(state))
        return self.output(self._activate(state))

    def _pooled(self, active: Tensor) -> Tensor:
        gate = self.pool["pool_gate"](active).sigmoid().float()
        total = _sums_around(gate * self.pool["pool_input"](active))
        return self.pool["pool_output"](total / (_sums_around(gate) + 1))

    def _activate(self, state: Tensor) -> Tensor:
        active = functional.relu(functional.layer_norm(state, [WIDTH]))
        return active * functional.dropout(
            active.new_ones(len(state), 1, WIDTH), 0.1, self.training
        )

    def arrays(self) -> dict[str, np.ndarray]:
        blocks = {f"block{index}": block for index, block in enumerate(self.blocks)}
        return layer_arrays({"input": self.input, **blocks, **self.pool, "output": self.output})


def _sums_around(rows: Tensor) -> Tensor:
    running = functional.pad(rows, (0, 0, POOL_REACH + 1, POOL_REACH)).cumsum(dim=1)
    return running[:, 2 * POOL_REACH + 1 :] - running[:, : rows.shape[1]]


def layer_arrays(layers: dict[str, nn.Module]) -> dict[str, np.ndarray]:
    return {
        f"{name}{suffix}": np.ascontiguousarray(layer.state_dict()[part].half().numpy().T)
        for name, layer in layers.items()
        for suffix, part in (("", "weight"), ("_bias", "bias"))
    }


def feature_scale(shards: Sequence[Shard]) -> dict[str, np.ndarray]:
    windows = [shard.features.reshape(-1, WINDOW_FRAMES, FEATURES) for shard in shards]
    mean = np.mean([x.mean(axis=0, dtype=np.float32) for x in windows], axis=0).astype(np.float16)
    sample = np.concatenate([x[::61] for x in windows]).astype(np.float32) - mean
    return {"mean": mean, "deviation": sample.std(axis=(0, 1)) + 1e-3}


def disturbed(
    programmes: Sequence[np.ndarray], scale: dict[str, np.ndarray], dropout: float
) -> Tensor:
    """Standardised features, of which each programme loses a random part."""
    mean, deviation = (torch.from_numpy(scale[name]).float() for name in ("mean", "deviation"))
    batch = torch.empty(len(programmes), *programmes[0].shape, dtype=PRECISION)
    # One at a time, so that the work stays in the processor's cache.
    for row, features in zip(batch, programmes, strict=True):
        gain = functional.dropout(torch.ones(FEATURES), dropout) / deviation
        windows = torch.from_numpy(np.array(features)).float().view(-1, *mean.shape)
        row.copy_(windows.sub_(mean).mul_(gain).flatten(end_dim=1))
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
    for _ in tqdm(range(steps), title, disable=None):
        network.zero_grad()
        next(losses).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()


def _blended_loss(network: Network, standard: Tensor, targets: Tensor) -> Tensor:
    """Mixup: blending each programme with another keeps the head from memorising scarce clips."""
    share = torch.rand(len(standard), 1, 1) * LARGEST_BLEND
    logits = network(standard, share)
    own, other = (
        functional.binary_cross_entropy_with_logits(
            logits, truth.clamp(min=0).float(), (truth != UNKNOWN) * weight
        )
        for truth, weight in ((targets, 1 - share), (targets.roll(1, 0), share))
    )
    return own + other


def fit_network(
    shards: Sequence[Shard], scale: dict[str, np.ndarray], *, steps: int, rng: np.random.Generator
) -> Network:
    network = Network()
    programmes = [(shard, index) for shard in shards for index in range(len(shard.targets))]

    def losses() -> Iterator[Tensor]:
        while True:
            for batch in np.array_split(rng.permutation(len(programmes)), len(programmes) // BATCH):
                chosen = [programmes[index] for index in batch]
                features = [shard.features[index] for shard, index in chosen]
                targets = torch.from_numpy(np.stack([shard.targets[i] for shard, i in chosen]))
                yield _blended_loss(network, disturbed(features, scale, DROPOUT), targets)

    descend(network, losses(), steps, 5e-3, "Fitting the head")
    return network.eval()
